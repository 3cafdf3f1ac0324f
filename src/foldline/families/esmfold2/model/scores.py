"""From the heads' logits to pLDDT, expected errors and predicted TM-scores."""

import torch
from torch import Tensor

from foldline.layers.block import Block, one_hot, outer, same, take
from foldline.layers.geometry import dot

MAX_ERROR = 32.0
CONTACT_DISTANCE = 8.0
_EPSILON = 1e-6


def distances(points: Tensor) -> Tensor:
    """[N, 3] -> [N, N]."""
    offset = points[:, None] - points[None, :]
    return dot(offset, offset)[..., 0].sqrt()


def _centres(logits: Tensor, top: float) -> Tensor:
    bins = logits.shape[-1]
    return (torch.arange(bins, device=logits.device) + 0.5) * (top / bins)


def _expected(logits: Tensor, top: float) -> Tensor:
    return (logits.softmax(-1) * _centres(logits, top)).sum(-1)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum(-1) / (weights.sum(-1) + _EPSILON)


class Scores(Block):
    exact = True

    def forward(
        self, pae: Tensor, pde: Tensor, plddt: Tensor, resolved: Tensor, *job: Tensor
    ) -> tuple[Tensor, ...]:
        """-> PAE, PDE, pLDDT, P(resolved), interface pLDDT, pTM, ipTM, and those of the chains."""
        x, atom_token, atom_mask, anchor, mask, chain, chain_tokens = job
        present = outer(mask)
        apart = (1 - same(chain).float()) * present
        lddt = _expected(plddt, 100.0)
        touching = ((distances(take(x, anchor)) < CONTACT_DISTANCE).float() * apart).amax(1)

        # The whole job sets d0, for a chain's score too.
        d0 = 1.24 * (mask.sum().clamp(min=19) - 15) ** (1 / 3) - 1.8
        tm = (pae.softmax(-1) / (1 + (_centres(pae, MAX_ERROR) / d0) ** 2)).sum(-1)
        member = one_hot(chain, chain_tokens.shape[0]) * mask[:, None]
        # [scored chain, chain of the token that it is aligned on]
        pairs = ((tm @ member / chain_tokens)[:, :, None] * member[:, None]).amax(0)
        own = same(torch.arange(chain_tokens.shape[0], device=chain.device)).float()
        return (
            _expected(pae, MAX_ERROR),
            _expected(pde, MAX_ERROR),
            lddt,
            resolved.softmax(-1)[:, 1],
            _mean(lddt, take(touching, atom_token) * atom_mask),
            _mean(tm, present).max(),
            _mean(tm, apart).max(),
            (pairs * own).sum(1),
            pairs,
        )
