"""Which replays put each of Boltz-2's stages on the reference's inputs."""

from foldline.qualify.recording import Recording
from foldline.qualify.replay import Check, Replay

# Not fractions, so judged relative to their size.
_SCORE_ARRAYS = ("plddt", "pae", "pde", "complex_")


def replays(recording: Recording, precision: str) -> list[Replay]:
    def taps(*stages: str) -> list[str]:
        return [tap for stage in stages for tap in recording.taps if tap.startswith(stage)]

    def stage_checks(*stages: str) -> list[Check]:
        return [Check(tap.partition(".")[0], tap, "stage", recording.taps) for tap in taps(*stages)]

    first_pass = ("embedder", "templates", "msa", "pairformer")
    later = ("trunk", "denoiser", "guidance", "sampler", "confidence")
    conformers = Check("features", "features.conformers", "float_feature", recording.taps)
    gates = {
        name: "score_array" if name.startswith(_SCORE_ARRAYS) else "score"
        for name in recording.outputs
    }
    scores = [Check("scores", name, gate, recording.outputs) for name, gate in gates.items()]
    # Like the scores, guidance is fp32 arithmetic on the reference's values in either precision.
    guidance = [Check("guidance", tap, "score_array", recording.taps) for tap in taps("guidance")]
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
            taps("features", "embedder.single_input", *later),
            [*stage_checks("trunk", "denoiser.denoised", "confidence"), *guidance, *scores],
        ),
    ]
    if precision == "fp32":
        end = Check("trajectory", "coordinates", "trajectory", recording.trajectory)
        runs.append(Replay("trajectory", recording, [], [end]))
    return runs
