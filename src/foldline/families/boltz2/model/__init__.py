"""Boltz-2's inference graph.

Shapes use N tokens, A atoms in W windows, M MSA rows, S samples and T steps, all after padding.
"""

from torch import nn

from foldline.families.boltz2.config import Config
from foldline.families.boltz2.model.atoms import Atoms
from foldline.families.boltz2.model.confidence import Confidence
from foldline.families.boltz2.model.embedder import Embedder
from foldline.families.boltz2.model.job import Job
from foldline.families.boltz2.model.sampler import Sampler
from foldline.families.boltz2.model.trunk import Trunk
from foldline.program.machine import Machine


class Model(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.embedder = Embedder(config)
        self.trunk = Trunk(config)
        self.sampler = Sampler(config)
        self.confidence = Confidence(config)

    def forward(self, m: Machine) -> None:
        m.stage("embedder")
        job = Job(m, self.config)
        atoms = Atoms.load(m, job)
        inputs = self.embedder(m, job, atoms)
        m.stage("trunk")
        single, pair = self.trunk(m, job, inputs)
        m.stage("sampler")
        # Computed again, since keeping it through the trunk would cost a pair's memory.
        positions = m.run(self.trunk.positions, *job.positions)
        coordinates = self.sampler(m, job, atoms, inputs, single, pair, positions)
        m.stage("confidence")
        self.confidence(m, job, inputs, single, pair, coordinates)
