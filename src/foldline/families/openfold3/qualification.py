"""Which replays put each of OpenFold3's stages on the reference's inputs."""

from foldline.qualify.recording import Recording
from foldline.qualify.replay import Check, Replay

_SCORE_ARRAYS = ("plddt", "pae", "pde", "gpde")


def replays(recording: Recording, precision: str) -> list[Replay]:
    def taps(*stages: str) -> list[str]:
        return [tap for stage in stages for tap in recording.taps if tap.startswith(stage)]

    def stage_checks(*stages: str) -> list[Check]:
        return [Check(tap.partition(".")[0], tap, "stage", recording.taps) for tap in taps(*stages)]

    first_pass = ("embedder", "templates", "msa", "pairformer")
    conformers = Check("features", "features.conformers", "float_feature", recording.taps)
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
            taps("features", *first_pass),
            [conformers, *stage_checks(*first_pass)],
        ),
        Replay(
            "stages",
            recording,
            taps("features", "embedder", "trunk", "denoiser", "sampler", "confidence"),
            [*stage_checks("trunk", "denoiser.denoised", "confidence"), *scores],
        ),
    ]
    if precision == "fp32":
        end = Check("trajectory", "coordinates", "trajectory", recording.trajectory)
        runs.append(Replay("trajectory", recording, [], [end]))
    return runs
