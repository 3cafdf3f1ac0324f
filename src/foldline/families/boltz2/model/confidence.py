"""The distogram and confidence heads. Samples are scored one at a time to bound memory."""

import torch
from torch import Tensor, nn

from foldline.families.boltz2.config import Config
from foldline.families.boltz2.model.job import Job
from foldline.families.boltz2.model.parts import pairformer
from foldline.families.boltz2.model.priors import RelativePositions, Restraints
from foldline.families.boltz2.model.scores import (
    ERROR_BINS,
    LDDT_BINS,
    ChainScores,
    ConfidenceScore,
    ExpectedErrors,
)
from foldline.layers.block import Block, linear, same, take
from foldline.layers.geometry import dot
from foldline.program.machine import Extent, Machine, Value

DISTANCE_BINS = 64
MAX_CHAINS = 256


class Distogram(Block):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.project = nn.Linear(config.pair_width, DISTANCE_BINS)

    def forward(self, pair: Tensor) -> Tensor:
        return self.project(pair + pair.transpose(0, 1))


class ConfidenceStates(Block):
    def __init__(self, config: Config) -> None:
        super().__init__()
        single, pair = config.single_width, config.pair_width
        self.input_norm = nn.LayerNorm(single)
        self.single_norm = nn.LayerNorm(single)
        self.pair_norm = nn.LayerNorm(pair)
        self.single = linear(single, single)
        self.row = linear(single, pair)
        self.column = linear(single, pair)
        self.row_factor = linear(single, pair)
        self.column_factor = linear(single, pair)
        self.product = linear(pair, pair)

    def forward(
        self, inputs: Tensor, single: Tensor, pair: Tensor, priors: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Two [N, Cs], two [N, N, Cz] -> the single and pair states that all samples share."""
        x = self.input_norm(inputs)
        pair = self.pair_norm(pair) + priors + self.row(x)[:, None] + self.column(x)[None, :]
        product = self.product(self.row_factor(x)[:, None] * self.column_factor(x)[None, :])
        return self.single_norm(single) + self.single(x), pair + product


class StructureFeatures(Block):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.boundaries = nn.Parameter(torch.empty(DISTANCE_BINS - 1))
        self.distance = nn.Embedding(DISTANCE_BINS, config.pair_width)

    def forward(
        self, single: Tensor, pair: Tensor, x: Tensor, anchor: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """[N, Cs], [N, N, Cz], [A, 3], [N] -> this sample's own states, and distances [N, N]."""
        points = take(x, anchor)
        apart = points[:, None] - points[None, :]
        distance = dot(apart, apart).sqrt()
        bins = (distance > self.boundaries).float().sum(-1).int()
        return single.clone(), pair + take(self.distance.weight, bins), distance[..., 0]


class Heads(Block):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.pae_intra = linear(config.pair_width, ERROR_BINS)
        self.pae_inter = linear(config.pair_width, ERROR_BINS)
        self.pde_intra = linear(config.pair_width, ERROR_BINS)
        self.pde_inter = linear(config.pair_width, ERROR_BINS)
        self.plddt = linear(config.single_width, LDDT_BINS)
        self.resolved = linear(config.single_width, 2)

    def forward(self, single: Tensor, pair: Tensor, chain: Tensor) -> tuple[Tensor, ...]:
        """-> logits: PAE and PDE [N, N, 64], pLDDT [N, 50], resolved [N, 2]."""
        within, symmetric = same(chain)[..., None], pair + pair.transpose(0, 1)
        return (
            torch.where(within, self.pae_intra(pair), self.pae_inter(pair)),
            torch.where(within, self.pde_intra(symmetric), self.pde_inter(symmetric)),
            self.plddt(single),
            self.resolved(single),
        )


class Confidence(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.distogram = Distogram(config)
        self.positions = RelativePositions(config)
        self.restraints = Restraints(config)
        self.states = ConfidenceStates(config)
        self.structure = StructureFeatures(config)
        self.blocks = pairformer(
            config.confidence_blocks,
            config.single_width,
            config.confidence_single_heads,
            config.pair_width,
            config.confidence_pair_heads,
            head_width=config.confidence_head_width,
        )
        self.heads = Heads(config)

    def forward(
        self, m: Machine, job: Job, inputs: Value, single: Value, pair: Value, coordinates: Value
    ) -> None:
        chains = m.job_axis("chains", of="chain_tokens", limit=MAX_CHAINS)
        chain_tokens = m.input("chain_tokens", [chains], "f32")
        grid, tokens = (job.tokens, job.tokens), (job.token_mask, job.chain_index)
        distogram = m.run(self.distogram, pair)
        distogram = m.tap("confidence.distogram_logits", distogram, [*grid, DISTANCE_BINS])
        priors = m.run(self.restraints, m.run(self.positions, *job.positions), *job.restraints)
        shared = m.run(self.states, inputs, single, pair, priors)
        logit_shapes = {
            "pae": (*grid, ERROR_BINS),
            "pde": (*grid, ERROR_BINS),
            "plddt": (job.tokens, LDDT_BINS),
            "resolved": (job.tokens, 2),
        }
        shapes = {
            "pae": grid,
            "pde": grid,
            "plddt": (job.atoms,),
            "complex_plddt": (),
            "complex_iplddt": (),
            "complex_pde": (),
            "complex_ipde": (),
            "ptm": (),
            "iptm": (),
            "chain_ptm": (chains,),
            "chain_pair_iptm": (chains, chains),
        }

        def score(sample: Extent) -> dict[str, Value]:
            x = m.select(coordinates, sample)
            *states, distance = m.run(self.structure, *shared, x, job.anchor_atom)
            for block in self.blocks:
                states = block(m, *states, job.token_mask)
            heads = m.run(self.heads, *states, job.chain_index)
            pae, pde, plddt, _ = [
                m.tap(f"confidence.{name}_logits", value, shape)
                for value, (name, shape) in zip(heads, logit_shapes.items(), strict=True)
            ]
            errors = m.run(
                ExpectedErrors(), pae, pde, plddt, distogram, distance, *tokens, job.atom_token
            )
            scores = m.run(
                ChainScores(), pae, x, job.token_type, job.first_atom, *tokens, chain_tokens
            )
            return dict(zip(shapes, (*errors, *scores), strict=True))

        results = m.stack(job.samples, score)
        for name, value in results.items():
            m.output(name, value, [job.samples, *shapes[name]])
        summary = [results[name] for name in ("complex_plddt", "ptm", "iptm")]
        m.output("confidence_score", m.run(ConfidenceScore(), *summary), [job.samples])
