"""How a family says what to replay, and what to compare."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np

from foldline.qualify.recording import Recording

# The kinds of comparison, with the metric of each. config/tolerances.yaml bounds them.
GATES = {
    "integer_feature": "mismatches",
    "float_feature": "max_abs",
    "stage": "relative_l2",
    "score_array": "relative_l2",
    "score": "max_abs",
    "trajectory": "rmsd",
}


@dataclasses.dataclass(frozen=True)
class Check:
    """Our `tensor` against the one of that name in `expected`."""

    stage: str
    tensor: str
    gate: str
    expected: Mapping[str, np.ndarray]

    @property
    def metric(self) -> str:
        return GATES[self.gate]


@dataclasses.dataclass(frozen=True)
class Replay:
    """One run of a case with the reference's draws, restarted from its values at `taps`."""

    name: str
    recording: Recording
    taps: Sequence[str]
    checks: Sequence[Check]

    def tensors(self) -> dict[str, np.ndarray]:
        return dict(self.recording.given) | {tap: self.recording.taps[tap] for tap in self.taps}
