"""The diffusion module. All that does not depend on the step is computed once a job.

The atoms that pad the last window are denoised as upstream denoises them: they belong to no token.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from foldline.families.boltz2.config import ATOM_SLOTS, SIGMA_DATA, Config
from foldline.families.boltz2.model.atoms import (
    AtomFeatures,
    AtomPairUpdate,
    Atoms,
    AtomTransformer,
    WindowBias,
    in_windows,
)
from foldline.families.boltz2.model.job import Job
from foldline.families.boltz2.model.parts import Fourier, Projection
from foldline.layers.attention import PairBias
from foldline.layers.block import Block, Update, linear, take
from foldline.layers.conditioned import AtomPool, Modulation, TokenBlock
from foldline.layers.transition import GridTransition, Transition
from foldline.program.machine import Machine, Value


class TrunkSignals(Block):
    narrow = (1,)

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.single_norm = nn.LayerNorm(config.token_width)
        self.single = nn.Linear(config.token_width, config.token_width)
        self.pair = Projection(2 * config.pair_width, config.pair_width)

    def forward(
        self, inputs: Tensor, single: Tensor, pair: Tensor, positions: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Two [N, Cs], two [N, N, Cz] -> [N, Ct], [N, N, Cz]."""
        return (
            self.single(self.single_norm(torch.cat([single, inputs], -1))),
            self.pair(torch.cat([pair, positions], -1)),
        )


class TimeSignal(Block):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.fourier = Fourier(config.fourier_width)
        self.out = Projection(config.fourier_width, config.token_width)

    def forward(self, sigma: Tensor) -> Tensor:
        """[T] -> [T, Ct]."""
        return self.out(self.fourier((sigma[:, None] / SIGMA_DATA).log() / 4))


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
        mask: Tensor,
        keys: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Add each atom's token state to [A, Ca], and each atom pair's to [W, 32, 128, Cp]."""
        cell = in_windows(token)[:, :, None] * pair.shape[0] + take(token, keys)[:, None]
        cells = take(self.pair(pair).flatten(0, 1), cell)
        return (
            atom_single + take(self.single(single), token) * mask[:, None],
            atom_pair + cells * in_windows(mask)[:, :, None, None],
        )


class StepInputs(Block):
    exact = True

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.position = linear(3, config.atom_width)

    def forward(
        self, noisy: Tensor, sigma: Tensor, atom_features: Tensor, single: Tensor, time: Tensor
    ) -> tuple[Tensor, Tensor]:
        """[S, A, 3], [], [A, Ca], [N, Ct], [Ct] -> atoms [S, A, Ca] and the signal [N, Ct]."""
        scaled = noisy / (sigma**2 + SIGMA_DATA**2).sqrt()
        return atom_features + self.position(scaled), single + time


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

    def forward(self, atoms: Tensor, tokens: Tensor, token: Tensor, mask: Tensor) -> Tensor:
        """[S, A, Ca], [S, N, Ct], [A], [A] -> [S, A, Ca]."""
        return atoms + take(self.tokens(tokens), token, 1) * mask[:, None]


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


def _window_biases(config: Config, heads: int, blocks: int) -> nn.ModuleList:
    width = config.atom_pair_width
    return nn.ModuleList(WindowBias(nn.LayerNorm(width), heads) for _ in range(blocks))


class Denoiser(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width, heads, blocks = config.token_width, config.token_heads, range(config.token_blocks)
        transitions = range(config.conditioning_transitions)
        encoder = (config.encoder_heads, config.encoder_blocks)
        decoder = (config.decoder_heads, config.decoder_blocks)
        self.signals = TrunkSignals(config)
        self.time = TimeSignal(config)
        self.pair_transitions = nn.ModuleList(
            GridTransition(config.pair_width, expansion=2) for _ in transitions
        )
        self.single_transitions = nn.ModuleList(Transition(width, expansion=2) for _ in transitions)
        self.features = AtomFeatures(config)
        self.atom_signals = AtomSignals(config)
        self.pair_update = AtomPairUpdate(config)
        self.step_inputs = StepInputs(config)
        self.encoder_biases = _window_biases(config, *encoder)
        self.encoder = AtomTransformer(config.atom_width, *encoder)
        self.pool = AtomPool(config.atom_width, width, ATOM_SLOTS)
        self.add_signal = AddSignal(config)
        self.biases = nn.ModuleList(
            PairBias(nn.LayerNorm(config.pair_width), heads) for _ in blocks
        )
        self.modulations = nn.ModuleList(Modulation(width, width, TokenBlock.NORMS) for _ in blocks)
        self.blocks = nn.ModuleList(TokenBlock(width, heads, scaled=True) for _ in blocks)
        self.unpool = Unpool(config)
        self.decoder_biases = _window_biases(config, *decoder)
        self.decoder = AtomTransformer(config.atom_width, *decoder)
        self.denoised = Denoised(config)

    def forward(
        self, m: Machine, job: Job, atoms: Atoms, inputs: Value, trunk_single: Value, *pairs: Value
    ) -> Callable[[Value, Value, Value], Value]:
        """Condition on the trunk; `pairs` are its pair state and relative positions.

        Returns `denoise(noisy [S, A, 3], sigma [], time [Ct])`.
        """
        single, pair = m.run(self.signals, inputs, trunk_single, *pairs)
        for transition in self.pair_transitions:
            pair = m.run(transition, pair)
        features, _, atom_pair = m.run(self.features, atoms.keys, *atoms.features)
        owners = (job.atom_token, job.atom_mask)
        atom_single, atom_pair = m.run(
            self.atom_signals, features, atom_pair, trunk_single, pair, *owners, atoms.keys
        )
        atom_pair = m.run(self.pair_update, atom_pair, atom_single, atoms.keys)
        encoder_biases = m.run_each(self.encoder_biases, atom_pair, atoms.key_mask)
        decoder_biases = m.run_each(self.decoder_biases, atom_pair, atoms.key_mask)
        encode = self.encoder(m, atoms, atom_single, encoder_biases)
        decode = self.decoder(m, atoms, atom_single, decoder_biases)
        biases = m.run_each(self.biases, pair, job.token_mask)

        def denoise(noisy: Value, sigma: Value, time: Value) -> Value:
            x, signal = m.run(self.step_inputs, noisy, sigma, features, single, time)
            for transition in self.single_transitions:
                signal = m.run(transition, signal)
            modulations = m.run_each(self.modulations, signal)
            x = encode(x)
            tokens = m.run(self.pool, x, job.first_atom, job.atom_count)
            tokens = m.run(self.add_signal, tokens, signal)
            for block, modulation, bias in zip(self.blocks, modulations, biases, strict=True):
                tokens = m.run(block, tokens, modulation, bias)
            x = decode(m.run(self.unpool, x, tokens, *owners))
            return m.run(self.denoised, x, noisy, sigma)

        return denoise
