"""Which replays put each of ESMFold2's stages on the reference's inputs."""

from foldline.qualify.recording import Recording
from foldline.qualify.replay import Check, Replay

_SCORE_ARRAYS = ("plddt", "interface_plddt", "pae", "pde")
_FEATURES = {
    "features.language_tokens": "integer_feature",
    "features.msa_statistics": "float_feature",
}


def replays(recording: Recording, precision: str) -> list[Replay]:
    def taps(*stages: str) -> list[str]:
        return [tap for stage in stages for tap in recording.taps if tap.startswith(stage)]

    def stage_checks(*stages: str) -> list[Check]:
        return [Check(tap.partition(".")[0], tap, "stage", recording.taps) for tap in taps(*stages)]

    inputs, first_pass = ("language", "embedder"), ("adapter", "msa", "recurrence")
    features = [Check("features", tap, gate, recording.taps) for tap, gate in _FEATURES.items()]
    scores = [
        Check(
            "scores", name, "score_array" if name in _SCORE_ARRAYS else "score", recording.outputs
        )
        for name in recording.outputs
    ]
    # Restarting within the trunk would hide how errors add up over its passes, so that takes a
    # run of its own.
    runs = [
        Replay(
            "first_pass",
            recording,
            taps("features", *inputs, *first_pass),
            [*features, *stage_checks(*inputs, *first_pass)],
        ),
        Replay(
            "stages",
            recording,
            taps(*inputs, "trunk", "denoiser", "sampler", "confidence"),
            [*stage_checks("trunk", "denoiser.denoised", "confidence"), *scores],
        ),
    ]
    if precision == "fp32":
        end = Check("trajectory", "coordinates", "trajectory", recording.trajectory)
        runs.append(Replay("trajectory", recording, [], [end]))
    return runs
