"""From a job to its token inputs, and the pair features that need no language model."""

import torch
from torch import Tensor, nn

from foldline.families.esmfold2.config import ATOM_SLOTS, TOKEN_TYPES, UNKNOWN, Config
from foldline.families.esmfold2.model.atoms import AtomFeatures, AtomTransformer
from foldline.families.esmfold2.model.job import Job
from foldline.families.esmfold2.model.msa import deletion_value
from foldline.layers.block import Block, linear, look_up, one_hot, same
from foldline.layers.conditioned import AtomPool
from foldline.program.machine import Machine, Value


class TokenInputs(Block):
    def forward(
        self, pooled: Tensor, kind: Tensor, msa: Tensor, deletions: Tensor
    ) -> tuple[Tensor, Tensor]:
        """[1, N, Ce], [N], two [rows, N] -> [N, Ci], and its last part: the MSA's [N, 34].

        The means cover the whole MSA, with the gaps that end its shallower chains.
        """
        profile = one_hot(msa, TOKEN_TYPES).mean(0)
        statistics = torch.cat([profile, deletion_value(deletions).mean(0)[:, None]], -1)
        return torch.cat([pooled[0], one_hot(kind, TOKEN_TYPES), statistics], -1), statistics


def _offset_bins(position: Tensor, related: Tensor, limit: int) -> Tensor:
    offset = (position[:, None] - position[None, :]).clamp(-limit, limit) + limit
    return torch.where(related, offset, 2 * limit + 1)


class PairInputs(Block):
    narrow = (1, 2)

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.max_offset, self.max_copy_offset = config.max_offset, config.max_copy_offset
        self.row = linear(config.input_width, config.pair_width)
        self.column = linear(config.input_width, config.pair_width)
        self.relative = linear(
            4 * self.max_offset + 2 * self.max_copy_offset + 7, config.pair_width
        )
        self.bond = linear(1, config.pair_width)

    def forward(self, inputs: Tensor, kind: Tensor, *indices: Tensor) -> tuple[Tensor, ...]:
        """[N, Ci], six [N] -> the first pair, relative positions, and those with bonds."""
        chain, residue, token, entity, copy = indices
        bins = 2 * self.max_offset + 2
        by_residue = _offset_bins(residue, same(chain), self.max_offset)
        by_token = _offset_bins(token, same(chain) & same(residue), self.max_offset)
        # Unlike the other two, this one keeps its last bin for pairs within a chain.
        by_copy = _offset_bins(copy, ~same(chain), self.max_copy_offset)
        relative = (
            look_up(self.relative, by_residue)
            + look_up(self.relative, bins + by_token)
            + same(entity).float()[..., None] * self.relative.weight[:, 2 * bins]
            + look_up(self.relative, 2 * bins + 1 + by_copy)
        )
        # Upstream marks the peptide bonds of an unknown residue, as it does a modified one's.
        unknown = kind == UNKNOWN
        adjacent = same(chain) & ((residue[:, None] - residue[None, :]).abs() == 1)
        bonded = adjacent & (unknown[:, None] | unknown[None, :])
        placement = relative + bonded.float()[..., None] * self.bond.weight[:, 0]
        first = placement + self.row(inputs)[:, None] + self.column(inputs)[None, :]
        return first, relative, placement


class Embedder(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.input_width = config.input_width
        sizes = config.embedder_atom_width, config.embedder_atom_heads
        self.features = AtomFeatures(config, *sizes)
        self.encoder = AtomTransformer(
            *sizes, config.embedder_atom_blocks, config.embedder_expansion
        )
        self.pool = AtomPool(config.embedder_atom_width, config.pooled_width, ATOM_SLOTS)
        self.pair = PairInputs(config)

    def forward(self, m: Machine, job: Job) -> tuple[Value, ...]:
        """-> the token inputs [N, Ci], and the three results of `PairInputs`."""
        features = m.run(self.features, *job.atom_features)
        atoms = self.encoder(m, features[0], features)
        pooled = m.run(self.pool, atoms, job.first_atom, job.atom_count)
        inputs, statistics = m.run(TokenInputs(), pooled, job.token_type, *job.msa)
        m.tap("features.msa_statistics", statistics, [job.tokens, TOKEN_TYPES + 1])
        inputs = m.tap("embedder.inputs", inputs, [job.tokens, self.input_width])
        indices = [
            m.input(name, [job.tokens], "i32")
            for name in ("residue_index", "token_index", "entity_index", "copy_index")
        ]
        return inputs, *m.run(self.pair, inputs, job.token_type, job.chain_index, *indices)
