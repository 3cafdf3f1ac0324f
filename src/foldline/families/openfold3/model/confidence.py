"""The distogram and confidence heads. Samples are scored one at a time to bound memory."""

import torch
from torch import Tensor, nn

from foldline.families.openfold3.config import ATOM_SLOTS, Config
from foldline.families.openfold3.model.job import Job
from foldline.families.openfold3.model.scores import (
    ERROR_BINS,
    LDDT_BINS,
    ChainScores,
    Contacts,
    ExpectedErrors,
)
from foldline.families.openfold3.model.templates import DISTANCE_BINS
from foldline.families.openfold3.model.trunk import pairformer
from foldline.layers.block import Block, linear, take
from foldline.layers.geometry import distance_bins
from foldline.program.machine import Extent, Machine, Value

DISTOGRAM_BINS = 64
MAX_CHAINS = 512


def _symmetric(logits: Tensor) -> Tensor:
    return logits + logits.transpose(0, 1)


def _head(width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.LayerNorm(width), linear(width, outputs))


class Distogram(Block):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.project = linear(config.pair_width, DISTOGRAM_BINS)

    def forward(self, pair: Tensor) -> Tensor:
        return _symmetric(self.project(pair))


class StructureFeatures(Block):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.row = linear(config.input_width, config.pair_width)
        self.column = linear(config.input_width, config.pair_width)
        self.distance = linear(DISTANCE_BINS[2], config.pair_width)

    def forward(
        self, inputs: Tensor, single: Tensor, pair: Tensor, x: Tensor, anchor: Tensor
    ) -> tuple[Tensor, Tensor]:
        """[N, Ci], [N, Cs], [N, N, Cz], [A, 3], [N] -> this sample's own single and pair states."""
        pair = pair + self.row(inputs)[:, None] + self.column(inputs)[None, :]
        return single.clone(), pair + self.distance(distance_bins(take(x, anchor), *DISTANCE_BINS))


class Heads(Block):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.pae = _head(config.pair_width, ERROR_BINS)
        self.pde = _head(config.pair_width, ERROR_BINS)
        self.plddt = _head(config.single_width, ATOM_SLOTS * LDDT_BINS)
        self.resolved = _head(config.single_width, ATOM_SLOTS * 2)

    def forward(
        self, single: Tensor, pair: Tensor, atom_token: Tensor, first_atom: Tensor
    ) -> tuple[Tensor, ...]:
        """-> logits: PAE and PDE [N, N, 64], pLDDT [A, 50], resolved [A, 2]."""
        atom = torch.arange(atom_token.shape[0], device=atom_token.device).int()
        slot = atom_token * ATOM_SLOTS + (atom - take(first_atom, atom_token)).clamp(
            0, ATOM_SLOTS - 1
        )
        return (
            self.pae(pair),
            _symmetric(self.pde(pair)),
            take(self.plddt(single).reshape(-1, LDDT_BINS), slot),
            take(self.resolved(single).reshape(-1, 2), slot),
        )


class Confidence(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.distogram = Distogram(config)
        self.features = StructureFeatures(config)
        self.blocks = pairformer(config, config.confidence_blocks)
        self.heads = Heads(config)

    def forward(
        self, m: Machine, job: Job, inputs: Value, single: Value, pair: Value, coordinates: Value
    ) -> None:
        chains = m.job_axis("chains", of="chain_tokens", limit=MAX_CHAINS)
        chain_tokens = m.input("chain_tokens", [chains], "f32")
        anchor = m.input("anchor_atom", [job.tokens], "i32")
        has_frame = m.input("has_frame", [job.tokens], "f32")
        grid = (job.tokens, job.tokens)
        distogram = m.run(self.distogram, pair)
        distogram = m.tap("confidence.distogram_logits", distogram, [*grid, DISTOGRAM_BINS])
        contacts = m.run(Contacts(), distogram, job.token_mask)
        logit_shapes = {
            "pae": (*grid, ERROR_BINS),
            "pde": (*grid, ERROR_BINS),
            "plddt": (job.atoms, LDDT_BINS),
            "resolved": (job.atoms, 2),
        }
        shapes = {
            "pae": grid,
            "pde": grid,
            "plddt": (job.atoms,),
            "resolved": (job.atoms,),
            "gpde": (),
            "ptm": (),
            "iptm": (),
            "chain_ptm": (chains,),
            "chain_pair_iptm": (chains, chains),
            "bespoke_iptm": (chains, chains),
        }

        def score(sample: Extent) -> dict[str, Value]:
            x = m.select(coordinates, sample)
            states = m.run(self.features, inputs, single, pair, x, anchor)
            for block in self.blocks:
                states = block(m, *states, job.token_mask)
            heads = m.run(self.heads, *states, job.atom_token, job.first_atom)
            logits = [
                m.tap(f"confidence.{name}_logits", value, shape)
                for value, (name, shape) in zip(heads, logit_shapes.items(), strict=True)
            ]
            errors = m.run(ExpectedErrors(), *logits, contacts)
            scores = m.run(
                ChainScores(), logits[0], job.token_mask, has_frame, job.chain_index, chain_tokens
            )
            return dict(zip(shapes, (*errors, *scores), strict=True))

        for name, value in m.stack(job.samples, score).items():
            m.output(name, value, [job.samples, *shapes[name]])
