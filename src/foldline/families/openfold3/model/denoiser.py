"""The diffusion module. All that does not depend on the step is computed once a job."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from foldline.families.openfold3.config import ATOM_SLOTS, SIGMA_DATA, Config
from foldline.families.openfold3.model.atoms import (
    AtomFeatures,
    AtomPairUpdate,
    Atoms,
    AtomTransformer,
    in_windows,
)
from foldline.families.openfold3.model.job import Job
from foldline.families.openfold3.model.positions import RELATIVE_WIDTH, relative_positions
from foldline.layers.attention import PairBias
from foldline.layers.block import Block, Update, linear, scale_norm, take
from foldline.layers.conditioned import AtomPool, Modulation, TokenBlock
from foldline.layers.transition import GridTransition, Transition
from foldline.program.machine import Machine, Value


class Projection(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.norm = scale_norm(inputs)
        self.project = linear(inputs, outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.project(self.norm(x))


class TrunkSignals(Block):
    narrow = (1,)

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.single = Projection(config.single_width + config.input_width, config.single_width)
        self.pair = Projection(config.pair_width + RELATIVE_WIDTH, config.pair_width)

    def forward(
        self, inputs: Tensor, single: Tensor, pair: Tensor, *positions: Tensor
    ) -> tuple[Tensor, Tensor]:
        """[N, Ci], [N, Cs], [N, N, Cz], five [N] -> [N, Cs], [N, N, Cz]."""
        return (
            self.single(torch.cat([single, inputs], -1)),
            self.pair(torch.cat([pair, relative_positions(*positions)], -1)),
        )


class TimeSignal(Block):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.frequency = nn.Parameter(torch.empty(config.fourier_width), requires_grad=False)
        self.phase = nn.Parameter(torch.empty(config.fourier_width), requires_grad=False)
        self.out = Projection(config.fourier_width, config.single_width)

    def forward(self, sigma: Tensor) -> Tensor:
        """[T] -> [T, Cs]."""
        time = (sigma[:, None] / SIGMA_DATA).log() / 4
        return self.out((2 * math.pi * (time * self.frequency + self.phase)).cos())


class AtomSignals(Block):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.single = Projection(config.single_width, config.atom_width)
        self.pair = Projection(config.pair_width, config.atom_pair_width)

    def forward(
        self,
        atom_single: Tensor,
        atom_pair: Tensor,
        single: Tensor,
        pair: Tensor,
        token: Tensor,
        keys: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Add each atom's token state to [A, Ca], and each atom pair's to [W, 32, 128, Cp]."""
        cell = in_windows(token)[:, :, None] * pair.shape[0] + take(token, keys)[:, None]
        return (
            atom_single + take(self.single(single), token),
            atom_pair + take(self.pair(pair).flatten(0, 1), cell),
        )


class StepInputs(Block):
    exact = True

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.position = linear(3, config.atom_width)

    def forward(
        self, noisy: Tensor, sigma: Tensor, atom_single: Tensor, single: Tensor, time: Tensor
    ) -> tuple[Tensor, Tensor]:
        """[S, A, 3], [], [A, Ca], [N, Cs], [Cs] -> atoms [S, A, Ca] and the signal [N, Cs]."""
        scaled = noisy / (sigma**2 + SIGMA_DATA**2).sqrt()
        return atom_single + self.position(scaled), single + time


class AddSignal(Update):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.signal = Projection(config.single_width, config.token_width)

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
        self.update = Projection(config.atom_width, 3)

    def forward(self, atoms: Tensor, noisy: Tensor, sigma: Tensor) -> Tensor:
        """[S, A, Ca], [S, A, 3], [] -> [S, A, 3]."""
        variance = sigma**2 + SIGMA_DATA**2
        skip, scale = SIGMA_DATA**2 / variance, SIGMA_DATA * sigma / variance.sqrt()
        return skip * noisy + scale * self.update(atoms)


class Denoiser(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        single, token, blocks = config.single_width, config.token_width, range(config.token_blocks)
        self.signals = TrunkSignals(config)
        self.time = TimeSignal(config)
        self.pair_transitions = nn.ModuleList(
            GridTransition(config.pair_width, expansion=2) for _ in range(2)
        )
        self.single_transitions = nn.ModuleList(Transition(single, expansion=2) for _ in range(2))
        self.features = AtomFeatures(config)
        self.atom_signals = AtomSignals(config)
        self.pair_update = AtomPairUpdate(config)
        self.step_inputs = StepInputs(config)
        self.encoder = AtomTransformer(config)
        self.pool = AtomPool(config.atom_width, token, ATOM_SLOTS)
        self.add_signal = AddSignal(config)
        norm = scale_norm(config.pair_width)
        self.biases = nn.ModuleList(PairBias(norm, config.token_heads) for _ in blocks)
        self.modulations = nn.ModuleList(
            Modulation(single, token, TokenBlock.NORMS) for _ in blocks
        )
        self.blocks = nn.ModuleList(TokenBlock(token, config.token_heads) for _ in blocks)
        self.unpool = Unpool(config)
        self.decoder = AtomTransformer(config)
        self.denoised = Denoised(config)

    def forward(
        self, m: Machine, job: Job, atoms: Atoms, inputs: Value, trunk_single: Value, pair: Value
    ) -> Callable[[Value, Value, Value], Value]:
        """Condition on the trunk. Returns `denoise(noisy [S, A, 3], sigma [], time [Cs])`."""
        single, pair = m.run(self.signals, inputs, trunk_single, pair, *job.positions)
        for transition in self.pair_transitions:
            pair = m.run(transition, pair)
        atom_single, atom_pair = m.run(
            self.atom_signals,
            *m.run(self.features, atoms.keys, *atoms.features),
            trunk_single,
            pair,
            job.atom_token,
            atoms.keys,
        )
        atom_pair = m.run(self.pair_update, atom_pair, atom_single, atoms.keys)
        encode = self.encoder(m, atoms, atom_single, atom_pair)
        decode = self.decoder(m, atoms, atom_single, atom_pair)
        biases = m.run_each(self.biases, pair, job.token_mask)

        def denoise(noisy: Value, sigma: Value, time: Value) -> Value:
            x, signal = m.run(self.step_inputs, noisy, sigma, atom_single, single, time)
            for transition in self.single_transitions:
                signal = m.run(transition, signal)
            modulations = m.run_each(self.modulations, signal)
            x = encode(x)
            tokens = m.run(self.pool, x, job.first_atom, job.atom_count)
            tokens = m.run(self.add_signal, tokens, signal)
            for block, modulation, bias in zip(self.blocks, modulations, biases, strict=True):
                tokens = m.run(block, tokens, modulation, bias)
            x = decode(m.run(self.unpool, x, tokens, job.atom_token))
            return m.run(self.denoised, x, noisy, sigma)

        return denoise
