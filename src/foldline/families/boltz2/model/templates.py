"""The template module. Without templates its stack does not run, and it adds nothing."""

import dataclasses

import torch
from torch import Tensor, nn

from foldline.families.boltz2.config import MAX_TEMPLATES, TOKEN_TYPES, Config
from foldline.families.boltz2.model.job import Job
from foldline.families.boltz2.model.parts import pair_block
from foldline.layers.block import Block, Update, linear, one_hot, outer, same, take
from foldline.layers.geometry import dot
from foldline.program.machine import Axis, Extent, Machine, Value

DISTANCE_BINS = 38
NEAREST, FARTHEST = 3.25, 50.75
GEOMETRY_WIDTH = DISTANCE_BINS + 5


@dataclasses.dataclass(frozen=True)
class Templates:
    """Slot 0 of each tensor is blank and never read, since no axis may be empty."""

    count: Axis
    features: tuple[Value, ...]
    weight: Value

    @classmethod
    def load(cls, m: Machine, job: Job) -> "Templates":
        slots = m.job_axis("template_slots", of="template_type", limit=MAX_TEMPLATES + 1, default=1)
        grid = (slots, job.tokens)
        features = (
            m.input("template_type", grid, "i32", optional=True),
            m.input("template_group", grid, "i32", optional=True),
            m.input("template_anchor", [*grid, 3], "f32", optional=True),
            m.input("template_anchor_mask", grid, "f32", optional=True),
            m.input("template_centre", [*grid, 3], "f32", optional=True),
            m.input("template_origin", [*grid, 3], "f32", optional=True),
            m.input("template_axes", [*grid, 3, 3], "f32", optional=True),
            m.input("template_frame_mask", grid, "f32", optional=True),
        )
        count = m.derived_axis("templates", slots, plus=-1, most=MAX_TEMPLATES)
        return cls(count, features, m.input("template_weight", [slots], "f32", optional=True))


class TemplateFeatures(Block):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(config.pair_width)
        self.pair = linear(config.pair_width, config.template_width)
        self.template = linear(GEOMETRY_WIDTH + 2 * TOKEN_TYPES, config.template_width)

    def forward(
        self,
        pair: Tensor,
        kind: Tensor,
        group: Tensor,
        anchor: Tensor,
        anchor_mask: Tensor,
        centre: Tensor,
        origin: Tensor,
        axes: Tensor,
        frame_mask: Tensor,
    ) -> Tensor:
        """[N, N, Cz], and one template, whose frames have their axes in columns -> [N, N, Ct]."""
        apart = anchor[:, None] - anchor[None, :]
        step = (FARTHEST - NEAREST) / (DISTANCE_BINS - 2)
        edges = pair.new_tensor([(NEAREST + i * step) ** 2 for i in range(DISTANCE_BINS - 1)])
        bins = (dot(apart, apart) > edges).float().sum(-1).int()
        local = ((centre[:, None] - origin[None, :])[..., None] * axes).sum(-2)
        geometry = [
            one_hot(bins, DISTANCE_BINS),
            outer(anchor_mask)[..., None],
            # Upstream normalises each component by itself, which leaves only its sign.
            (local > 0).float() - (local < 0).float(),
            outer(frame_mask)[..., None],
        ]
        weights = self.template.weight.T
        return (
            self.pair(self.norm(pair))
            + (torch.cat(geometry, -1) * same(group)[..., None]) @ weights[:GEOMETRY_WIDTH]
            + take(weights, kind + GEOMETRY_WIDTH)[:, None]
            + take(weights, kind + GEOMETRY_WIDTH + TOKEN_TYPES)[None, :]
        )


class AddTemplate(Update):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(config.template_width)

    def forward(self, mean: Tensor, before: Tensor, after: Tensor, weight: Tensor) -> Tensor:
        """Three [N, N, Ct], [] -> [N, N, Ct]. Upstream adds the stack's input to its result."""
        return mean + self.norm(before + after) * weight


class TemplateUpdate(Update):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.project = linear(config.template_width, config.pair_width)

    def forward(self, pair: Tensor, mean: Tensor) -> Tensor:
        return pair + self.project(mean.relu())


class TemplateModule(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.width = config.template_width
        self.features = TemplateFeatures(config)
        self.blocks = nn.ModuleList(
            pair_block(self.width, config.template_heads, config.template_head_width)
            for _ in range(config.template_blocks)
        )
        self.add = AddTemplate(config)
        self.update = TemplateUpdate(config)

    def forward(self, m: Machine, job: Job, templates: Templates, pair: Value) -> Value:
        def embed(index: Extent, mean: Value) -> list[Value]:
            features = [m.select(feature, index + 1) for feature in templates.features]
            weight = m.select(templates.weight, index + 1)
            # The stack works in place, so it gets a second copy.
            before, after = (m.run(self.features, pair, *features) for _ in range(2))
            for block in self.blocks:
                after = block(m, after, job.token_mask)
            return [m.run(self.add, mean, before, after, weight)]

        empty = m.zeros([job.tokens, job.tokens, self.width], "f32")
        (mean,) = m.loop(templates.count, embed, empty)
        return m.run(self.update, pair, mean)
