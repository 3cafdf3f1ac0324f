"""The trunk: a decaying recurrence from a random state, driven by ESMC and the MSA."""

import math

import torch
from torch import Tensor, nn

from foldline.families.esmfold2 import noise
from foldline.families.esmfold2.config import DROPOUT, SAMPLED_ROWS, Config
from foldline.families.esmfold2.model.job import Job
from foldline.families.esmfold2.model.msa import MsaEncoder
from foldline.families.esmfold2.model.pair_stack import PairStack
from foldline.layers.block import Block, Update, linear
from foldline.program.machine import TOKEN_MULTIPLE, Extent, Machine, Value

MAX_RECYCLES = 64


class LanguagePair(Block):
    narrow = (0,)

    def __init__(self, width: int) -> None:
        super().__init__()
        self.down = nn.Linear(width, width)
        self.hidden = nn.Linear(2 * width, width)
        self.out = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, single: Tensor) -> Tensor:
        """[N, C] -> [N, N, C], from each pair's product and difference."""
        x = self.down(single)
        width = x.shape[-1]
        each = x @ self.hidden.weight[:, width:].T
        y = (x[:, None] * x[None, :]) @ self.hidden.weight[:, :width].T
        y = y + (each + self.hidden.bias)[:, None] - each[None, :]
        return self.norm(self.out(y * (1 + (y / math.sqrt(2)).erf()) / 2))


class FirstState(Block):
    def forward(self, key: Tensor, mask: Tensor) -> Tensor:
        """[R, C], [N] -> [N, N, C]."""
        return noise.first_state(key, mask.shape[0]) * mask[:, None, None]


class Dropout(Block):
    def forward(self, pair: Tensor, key: Tensor) -> Tensor:
        return torch.where(noise.kept(key, pair.shape[0]), pair / (1 - DROPOUT), 0.0)


class Recurrence(Update):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.log_rate = nn.Parameter(torch.empty(width))
        self.raw_interval = nn.Parameter(torch.empty(width))
        self.norm = nn.LayerNorm(width)
        self.drive = linear(width, width)

    def forward(self, state: Tensor, inputs: Tensor, language: Tensor) -> Tensor:
        """Three [N, N, C] -> the state after one interval, which each channel has its own of."""
        interval = nn.functional.softplus(self.raw_interval)
        decay = (-interval * self.log_rate.exp()).exp()
        return decay * state + interval * self.drive(self.norm(inputs + language))


class Readout(Update):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = linear(width, width)

    def forward(self, state: Tensor) -> Tensor:
        return self.project(state)


class Trunk(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.width = width = config.pair_width
        self.language_pair = LanguagePair(width)
        self.adapter = PairStack(width, config.adapter_blocks)
        self.msa = MsaEncoder(config) if config.has_msa else None
        self.recurrence = Recurrence(width)
        self.blocks = PairStack(width, config.trunk_blocks)
        self.readout = Readout(width)
        self.readout_blocks = PairStack(width, config.readout_blocks)

    def forward(self, m: Machine, job: Job, inputs: Value, first: Value, language: Value) -> Value:
        """[N, Ci], [N, N, Cz], [N, Cz] -> [N, N, Cz]."""
        recycles = m.option_axis("recycles", default=20, least=0, limit=MAX_RECYCLES)
        passes = m.derived_axis("passes", recycles, plus=1, most=MAX_RECYCLES + 1)
        mask, shape = job.token_mask, job.pair_shape
        dropout_keys = m.uniform("dropout_key", [passes, noise.ROUNDS, self.width], stream_axes=1)
        if self.msa is not None:
            rows = m.derived_axis("sampled_rows", job.msa_rows, most=SAMPLED_ROWS)
            rows = m.pad(rows, TOKEN_MULTIPLE)
            samples = m.subsets("msa_sample", [passes, rows], population=job.msa_rows)
            column_draw = m.uniform("column_mask", [job.tokens])
        language = m.run(self.language_pair, language)

        def one_pass(index: Extent, state: Value) -> list[Value]:
            adapted = m.run(Dropout(), language, m.select(dropout_keys, index))
            adapted = m.tap("adapter.pair", self.adapter(m, adapted, mask), shape)
            driving = first
            if self.msa is not None:
                driving = self.msa(m, job, m.select(samples, index), column_draw, inputs, first)
                driving = m.tap("msa.pair", driving, shape)
            state = self.blocks(m, m.run(self.recurrence, state, driving, adapted), mask)
            return [m.tap("recurrence.pair", state, shape)]

        state = m.run(FirstState(), m.uniform("state_key", [noise.ROUNDS, self.width]), mask)
        (state,) = m.loop(passes, one_pass, state)
        return m.tap("trunk.pair", self.readout_blocks(m, m.run(self.readout, state), mask), shape)
