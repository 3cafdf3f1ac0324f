"""The diffusion sampler: a stochastic Euler method that skips the top of its schedule."""

import math

import torch
from torch import Tensor, nn

from foldline.families.esmfold2.config import HIGHEST_SIGMA, Config
from foldline.families.esmfold2.model.denoiser import Denoiser
from foldline.families.esmfold2.model.job import Job
from foldline.layers.alignment import align
from foldline.layers.block import Block, Update
from foldline.layers.geometry import rotate
from foldline.program.machine import Axis, Extent, Machine, Value

MAX_STEPS = 1000
_DENOMINATOR = 10**9


class Schedule(Block):
    """Levels above `HIGHEST_SIGMA` are dropped. That one comes first instead, and zero last."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.sigma_data, self.exponent = config.sigma_data, config.exponent
        self.first = config.first_level ** (1 / self.exponent)
        self.last = config.last_level ** (1 / self.exponent)
        self.churn, self.churn_above = config.churn, config.churn_above
        self.noise_scale, self.step_scale = config.noise_scale, config.step_scale

    def calls(self, m: Machine, steps: Axis) -> Axis:
        """How often the denoiser runs: 2 + floor(kept (steps - 1)), in whole numbers."""
        highest = (HIGHEST_SIGMA / self.sigma_data) ** (1 / self.exponent)
        kept = round(_DENOMINATOR * min((highest - self.last) / (self.first - self.last), 1))
        plus = _DENOMINATOR + 1 - kept
        return m.linear_axis("calls", {steps: kept}, plus=plus, over=_DENOMINATOR)

    def forward(self, initial_noise: Tensor, steps: Tensor, calls: Tensor) -> tuple[Tensor, ...]:
        """-> the first coordinates, and each call's sigma, noise scale and stride [T].

        Only the lengths of `steps` and `calls` are read.
        """
        step, call = (torch.arange(x.shape[0], device=x.device).float() for x in (steps, calls))
        intervals, remaining = step.max(), call.max() - call

        def level_at(from_end: Tensor) -> Tensor:
            share = ((intervals - from_end) / intervals).clamp(0, 1)
            return (
                self.sigma_data * (self.first + share * (self.last - self.first)) ** self.exponent
            )

        level = torch.where(call < 0.5, HIGHEST_SIGMA, level_at(remaining))
        following = torch.where(remaining < 0.5, 0.0, level_at(remaining - 1))
        churned = following > self.churn_above
        sigma = level * torch.where(churned, 1 + self.churn, 1.0)
        # The closed form of sqrt(sigma² - level²), which rounding can't take below zero.
        added = self.noise_scale * math.sqrt((1 + self.churn) ** 2 - 1)
        noise = level * torch.where(churned, added, 0.0)
        stride = self.step_scale * (following - sigma) / sigma
        return initial_noise * HIGHEST_SIGMA, sigma, noise, stride


class Perturb(Update):
    def forward(
        self, x: Tensor, mask: Tensor, rotation: Tensor, shift: Tensor, noise: Tensor, scale: Tensor
    ) -> Tensor:
        """[S, A, 3], [A], [S, 4], [S, 3], [S, A, 3], [] -> [S, A, 3]."""
        centre = (x * mask[:, None]).sum(1, keepdim=True) / mask.sum()
        posed = rotate(x - centre, rotation[:, None]) + shift[:, None]
        return (posed + scale * noise) * mask[:, None]


class AlignedStep(Update):
    exact = True

    def forward(self, noisy: Tensor, denoised: Tensor, mask: Tensor, stride: Tensor) -> Tensor:
        """Two [S, A, 3], [A], [] -> [S, A, 3]."""
        noisy = align(noisy, denoised, mask)
        return noisy + stride * (noisy - denoised)


class Sampler(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.schedule = Schedule(config)
        self.denoiser = Denoiser(config)

    def forward(self, m: Machine, job: Job, *conditions: Value) -> Value:
        """The token inputs, the trunk's pair and the relative positions -> [S, A, 3]."""
        denoise, shape = self.denoiser(m, job, *conditions), job.coordinate_shape
        steps = m.option_axis("steps", default=200, least=2, limit=MAX_STEPS)
        calls = self.schedule.calls(m, steps)
        rotations = m.normal("step_rotation", [calls, job.samples, 4], stream_axes=2)
        shifts = m.normal("step_shift", [calls, job.samples, 3], stream_axes=2)
        noises = m.normal("step_noise", [calls, *shape], stream_axes=2)
        initial = m.normal("initial_noise", shape, stream_axes=1)
        blanks = m.zeros([steps], "f32"), m.zeros([calls], "f32")
        start, sigmas, scales, strides = m.run(self.schedule, initial, *blanks)
        tables = (sigmas, m.run(self.denoiser.time, sigmas), strides, rotations, shifts, noises)

        def step(index: Extent, x: Value) -> list[Value]:
            sigma, time, stride, *draws = [m.select(table, index) for table in (*tables, scales)]
            noisy = m.tap("denoiser.noisy", m.run(Perturb(), x, job.atom_mask, *draws), shape)
            denoised = m.tap("denoiser.denoised", denoise(noisy, sigma, time), shape)
            return [m.run(AlignedStep(), noisy, denoised, job.atom_mask, stride)]

        (x,) = m.loop(calls, step, start)
        x = m.tap("sampler.coordinates", x, shape)
        m.output("coordinates", x, shape)
        return x
