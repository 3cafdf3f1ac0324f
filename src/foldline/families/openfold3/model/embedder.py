"""From a job to the trunk's first single and pair states."""

import torch
from torch import Tensor, nn

from foldline.families.openfold3.config import ATOM_SLOTS, TOKEN_TYPES, Config
from foldline.families.openfold3.model.atoms import (
    AtomFeatures,
    AtomPairUpdate,
    Atoms,
    AtomTransformer,
)
from foldline.families.openfold3.model.job import Job
from foldline.families.openfold3.model.positions import RELATIVE_WIDTH, relative_positions
from foldline.layers.block import Block, linear, one_hot
from foldline.layers.conditioned import AtomPool
from foldline.program.machine import Machine, Value


class OneSample(Block):
    def forward(self, x: Tensor) -> Tensor:
        return x[None]


class TokenFeatures(Block):
    def forward(self, pooled: Tensor, kind: Tensor, profile: Tensor, deletions: Tensor) -> Tensor:
        """[1, N, Ce], [N], [N, 32], [N] -> [N, Ce + 65]."""
        return torch.cat([pooled[0], one_hot(kind, TOKEN_TYPES), profile, deletions[:, None]], -1)


class FirstStates(Block):
    narrow = (1,)

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.single = linear(config.input_width, config.single_width)
        self.row = linear(config.input_width, config.pair_width)
        self.column = linear(config.input_width, config.pair_width)
        self.relative = linear(RELATIVE_WIDTH, config.pair_width)
        self.bond = linear(1, config.pair_width)

    def forward(self, inputs: Tensor, bonds: Tensor, *positions: Tensor) -> tuple[Tensor, Tensor]:
        """[N, Ci], token indices [B, 2] padded with -1, five [N] -> [N, Cs], [N, N, Cz]."""
        first, second = (one_hot(end, inputs.shape[0]) for end in bonds.unbind(1))
        links = first.T @ second
        pair = (
            self.row(inputs)[:, None]
            + self.column(inputs)[None, :]
            + self.relative(relative_positions(*positions))
            + (links + links.T).clamp(max=1)[..., None] * self.bond.weight[:, 0]
        )
        return self.single(inputs), pair


class Embedder(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.input_width = config.input_width
        self.features = AtomFeatures(config)
        self.pair_update = AtomPairUpdate(config)
        self.transformer = AtomTransformer(config)
        self.pool = AtomPool(config.atom_width, config.embedder_width, ATOM_SLOTS)
        self.states = FirstStates(config)

    def forward(self, m: Machine, job: Job) -> tuple[Atoms, Value, Value, Value]:
        """-> the atoms, the token inputs [N, Ci], single [N, Cs] and pair [N, N, Cz]."""
        atoms = Atoms.load(m, job)
        single, pair = m.run(self.features, atoms.keys, *atoms.features)
        pair = m.run(self.pair_update, pair, single, atoms.keys)
        encoded = self.transformer(m, atoms, single, pair)(m.run(OneSample(), single))
        inputs = m.run(
            TokenFeatures(),
            m.run(self.pool, encoded, job.first_atom, job.atom_count),
            m.input("token_type", [job.tokens], "i32"),
            m.input("profile", [job.tokens, TOKEN_TYPES], "f32"),
            m.input("deletion_mean", [job.tokens], "f32"),
        )
        bond_axis = m.job_axis("bonds", of="token_bonds", limit=4 * m.max_tokens, default=1)
        bonds = m.input("token_bonds", [bond_axis, 2], "i32", fill=-1, optional=True)
        single, pair = m.run(self.states, inputs, bonds, *job.positions)
        return (
            atoms,
            m.tap("embedder.single_input", inputs, [job.tokens, self.input_width]),
            m.tap("embedder.single", single, job.single_shape),
            m.tap("embedder.pair", pair, job.pair_shape),
        )
