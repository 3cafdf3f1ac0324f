"""The diffusion module. All that does not depend on the step is computed once a job."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from foldline.families.esmfold2.config import ATOM_SLOTS, Config
from foldline.families.esmfold2.model.atoms import AtomFeatures, AtomTransformer
from foldline.families.esmfold2.model.job import Job
from foldline.layers.attention import PairBias
from foldline.layers.block import Block, Update, linear, take
from foldline.layers.conditioned import AtomPool, Modulation, TokenBlock
from foldline.layers.transition import GridTransition, Transition
from foldline.program.machine import Machine, Value


class Projection(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(inputs)
        self.project = linear(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.project(self.norm(x))

    def of_halves(self, first: Tensor, second: Tensor) -> Tensor:
        """As if the two were joined, which would pass 2^31 elements in the largest jobs."""
        width = first.shape[-1]
        mean = (first + second).mean(-1, keepdim=True) / 2
        first, second = first - mean, second - mean
        variance = (first * first + second * second).mean(-1, keepdim=True) / 2
        weight = (self.project.weight * self.norm.weight).T
        projected = first @ weight[:width] + second @ weight[width:]
        offset = (self.project.weight * self.norm.bias).sum(1)
        return projected / (variance + self.norm.eps).sqrt() + offset


class TrunkSignals(Block):
    narrow = (1,)

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.single = Projection(config.input_width, config.token_width)
        self.pair = Projection(2 * config.pair_width, config.pair_width)

    def forward(self, inputs: Tensor, pair: Tensor, relative: Tensor) -> tuple[Tensor, Tensor]:
        """[N, Ci], two [N, N, Cz] -> [N, Ct], [N, N, Cz]."""
        return self.single(inputs), self.pair.of_halves(pair, relative)


class TimeSignal(Block):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.sigma_data = config.sigma_data
        self.frequency = nn.Parameter(torch.empty(config.fourier_width))
        self.phase = nn.Parameter(torch.empty(config.fourier_width))
        self.out = Projection(config.fourier_width, config.token_width)

    def forward(self, sigma: Tensor) -> Tensor:
        """[T] -> [T, Ct]."""
        time = (sigma[:, None] / self.sigma_data).log() / 4
        return self.out((2 * math.pi * (time * self.frequency + self.phase)).cos())


class StepInputs(Block):
    exact = True

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.sigma_data = config.sigma_data
        # The last three inputs are for an earlier prediction, which inference leaves at zero.
        self.position = linear(6, config.atom_width)

    def forward(
        self, noisy: Tensor, sigma: Tensor, atoms: Tensor, single: Tensor, time: Tensor
    ) -> tuple[Tensor, Tensor]:
        """[S, A, 3], [], [1, A, Ca], [N, Ct], [Ct] -> atoms [S, A, Ca] and the signal [N, Ct]."""
        scaled = noisy / (sigma**2 + self.sigma_data**2).sqrt()
        return atoms + scaled @ self.position.weight[:, :3].T, single + time


class AddSignal(Update):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.signal = Projection(config.token_width, config.token_width)

    def forward(self, tokens: Tensor, signal: Tensor) -> Tensor:
        return tokens + self.signal(signal)


class Unpool(Update):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.tokens = Projection(config.token_width, config.atom_width)

    def forward(self, atoms: Tensor, tokens: Tensor, atom_token: Tensor) -> Tensor:
        """[S, A, Ca], [S, N, Ct], [A] -> [S, A, Ca]."""
        return atoms + take(self.tokens(tokens), atom_token, 1)


class Denoised(Block):
    exact = True

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.sigma_data = config.sigma_data
        self.update = Projection(config.atom_width, 3)

    def forward(self, atoms: Tensor, noisy: Tensor, sigma: Tensor) -> Tensor:
        """[S, A, Ca], [S, A, 3], [] -> [S, A, 3]."""
        variance = sigma**2 + self.sigma_data**2
        skip, scale = self.sigma_data**2 / variance, self.sigma_data * sigma / variance.sqrt()
        return skip * noisy + scale * self.update(atoms)


class Denoiser(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        pair, token, blocks = config.pair_width, config.token_width, range(config.token_blocks)
        atoms = config.atom_width, config.atom_heads
        self.signals = TrunkSignals(config)
        self.time = TimeSignal(config)
        self.pair_transitions = nn.ModuleList(GridTransition(pair, expansion=2) for _ in range(2))
        self.single_transitions = nn.ModuleList(Transition(token, expansion=2) for _ in range(2))
        self.features = AtomFeatures(config, *atoms)
        self.step_inputs = StepInputs(config)
        self.encoder = AtomTransformer(*atoms, config.atom_blocks)
        self.pool = AtomPool(config.atom_width, token, ATOM_SLOTS)
        self.add_signal = AddSignal(config)
        self.biases = nn.ModuleList(
            PairBias(nn.LayerNorm(pair), config.token_heads) for _ in blocks
        )
        self.modulations = nn.ModuleList(Modulation(token, token, TokenBlock.NORMS) for _ in blocks)
        self.blocks = nn.ModuleList(TokenBlock(token, config.token_heads) for _ in blocks)
        self.unpool = Unpool(config)
        self.decoder = AtomTransformer(*atoms, config.atom_blocks)
        self.denoised = Denoised(config)

    def forward(
        self, m: Machine, job: Job, inputs: Value, pair: Value, relative: Value
    ) -> Callable[[Value, Value, Value], Value]:
        """Condition on the trunk. Returns `denoise(noisy [S, A, 3], sigma [], time [Ct])`."""
        single, pair = m.run(self.signals, inputs, pair, relative)
        for transition in self.pair_transitions:
            pair = m.run(transition, pair)
        biases = m.run_each(self.biases, pair, job.token_mask)
        features = m.run(self.features, *job.atom_features)

        def denoise(noisy: Value, sigma: Value, time: Value) -> Value:
            x, signal = m.run(self.step_inputs, noisy, sigma, features[0], single, time)
            for transition in self.single_transitions:
                signal = m.run(transition, signal)
            modulations = m.run_each(self.modulations, signal)
            x = self.encoder(m, x, features)
            tokens = m.run(self.pool, x, job.first_atom, job.atom_count)
            tokens = m.run(self.add_signal, tokens, signal)
            for block, modulation, bias in zip(self.blocks, modulations, biases, strict=True):
                tokens = m.run(block, tokens, modulation, bias)
            x = self.decoder(m, m.run(self.unpool, x, tokens, job.atom_token), features)
            return m.run(self.denoised, x, noisy, sigma)

        return denoise
