"""From a job's atoms and tokens to the token inputs that every later stage reads."""

from torch import Tensor, nn

from foldline.families.boltz2.config import ATOM_SLOTS, METHODS, TOKEN_TYPES, Config
from foldline.families.boltz2.model.atoms import (
    AtomFeatures,
    AtomPairUpdate,
    Atoms,
    AtomTransformer,
    WindowBias,
)
from foldline.families.boltz2.model.job import Job
from foldline.layers.block import Block, linear, look_up, take
from foldline.layers.conditioned import AtomPool
from foldline.program.machine import Machine, Value

X_RAY = 1
PROTEIN = 0
POLYMER_TYPES = 4


class TokenFeatures(Block):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.kind = linear(TOKEN_TYPES, width)
        self.profile = linear(TOKEN_TYPES + 1, width)
        self.method = nn.Embedding(METHODS, width)
        self.modified = nn.Embedding(2, width)
        self.cyclic = linear(1, width)
        self.polymer = nn.Embedding(POLYMER_TYPES, width)

    def forward(
        self, pooled: Tensor, kind: Tensor, profile: Tensor, method: Tensor, period: Tensor
    ) -> Tensor:
        """[1, N, Cs], [N], [N, 33], [N], [N] -> [N, Cs], for unmodified protein residues."""
        return (
            pooled[0]
            + look_up(self.kind, kind)
            # The last column is for mean deletions, which upstream's featuriser loses.
            + profile @ self.profile.weight[:, :TOKEN_TYPES].T
            + take(self.method.weight, method)
            + self.modified.weight[0]
            + (period > 0)[:, None] * self.cyclic.weight[:, 0]
            + self.polymer.weight[PROTEIN]
        )


class Embedder(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        heads, blocks = config.embedder_heads, config.embedder_blocks
        self.features = AtomFeatures(config)
        self.pair_update = AtomPairUpdate(config)
        norm = nn.LayerNorm(config.atom_pair_width)
        self.biases = nn.ModuleList(WindowBias(norm, heads) for _ in range(blocks))
        self.encoder = AtomTransformer(config.atom_width, heads, blocks)
        self.pool = AtomPool(config.atom_width, config.single_width, ATOM_SLOTS)
        self.tokens = TokenFeatures(config.single_width)

    def forward(self, m: Machine, job: Job, atoms: Atoms) -> Value:
        """-> [N, Cs]."""
        single, x, pair = m.run(self.features, atoms.keys, *atoms.features)
        pair = m.run(self.pair_update, pair, single, atoms.keys)
        x = self.encoder(m, atoms, single, m.run_each(self.biases, pair, atoms.key_mask))(x)
        inputs = m.run(
            self.tokens,
            m.run(self.pool, x, job.first_atom, job.atom_count),
            job.token_type,
            m.input("profile", [job.tokens, TOKEN_TYPES], "f32"),
            m.input("method", [job.tokens], "i32", fill=X_RAY, optional=True),
            job.cyclic_period,
        )
        return m.tap("embedder.single_input", inputs, job.single_shape)
