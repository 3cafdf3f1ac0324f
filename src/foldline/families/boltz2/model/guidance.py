"""Guidance: gradient descent that draws each denoised structure towards forced restraints.

Its loops run no times in a job without them. As with templates, slot 0 of each input is blank.
"""

import dataclasses
import math

import torch
from torch import Tensor

from foldline.families.boltz2.config import ATOM_SLOTS, MAX_FORCED_CONTACTS
from foldline.families.boltz2.model.job import Job
from foldline.families.boltz2.model.parts import Add
from foldline.layers.alignment import align
from foldline.layers.block import MASKED, Update, one_hot, take
from foldline.layers.geometry import dot
from foldline.program.machine import Axis, Extent, Machine, Value

ROUNDS = 5
"""Of upstream's 20 iterations, every fourth has contacts and every second has templates."""
TEMPLATE_RATE = 0.1
SHARPEST = 8.0
UNDERFLOW = 150 * math.log(2)
"""Upstream's unshifted softmax gives no gradient once every exp(-x) is zero in fp32."""


def strengths(step: Tensor) -> Tensor:
    """Step numbers [T] -> [T, 3]: the contacts' rate and sharpness, and the template's rate."""
    steps = step.max() + 1
    left = steps - step
    contact_rate = 0.5 * (4 * left > steps).float() + 0.5 * (4 * left > 3 * steps).float()
    sharpness = SHARPEST * (1 - ((-2 * left / steps).exp() - 1) / (math.exp(-2) - 1))
    guided = (left > 1).float()
    return torch.stack([contact_rate * guided, sharpness, TEMPLATE_RATE * guided], -1)


def _lengths(vectors: Tensor) -> Tensor:
    return dot(vectors, vectors).clamp(min=1e-12).sqrt()


class ContactPull(Update):
    """A soft minimum over the atom pairs of two ranges, of how far they exceed a distance."""

    exact = True

    def forward(
        self, update: Tensor, x: Tensor, ranges: Tensor, limit: Tensor, strength: Tensor
    ) -> Tensor:
        """Two [S, A, 3], two begins and ends [4], [], [3]. The second range is one token's."""
        atom = torch.arange(x.shape[1], device=x.device).int()
        first = ((atom >= ranges[0]) & (atom < ranges[1])).float()
        second = one_hot(atom - ranges[2], ATOM_SLOTS) * (atom < ranges[3])[:, None]
        present = (first[:, None] * second.sum(0))[..., None]
        apart = x[:, :, None] - (second.T @ x)[:, None]
        distance = _lengths(apart)
        energy, sharpness = (distance - limit).relu(), strength[1]
        logits = torch.where(present > 0.5, -sharpness * energy, MASKED)
        top = logits.amax((1, 2), keepdim=True)
        share = (logits - top).exp()
        share = share / share.sum((1, 2), keepdim=True) * (top > -UNDERFLOW)
        mean = (share * energy).sum((1, 2), keepdim=True)
        # Upstream's factor. The soft minimum's true derivative has a minus for this plus.
        slope = (distance > limit) * share * (1 + sharpness * (energy - mean))
        pull = slope * apart / distance
        return update - strength[0] * (pull.sum(2) - second @ pull.sum(1))


class TemplatePull(Update):
    """Moves each residue whose anchor lies too far from the superposed template's."""

    exact = True
    # Two anchors would leave the superposition free to turn about their line.
    probe_indices = 16

    def forward(
        self,
        update: Tensor,
        x: Tensor,
        anchor_atom: Tensor,
        atom_token: Tensor,
        template: Tensor,
        mask: Tensor,
        limit: Tensor,
        strength: Tensor,
    ) -> Tensor:
        """Two [S, A, 3], [N], [A], [N, 3], [N], [], [3] -> [S, A, 3]."""
        anchors = take(x, anchor_atom, 1)
        away = anchors - align(template.expand_as(anchors), anchors, mask)
        distance = _lengths(away)
        pull = away / distance * (distance > limit) * mask[:, None]
        return update - strength[2] * take(pull, atom_token, 1)


@dataclasses.dataclass(frozen=True)
class _Restraints:
    count: Axis
    inputs: tuple[Value, ...]

    def pull(
        self, m: Machine, block: Update, update: Value, strength: Value, *shared: Value
    ) -> Value:
        def add(index: Extent, total: Value) -> list[Value]:
            own = [m.select(value, index + 1) for value in self.inputs]
            return [m.run(block, total, *shared, *own, strength)]

        return m.loop(self.count, add, update)[0]


class Guidance:
    def __init__(self, m: Machine, job: Job) -> None:
        self.job = job
        slots = m.job_axis(
            "contact_slots", of="forced_contact_atoms", limit=MAX_FORCED_CONTACTS + 1, default=1
        )
        self.contacts = _Restraints(
            m.derived_axis("forced_contacts", slots, plus=-1, most=MAX_FORCED_CONTACTS),
            (
                m.input("forced_contact_atoms", [slots, 4], "i32", optional=True),
                m.input("forced_contact_distance", [slots], "f32", optional=True),
            ),
        )
        # One at most: given more, upstream pulls towards the first by the others' distances.
        slots = m.job_axis("forced_slots", of="forced_template_anchor", limit=2, default=1)
        self.template = _Restraints(
            m.derived_axis("forced_templates", slots, plus=-1, most=1),
            (
                m.input("forced_template_anchor", [slots, job.tokens, 3], "f32", optional=True),
                m.input("forced_template_mask", [slots, job.tokens], "f32", optional=True),
                m.input("forced_template_distance", [slots], "f32", optional=True),
            ),
        )
        terms = {self.contacts.count: ROUNDS, self.template.count: ROUNDS}
        self.rounds = m.derived_axis("guided_rounds", m.linear_axis("forced", terms), most=ROUNDS)

    def __call__(self, m: Machine, denoised: Value, table: Value, step: Extent) -> Value:
        """[S, A, 3], which the caller gives up, and `strengths` [T, 3] -> [S, A, 3]."""
        job = self.job

        def descend(_index: Extent, x: Value) -> list[Value]:
            strength = m.select(table, step)
            for with_contacts in (True, False):
                update = m.zeros(job.coordinate_shape, "f32")
                if with_contacts:
                    update = self.contacts.pull(m, ContactPull(), update, strength, x)
                owners = (job.anchor_atom, job.atom_token)
                update = self.template.pull(m, TemplatePull(), update, strength, x, *owners)
                x = m.run(Add(), x, update)
            return [x]

        return m.loop(self.rounds, descend, denoised)[0]
