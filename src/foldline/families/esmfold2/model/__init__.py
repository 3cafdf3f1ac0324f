"""ESMFold2's inference graph.

Shapes use N tokens in K chains, L positions of the language model, A atoms in W windows, M MSA
rows, S samples and T steps, all after padding.
"""

from collections.abc import Callable

from torch import nn

from foldline.families.esmfold2.config import Config
from foldline.families.esmfold2.model.confidence import Confidence
from foldline.families.esmfold2.model.embedder import Embedder
from foldline.families.esmfold2.model.job import Job
from foldline.families.esmfold2.model.language import LanguageBlock, LanguageModel
from foldline.families.esmfold2.model.sampler import Sampler
from foldline.families.esmfold2.model.trunk import Trunk
from foldline.program.machine import Machine


class Model(nn.Module):
    def __init__(self, config: Config, read_block: Callable[[int], LanguageBlock]) -> None:
        """ESMC is too large to hold, so `read_block(index)` gives each block when it is needed."""
        super().__init__()
        self.config = config
        self.language = LanguageModel(config, read_block)
        self.embedder = Embedder(config)
        self.trunk = Trunk(config)
        self.sampler = Sampler(config)
        self.confidence = Confidence(config)

    def forward(self, m: Machine) -> None:
        m.stage("language")
        job = Job(m, self.config)
        language = self.language(m, job)
        m.stage("embedder")
        inputs, first_pair, relative, placement = self.embedder(m, job)
        m.stage("trunk")
        pair = self.trunk(m, job, inputs, first_pair, language)
        m.stage("sampler")
        coordinates = self.sampler(m, job, inputs, pair, relative)
        m.stage("confidence")
        self.confidence(m, job, inputs, pair, placement, coordinates)
