"""The diffusion sampler: a stochastic Euler method that re-poses the structure on each step."""

import math

import torch
from torch import Tensor, nn

from foldline.families.boltz2.config import SIGMA_DATA, Config
from foldline.families.boltz2.model.atoms import Atoms
from foldline.families.boltz2.model.denoiser import Denoiser
from foldline.families.boltz2.model.guidance import Guidance, strengths
from foldline.families.boltz2.model.job import Job
from foldline.layers.alignment import align
from foldline.layers.block import Block, Update
from foldline.layers.geometry import rotate
from foldline.program.machine import Extent, Machine, Value

FIRST_LEVEL = 160.0
LAST_LEVEL = 0.0001
EXPONENT = 7
CHURN = 0.8
CHURN_ABOVE = 1.0
NOISE_SCALE = 1.003
STEP_SCALE = 1.5


class Schedule(Block):
    def forward(self, initial_noise: Tensor, shifts: Tensor) -> tuple[Tensor, ...]:
        """-> the first coordinates, and each step's sigma, noise scale, stride [T] and guidance.

        Only the length of `shifts` [T, S, 3] is read. The last step goes to zero.
        """
        step = torch.arange(shifts.shape[0], device=shifts.device).float()
        final = step.max()
        first, last = FIRST_LEVEL ** (1 / EXPONENT), LAST_LEVEL ** (1 / EXPONENT)
        level, following = (
            SIGMA_DATA * (first + at / final * (last - first)) ** EXPONENT
            for at in (step, torch.minimum(step + 1, final))
        )
        following = torch.where(step < final, following, 0.0)
        churned = following > CHURN_ABOVE
        sigma = level * torch.where(churned, 1 + CHURN, 1.0)
        # The closed form of sqrt(sigma² - level²), which rounding can't take below zero.
        noise = level * torch.where(churned, NOISE_SCALE * math.sqrt((1 + CHURN) ** 2 - 1), 0.0)
        stride = STEP_SCALE * (following - sigma) / sigma
        return initial_noise * (SIGMA_DATA * FIRST_LEVEL), sigma, noise, stride, strengths(step)


class Perturb(Update):
    def forward(
        self, x: Tensor, rotation: Tensor, shift: Tensor, noise: Tensor, scale: Tensor
    ) -> Tensor:
        """[S, A, 3], [S, 4], [S, 3], [S, A, 3], [] -> [S, A, 3]. The centre includes padding."""
        posed = rotate(x - x.mean(1, keepdim=True), rotation[:, None]) + shift[:, None]
        return posed + scale * noise


class AlignedStep(Update):
    exact = True

    def forward(self, noisy: Tensor, denoised: Tensor, mask: Tensor, stride: Tensor) -> Tensor:
        """[S, A, 3], [S, A, 3], [A], [] -> [S, A, 3]."""
        aligned = align(noisy, denoised, mask)
        return aligned + stride * (aligned - denoised)


class Sampler(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.denoiser = Denoiser(config)

    def forward(self, m: Machine, job: Job, atoms: Atoms, *trunk: Value) -> Value:
        """The token inputs, the trunk's two states and its relative positions -> [S, A, 3]."""
        denoise = self.denoiser(m, job, atoms, *trunk)
        # Upstream's schedule divides by one less than the number of steps.
        steps = m.option_axis("steps", default=200, least=2, limit=1000)
        shape, diffused = job.coordinate_shape, job.diffused_shape
        rotations = m.normal("step_rotation", [steps, job.samples, 4], stream_axes=2)
        shifts = m.normal("step_shift", [steps, job.samples, 3], stream_axes=2)
        noises = m.normal("step_noise", [steps, *diffused], stream_axes=2)
        initial = m.normal("initial_noise", diffused, stream_axes=1)
        start, sigmas, scales, strides, pulls = m.run(Schedule(), initial, shifts)
        tables = (sigmas, m.run(self.denoiser.time, sigmas), strides, rotations, shifts, noises)
        guide = Guidance(m, job)

        def step(index: Extent, x: Value) -> list[Value]:
            sigma, time, stride, *draws = [m.select(table, index) for table in (*tables, scales)]
            noisy = m.tap("denoiser.noisy", m.run(Perturb(), x, *draws), diffused)
            denoised = m.tap("denoiser.denoised", denoise(noisy, sigma, time), shape)
            guided = m.tap("guidance.coordinates", guide(m, denoised, pulls, index), shape)
            return [m.run(AlignedStep(), noisy, guided, job.atom_mask, stride)]

        (x,) = m.loop(steps, step, start)
        x = m.tap("sampler.coordinates", x, shape)
        m.output("coordinates", x, shape)
        return x
