"""The template embedder. Without templates it still runs, on one slot of gaps."""

import dataclasses

import torch
from torch import Tensor, nn

from foldline.families.openfold3.config import GAP, TOKEN_TYPES, Config
from foldline.families.openfold3.model.job import Job
from foldline.layers.block import Block, Update, linear, look_up, outer, same
from foldline.layers.geometry import distance_bins, local_directions
from foldline.layers.pairformer import PairBlock
from foldline.program.machine import Axis, Extent, Machine, Value

SLOTS = 4
DISTANCE_BINS = (3.25, 50.75, 39)


@dataclasses.dataclass(frozen=True)
class Templates:
    axis: Axis
    features: tuple[Value, ...]
    weight: Value
    """Each template's share of the four slots, so that identical slots are computed once."""

    @classmethod
    def load(cls, m: Machine, job: Job) -> "Templates":
        axis = m.job_axis("templates", of="template_type", limit=SLOTS, default=1)
        grid = (axis, job.tokens)
        features = (
            m.input("template_type", grid, "i32", fill=GAP, optional=True),
            m.input("template_anchor", [*grid, 3], "f32", optional=True),
            m.input("template_anchor_mask", grid, "f32", optional=True),
            m.input("template_frame", [*grid, 3, 3], "f32", optional=True),
            m.input("template_frame_mask", grid, "f32", optional=True),
        )
        return cls(axis, features, m.input("template_weight", [axis], "f32", fill=1, optional=True))


class TemplateFeatures(Block):
    narrow = (0,)

    def __init__(self, config: Config) -> None:
        super().__init__()
        width = config.template_width
        self.norm = nn.LayerNorm(config.pair_width)
        self.pair = linear(config.pair_width, width)
        self.distance = linear(DISTANCE_BINS[2], width)
        self.row_type = linear(TOKEN_TYPES, width)
        self.column_type = linear(TOKEN_TYPES, width)
        self.anchored = linear(1, width)
        self.framed = linear(1, width)
        self.direction = nn.ModuleList(linear(1, width) for _ in "xyz")

    def forward(
        self,
        pair: Tensor,
        chain: Tensor,
        kind: Tensor,
        anchor: Tensor,
        anchor_mask: Tensor,
        frame: Tensor,
        frame_mask: Tensor,
    ) -> Tensor:
        """[N, N, Cz], [N], and one template: [N], [N, 3], [N], [N, 3, 3], [N] -> [N, N, Ct]."""
        anchored = (outer(anchor_mask) * same(chain))[..., None]
        framed = (outer(frame_mask) * same(chain))[..., None]
        geometry = [
            distance_bins(anchor, *DISTANCE_BINS) * anchored,
            anchored,
            framed,
            local_directions(frame) * framed,
        ]
        projections = [self.distance, self.anchored, self.framed, *self.direction]
        weight = torch.cat([p.weight for p in projections], 1)
        return (
            self.pair(self.norm(pair))
            + torch.cat(geometry, -1) @ weight.T
            + look_up(self.row_type, kind)[:, None]
            + look_up(self.column_type, kind)[None, :]
        )


class AddTemplate(Update):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(config.template_width)

    def forward(self, mean: Tensor, template: Tensor, weight: Tensor) -> Tensor:
        """[N, N, Ct], [N, N, Ct], [] -> [N, N, Ct]."""
        return mean + self.norm(template) * weight


class TemplateUpdate(Update):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.project = linear(config.template_width, config.pair_width)

    def forward(self, pair: Tensor, mean: Tensor) -> Tensor:
        return pair + self.project(mean.relu())


class TemplateEmbedder(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.width = config.template_width
        self.features = TemplateFeatures(config)
        self.blocks = nn.ModuleList(
            PairBlock(self.width, config.template_heads, expansion=2)
            for _ in range(config.template_blocks)
        )
        self.add = AddTemplate(config)
        self.update = TemplateUpdate(config)

    def forward(self, m: Machine, job: Job, templates: Templates, pair: Value) -> Value:
        def embed(slot: Extent, mean: Value) -> list[Value]:
            features = [m.select(feature, slot) for feature in templates.features]
            weight = m.select(templates.weight, slot)
            template = m.run(self.features, pair, job.chain_index, *features)
            for block in self.blocks:
                template = block(m, template, job.token_mask)
            return [m.run(self.add, mean, template, weight)]

        empty = m.zeros([job.tokens, job.tokens, self.width], "narrow")
        (mean,) = m.loop(templates.axis, embed, empty)
        return m.run(self.update, pair, mean)
