"""From the heads' logits to pLDDT, expected errors, predicted TM-scores and the ranking."""

import torch
from torch import Tensor

from foldline.families.boltz2.config import UNKNOWN
from foldline.layers.block import Block, one_hot, outer, same, take
from foldline.layers.geometry import dot

ERROR_BINS = 64
MAX_ERROR = 32.0
LDDT_BINS = 50
CONTACT_BINS = 20
INTERFACE_DISTANCE = 8.0
INTERFACE_WEIGHT = 10.0
STRAIGHTEST_FRAME = 0.9063
"""The cosine of 25 degrees."""
SHORTEST_ARM = 0.01


def _centres(logits: Tensor, top: float) -> Tensor:
    bins = logits.shape[-1]
    return (torch.arange(bins, device=logits.device) + 0.5) * (top / bins)


def _expected(logits: Tensor, top: float) -> Tensor:
    return (logits.softmax(-1) * _centres(logits, top)).sum(-1)


def _total(values: Tensor) -> Tensor:
    """Row by row, which keeps a sum of millions accurate."""
    return values.sum(1).sum()


class ExpectedErrors(Block):
    def forward(
        self,
        pae: Tensor,
        pde: Tensor,
        plddt: Tensor,
        distogram: Tensor,
        distance: Tensor,
        mask: Tensor,
        chain: Tensor,
        atom_token: Tensor,
    ) -> tuple[Tensor, ...]:
        """-> PAE and PDE [N, N], pLDDT [A], and means of pLDDT and of PDE, whole and interface."""
        lddt, distance_error = _expected(plddt, 100.0), _expected(pde, MAX_ERROR)
        apart = (1 - same(chain).float()) * outer(mask)
        at_interface = ((distance < INTERFACE_DISTANCE) * apart).amax(1)
        weight = mask * (1 + (INTERFACE_WEIGHT - 1) * at_interface)
        others = 1 - same(torch.arange(mask.shape[0], device=mask.device)).float()
        contact = distogram.softmax(-1)[..., :CONTACT_BINS].sum(-1) * outer(mask) * others
        return (
            _expected(pae, MAX_ERROR),
            distance_error,
            take(lddt, atom_token),
            (lddt * mask).sum() / mask.sum(),
            (lddt * weight).sum() / weight.sum(),
            _total(distance_error * contact) / _total(contact).clamp(min=1e-30),
            _total(distance_error * contact * apart) / (_total(contact * apart) + 1e-5),
        )


def _has_frame(x: Tensor, kind: Tensor, first_atom: Tensor) -> Tensor:
    """[A, 3], [N], [N] -> [N]: whether the residue is known, and its N, CA and C span a plane."""
    last = torch.arange(x.shape[0], device=x.device).int().max()
    nitrogen, alpha, carbon = (take(x, torch.minimum(first_atom + i, last)) for i in range(3))
    arms = alpha - nitrogen, alpha - carbon
    first, second = (dot(arm, arm)[:, 0].sqrt() for arm in arms)
    cosine = dot(*arms)[:, 0] / ((first + 1e-6) * (second + 1e-6))
    spans = (cosine.abs() < STRAIGHTEST_FRAME) & (torch.minimum(first, second) > SHORTEST_ARM)
    return spans.float() * (1 - (kind == UNKNOWN).float())


class ChainScores(Block):
    exact = True

    def forward(
        self,
        logits: Tensor,
        x: Tensor,
        kind: Tensor,
        first_atom: Tensor,
        mask: Tensor,
        chain: Tensor,
        chain_tokens: Tensor,
    ) -> tuple[Tensor, ...]:
        """PAE logits, [A, 3], four [N], [K] -> pTM, ipTM, chain pTM [K] and pair ipTM [K, K].

        A pair's score is that of the first chain when aligned on the second. All use one d0.
        """
        d0 = 1.24 * (mask.sum().clamp(min=19) - 15) ** (1 / 3) - 1.8
        tm = (logits.softmax(-1) / (1 + (_centres(logits, MAX_ERROR) / d0) ** 2)).sum(-1)
        framed = _has_frame(x, kind, first_atom) * mask

        def best_row(columns: Tensor) -> Tensor:
            return ((tm * columns).sum(-1) / (columns.sum(-1) + 1e-5) * framed).max()

        member = one_hot(chain, chain_tokens.shape[0]) * mask[:, None]
        means = tm @ member / (chain_tokens + 1e-5)
        pairs = (means[:, :, None] * (member * framed[:, None])[:, None]).amax(0)
        own = same(torch.arange(chain_tokens.shape[0], device=chain.device)).float()
        return (
            best_row(mask[None, :]),
            best_row((1 - same(chain).float()) * mask),
            (pairs * own).sum(-1),
            pairs,
        )


class ConfidenceScore(Block):
    def forward(self, plddt: Tensor, ptm: Tensor, iptm: Tensor) -> Tensor:
        """Three [S] -> [S]. pTM stands in for ipTM when no sample has an interface."""
        return 0.8 * plddt / 100 + 0.2 * torch.where(iptm.max() > 1e-8, iptm, ptm)
