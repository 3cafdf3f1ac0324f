"""From the heads' logits to pLDDT, expected errors and predicted TM-scores."""

import torch
from torch import Tensor

from foldline.layers.block import Block, one_hot, outer, same, take

ERROR_BINS = 64
MAX_ERROR = 32.0
LDDT_BINS = 50
CONTACT_BINS = 19
"""The distogram's bins that end at or below 8 Å, of 64 from 2 to 22 Å."""


def _centres(logits: Tensor, top: float) -> Tensor:
    bins = logits.shape[-1]
    return (torch.arange(bins, device=logits.device) + 0.5) * (top / bins)


def _expected(logits: Tensor, top: float) -> Tensor:
    return (logits.softmax(-1) * _centres(logits, top)).sum(-1)


class Contacts(Block):
    def forward(self, distogram: Tensor, mask: Tensor) -> Tensor:
        """[N, N, 64], [N] -> probabilities [N, N]."""
        return distogram.softmax(-1)[..., :CONTACT_BINS].sum(-1) * outer(mask)


class ExpectedErrors(Block):
    def forward(
        self, pae: Tensor, pde: Tensor, plddt: Tensor, resolved: Tensor, contacts: Tensor
    ) -> tuple[Tensor, ...]:
        """Logits -> PAE and PDE [N, N], pLDDT and P(resolved) [A], and contact-weighted PDE []."""
        distance_error = _expected(pde, MAX_ERROR)
        return (
            _expected(pae, MAX_ERROR),
            distance_error,
            _expected(plddt, 100.0),
            resolved.softmax(-1)[:, 1],
            (distance_error * contacts).sum(1).sum() / (contacts.sum(1).sum() + 1e-8),
        )


class ChainScores(Block):
    exact = True

    def forward(
        self, logits: Tensor, mask: Tensor, has_frame: Tensor, chain: Tensor, chain_tokens: Tensor
    ) -> tuple[Tensor, ...]:
        """PAE logits, three [N], [K] -> pTM, ipTM, chain pTM [K], pair and bespoke ipTM [K, K]."""
        probabilities, errors = logits.softmax(-1), _centres(logits, MAX_ERROR)

        def expected_tm(tokens: Tensor) -> Tensor:
            d0 = 1.24 * (tokens.clamp(min=19) - 15) ** (1 / 3) - 1.8
            return (probabilities / (1 + (errors / d0[..., None]) ** 2)).sum(-1)

        def best_row(tm: Tensor, columns: Tensor) -> Tensor:
            return ((tm * columns).sum(-1) / columns.sum(-1).clamp(min=1e-8) * has_frame).max()

        whole = expected_tm(mask.sum())
        apart = 1 - same(chain).float()

        # Within a chain, or a pair of chains, d0 follows that part's size.
        size = take(chain_tokens, chain)
        part = expected_tm(size[:, None] + size[None, :] * apart)
        member = one_hot(chain, chain_tokens.shape[0]) * mask[:, None]
        framed = member * has_frame[:, None]
        best = (framed[:, :, None] * (part @ member / chain_tokens)[:, None]).amax(0)
        chains = torch.arange(chain_tokens.shape[0], device=chain.device)
        others = 1 - same(chains).float()
        pairs = torch.maximum(best, best.T) * others

        chain_framed = framed.amax(0)
        votes = (chain_framed[:, None] + chain_framed[None, :]) * others
        mean = (pairs * votes).sum(-1) / votes.sum(-1).clamp(min=1)
        return (
            best_row(whole, mask[None, :]),
            best_row(whole, apart * mask),
            (best * (1 - others)).sum(-1),
            pairs,
            (mean[:, None] + mean[None, :]) / 2 * others,
        )
