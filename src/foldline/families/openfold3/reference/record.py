"""Record upstream OpenFold3 on one case, in true fp32, with each stage's own bf16 error."""

import json
import logging
from typing import Any

import numpy as np
import torch
from openfold3.core.metrics.aggregate_confidence_ranking import get_confidence_scores

from foldline.families.openfold3.reference import featurise, geometry, upstream
from foldline.families.openfold3.reference.stages import Stages, Taps, Tensors, forced_bf16
from foldline.qualify.metrics import relative_l2
from foldline.qualify.recording import Recording

log = logging.getLogger("reference")

# Rows of triangle attention at a time. It bounds memory, so that cases can share a GPU.
_CHUNK_ROWS = 256
_DENOISER_CHECKS = 5


def _arrays(tensors: Tensors) -> dict[str, np.ndarray]:
    return {
        name: (value.float() if value.is_floating_point() else value.int()).cpu().numpy()
        for name, value in tensors.items()
    }


def _scores(stages: Stages, atom_array: Any, output: Tensors) -> Tensors:
    """Upstream's scores, in the names and shapes of our outputs and host measures."""
    batch = {name: value[:, None] for name, value in stages.batch.items()}
    batch["atom_array"] = [atom_array.copy()]  # type: ignore[assignment]
    scores = get_confidence_scores(batch, output, stages.model.config)
    plain = ("plddt", "pae", "pde", "gpde", "ptm", "iptm", "disorder", "has_clash")
    results = {name: scores[name][0] for name in plain}
    results["ranking_score"] = scores["sample_ranking_score"][0]
    results["chain_ptm"] = torch.stack([ptm[0] for ptm in scores["chain_ptm"].values()], dim=-1)
    samples, chains = results["chain_ptm"].shape
    for name in ("chain_pair_iptm", "bespoke_iptm"):
        results[name] = torch.zeros(samples, chains, chains)
        for key, value in scores[name].items():
            first, second = (int(asym_id) - 1 for asym_id in key.strip("()").split(","))
            results[name][:, first, second] = results[name][:, second, first] = value[0].cpu()
    return results


def _in_bf16(stages: Stages, exact: Tensors, passes: int, steps: list[int]) -> Tensors:
    """Each tap's value when its stage starts from the fp32 run's inputs."""
    coordinates = exact["sampler.coordinates"]
    each = Taps(exact)
    whole = Taps({name: value for name, value in exact.items() if name.startswith("embedder.")})
    with forced_bf16(stages.model, coordinates.device):
        stages.trunk(each, passes=1)
        stages.trunk(whole, passes)
        for step in steps:
            stages.denoiser(each, step)
        stages.confidence(each, coordinates, torch.bfloat16)
    return each.seen | {name: whole.seen[name] for name in ("trunk.single", "trunk.pair")}


@torch.no_grad()
def main() -> None:
    args = upstream.arguments(__doc__).parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s", force=True)
    log.setLevel(logging.INFO)
    (path,) = args.case
    case = json.loads(path.read_text(encoding="utf-8"))
    options = case["options"]

    log.info("featurising")
    features, given = featurise.featurise(case, path.parent)
    compact = geometry.compact_coordinates(features, options["samples"])
    prepared = featurise.as_prepared(features, compact[0])
    if case.get("templates"):
        given |= geometry.add_templates(features, case["templates"])
    if case.get("bonds"):
        given |= geometry.add_bonds(features, case["bonds"])

    log.info("loading %s", args.checkpoint)
    torch.set_float32_matmul_precision("highest")
    tree = upstream.settings(args.config, options)
    tree.settings.memory.eval.use_triton_triangle_kernels = False
    tree.settings.memory.eval.chunk_size = _CHUNK_ROWS
    model = upstream.load(tree, args.checkpoint, args.device)
    stages = Stages(model, featurise.batched(features, args.device))

    log.info("running in fp32")
    torch.manual_seed(case["seed"])
    taps = Taps()
    sampled, draws = stages.predict(taps)
    compact = compact.to(args.device)
    output = stages.confidence(taps, compact, torch.float32)
    scores = _scores(stages, features["atom_array"], output)
    steps = sorted({round(t) for t in np.linspace(0, options["steps"] - 1, _DENOISER_CHECKS)})
    exact = {
        name: value
        for name, value in taps.seen.items()
        if not name.startswith("denoiser.") or int(name.partition("/")[2]) in steps
    }
    exact |= {"features.conformers": features["ref_pos"], "sampler.coordinates": compact}

    log.info("running in bf16")
    rounded = _arrays(_in_bf16(stages, exact, options["recycles"] + 1, steps))
    expected = _arrays(exact)
    Recording.write(
        args.out,
        options=options,
        drift={name: relative_l2(value, expected[name]) for name, value in rounded.items()},
        device=upstream.device_name(args.device),
        features=_arrays(prepared),
        given=_arrays(given | draws),
        taps=expected,
        outputs=_arrays(scores),
        trajectory=_arrays({"coordinates": sampled}),
    )
    log.info("done")


if __name__ == "__main__":
    main()
