"""OpenFold3's inference graph.

Shapes use N tokens, A atoms in W windows, M MSA rows, S samples and T steps, all after padding.
"""

from torch import nn

from foldline.families.openfold3.config import Config
from foldline.families.openfold3.model.confidence import Confidence
from foldline.families.openfold3.model.embedder import Embedder
from foldline.families.openfold3.model.job import Job
from foldline.families.openfold3.model.sampler import Sampler
from foldline.families.openfold3.model.trunk import Trunk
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
        atoms, single_input, single, pair = self.embedder(m, job)
        m.stage("trunk")
        single, pair = self.trunk(m, job, single_input, single, pair)
        m.stage("sampler")
        coordinates = self.sampler(m, job, atoms, single_input, single, pair)
        m.stage("confidence")
        self.confidence(m, job, single_input, single, pair, coordinates)
