"""ESMC, from its tokeniser to one mixture of all its states.

The chains lie end to end, each between a start and an end token, and attend only to themselves.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from foldline.families.esmfold2.config import (
    FIRST_RESIDUE_TYPE,
    RESIDUE_LETTERS,
    TOKEN_TYPES,
    Config,
)
from foldline.families.esmfold2.model.job import Job
from foldline.families.esmfold2.model.rotary import attend, frequencies, turned, turns
from foldline.layers.block import Block, linear, mask_bias, same, scale_norm, take
from foldline.layers.transition import SwiGlu
from foldline.program.machine import TOKEN_MULTIPLE, Machine, Value

START, PADDING, END, FIRST_LETTER, MASK = 0, 1, 2, 4, 32
_VOCABULARY = "LAGVSERTIDPKQNFYMHWCX"
_LETTER_OF_TYPE = ("X" * FIRST_RESIDUE_TYPE + RESIDUE_LETTERS).ljust(TOKEN_TYPES, "X")
_TOKEN_OF_TYPE = [FIRST_LETTER + _VOCABULARY.index(letter) for letter in _LETTER_OF_TYPE]
_ROTARY_BASE = 10000.0


def _places(chain: Tensor, mask: Tensor) -> Tensor:
    """Each token's position in the language model, [N]. Padding goes to the first start token."""
    token = torch.arange(chain.shape[0], device=chain.device).int()
    return torch.where(mask > 0.5, token + 2 * chain + 1, 0)


def _standardised(x: Tensor) -> Tensor:
    return nn.functional.layer_norm(x, x.shape[-1:])


class Tokeniser(Block):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.mask_rate = config.language_mask_rate
        self.head_width = config.language_width // config.language_heads
        self.embedding = nn.Embedding(config.vocabulary, config.language_width)
        self.mixing_logits = nn.Parameter(torch.empty(config.language_blocks + 1))

    def forward(
        self, blank: Tensor, kind: Tensor, chain: Tensor, mask: Tensor, draw: Tensor, sizes: Tensor
    ) -> tuple[Tensor, ...]:
        """[L], four [N], [K] -> tokens [L], states [L, C], bias, turns, and each state's share.

        Only the length of `blank` is read.
        """
        position = torch.arange(blank.shape[0], device=blank.device).float()
        ends = (sizes + 2).cumsum(0)
        residue = take(blank.new_tensor(_TOKEN_OF_TYPE), kind)
        residue = torch.where(draw < self.mask_rate, MASK, residue) * (mask > 0.5)

        def placed(token: Tensor | int, at: Tensor) -> Tensor:
            return ((position[:, None] == at).float() * token).sum(1)

        # A start token is zero, and so needs no term.
        tokens = placed(residue, _places(chain, mask).float()) + placed(END, ends - 1)
        tokens = torch.where(position >= ends.max(), PADDING, tokens).clamp(max=MASK).int()
        group = (position[:, None] >= ends).float().sum(1)
        angles = position[:, None] * frequencies(_ROTARY_BASE, self.head_width // 2, blank.device)
        return (
            tokens,
            take(self.embedding.weight, tokens),
            mask_bias(same(group).float())[None],
            turns(angles),
            self.mixing_logits[None].softmax(1)[0],  # TensorRT has no softmax of one axis.
        )


class LanguageBlock(Block):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width = config.language_width
        self.heads = config.language_heads
        self.branch_scale = math.sqrt(36 / config.language_blocks)
        self.norm = nn.LayerNorm(width)
        self.query = linear(width, width)
        self.key = linear(width, width)
        self.value = linear(width, width)
        self.query_norm = scale_norm(width)
        self.key_norm = scale_norm(width)
        self.out = linear(width, width)
        self.transition_norm = nn.LayerNorm(width)
        self.swiglu = SwiGlu(width, (8 * width // 3 + 255) // 256 * 256 / width)

    def forward(
        self, x: Tensor, mixture: Tensor, share: Tensor, bias: Tensor, by: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Two [L, C], [], [1, L, L], turns -> the next state, and the mixture with this one."""
        mixture = mixture + share * _standardised(x)
        y = self.norm(x)
        q, k, v = (
            part.unflatten(-1, (self.heads, -1))
            for part in (self.query_norm(self.query(y)), self.key_norm(self.key(y)), self.value(y))
        )
        x = x + self.out(attend(turned(q, by), turned(k, by), v, bias)) * self.branch_scale
        return x + self.swiglu(self.transition_norm(x)) * self.branch_scale, mixture


class Mixture(Block):
    """Upstream projects each state and then mixes. The shares sum to one, so the two commute."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.last_norm = scale_norm(config.language_width)
        self.norm = nn.LayerNorm(config.language_width)
        self.project = linear(config.language_width, config.pair_width)

    def forward(
        self, x: Tensor, mixture: Tensor, share: Tensor, chain: Tensor, mask: Tensor
    ) -> Tensor:
        """Two [L, C], [], two [N] -> [N, Cz]."""
        mixture = mixture + share * _standardised(self.last_norm(x))
        return self.project(take(mixture, _places(chain, mask)) * self.norm.weight + self.norm.bias)


class LanguageModel(nn.Module):
    def __init__(self, config: Config, read_block: Callable[[int], LanguageBlock]) -> None:
        super().__init__()
        self.config = config
        self.read_block = read_block
        self.tokeniser = Tokeniser(config)
        self.mixture = Mixture(config)

    def forward(self, m: Machine, job: Job) -> Value:
        """-> [N, Cz]."""
        config, chains = self.config, (job.chain_index, job.token_mask)
        length = m.linear_axis("language_tokens", {job.true_tokens: 1, job.chains: 2})
        length = m.pad(length, TOKEN_MULTIPLE)
        blank, draw = m.zeros([length], "f32"), m.uniform("language_mask", [job.tokens])
        tokens, x, bias, by, shares = m.run(
            self.tokeniser, blank, job.token_type, *chains, draw, job.chain_tokens
        )
        m.tap("features.language_tokens", tokens, [length])
        mixture = m.zeros([length, config.language_width], "f32")
        for index in range(config.language_blocks):
            block = self.read_block(index)
            x, mixture = m.run(block, x, mixture, m.select(shares, index), bias, by)
        single = m.run(self.mixture, x, mixture, m.select(shares, config.language_blocks), *chains)
        return m.tap("language.single", single, [job.tokens, config.pair_width])
