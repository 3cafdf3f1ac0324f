"""The confidence head. Samples are scored one at a time to bound memory."""

import torch
from torch import Tensor, nn

from foldline.families.esmfold2.config import ATOM_SLOTS, Config
from foldline.families.esmfold2.model.job import Job
from foldline.families.esmfold2.model.pair_stack import PairStack
from foldline.families.esmfold2.model.scores import Scores, distances
from foldline.layers.block import Block, linear, mask_bias, take
from foldline.program.machine import Extent, Machine, Value


class StructureFeatures(Block):
    def __init__(self, config: Config) -> None:
        super().__init__()
        inputs, width = config.input_width, config.pair_width
        self.input_norm = nn.LayerNorm(inputs)
        self.pair_norm = nn.LayerNorm(width)
        self.row = linear(inputs, width)
        self.column = linear(inputs, width)
        self.row_factor = linear(inputs, width)
        self.column_factor = linear(inputs, width)
        self.product = linear(width, width)
        self.edges = nn.Parameter(torch.empty(config.distance_bins - 1))
        self.distance = nn.Embedding(config.distance_bins, width)

    def forward(
        self, inputs: Tensor, pair: Tensor, placement: Tensor, x: Tensor, anchor: Tensor
    ) -> tuple[Tensor, Tensor]:
        """[N, Ci], two [N, N, Cz], [A, 3], [N] -> this sample's pair, to keep and to update."""
        y = self.input_norm(inputs)
        bins = (distances(take(x, anchor))[..., None] > self.edges).float().sum(-1).int()
        pair = (
            self.pair_norm(pair)
            + placement
            + self.row(y)[:, None]
            + self.column(y)[None, :]
            + self.product(self.row_factor(y)[:, None] * self.column_factor(y)[None, :])
            + take(self.distance.weight, bins)
        )
        return pair, pair.clone()


class PairHead(nn.Module):
    def __init__(self, width: int, bins: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.project = linear(width, bins)

    def forward(self, pair: Tensor) -> Tensor:
        return self.project(self.norm(pair))


class AtomHead(nn.Module):
    """An atom's place in its token chooses its projection."""

    def __init__(self, width: int, bins: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.slots = nn.Parameter(torch.empty(ATOM_SLOTS, width, bins))

    def forward(self, single: Tensor, slot: Tensor) -> Tensor:
        logits = self.norm(single) @ self.slots.transpose(0, 1).flatten(1)
        return take(logits.reshape(-1, self.slots.shape[-1]), slot)


class Heads(Block):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.pool_logit = linear(config.pair_width, 1)
        self.pool_out = linear(config.pair_width, config.single_width)
        self.pae = PairHead(config.pair_width, config.pae_bins)
        self.pde = PairHead(config.pair_width, config.pde_bins)
        self.plddt = AtomHead(config.single_width, config.plddt_bins)
        self.resolved = AtomHead(config.single_width, 2)

    def forward(
        self, before: Tensor, after: Tensor, mask: Tensor, atom_token: Tensor, first_atom: Tensor
    ) -> tuple[Tensor, ...]:
        """-> logits: PAE and PDE [N, N, bins], pLDDT [A, bins], resolved [A, 2]."""
        # The blocks' result holds their input already, and upstream adds it once more.
        pair = before + after
        weights = ((pair * self.pool_logit.weight[0]).sum(-1) + mask_bias(mask)).softmax(-1)
        single = self.pool_out((weights[..., None] * pair).sum(1))
        atom = torch.arange(atom_token.shape[0], device=atom_token.device).int()
        place = (atom - take(first_atom, atom_token)).clamp(0, ATOM_SLOTS - 1)
        slot = atom_token * ATOM_SLOTS + place
        return self.pae(pair), self.pde(pair), self.plddt(single, slot), self.resolved(single, slot)


class Confidence(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.features = StructureFeatures(config)
        self.blocks = PairStack(config.pair_width, config.confidence_blocks)
        self.heads = Heads(config)

    def forward(
        self, m: Machine, job: Job, inputs: Value, pair: Value, placement: Value, coordinates: Value
    ) -> None:
        anchor = m.input("anchor_atom", [job.tokens], "i32")
        grid, mask = (job.tokens, job.tokens), job.token_mask
        logit_shapes = {
            "pae": (*grid, self.config.pae_bins),
            "pde": (*grid, self.config.pde_bins),
            "plddt": (job.atoms, self.config.plddt_bins),
            "resolved": (job.atoms, 2),
        }
        shapes = {
            "pae": grid,
            "pde": grid,
            "plddt": (job.atoms,),
            "resolved": (job.atoms,),
            "interface_plddt": (),
            "ptm": (),
            "iptm": (),
            "chain_ptm": (job.chains,),
            "chain_pair_iptm": (job.chains, job.chains),
        }

        def score(sample: Extent) -> dict[str, Value]:
            x = m.select(coordinates, sample)
            before, after = m.run(self.features, inputs, pair, placement, x, anchor)
            after = self.blocks(m, after, mask)
            heads = m.run(self.heads, before, after, mask, job.atom_token, job.first_atom)
            logits = [
                m.tap(f"confidence.{name}_logits", value, shape)
                for value, (name, shape) in zip(heads, logit_shapes.items(), strict=True)
            ]
            tokens = anchor, mask, job.chain_index, job.chain_tokens
            scores = m.run(Scores(), *logits, x, job.atom_token, job.atom_mask, *tokens)
            return dict(zip(shapes, scores, strict=True))

        for name, value in m.stack(job.samples, score).items():
            m.output(name, value, [job.samples, *shapes[name]])
