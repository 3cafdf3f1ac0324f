"""Record upstream Boltz-2 on one case, in true fp32, with each stage's own bf16 error."""

import json
import logging
from typing import Any

import numpy as np
import torch

from foldline.families.boltz2.reference import featurise, geometry, upstream
from foldline.families.boltz2.reference.featurise import Tensors
from foldline.families.boltz2.reference.stages import Stages, Taps, forced_bf16
from foldline.qualify.metrics import relative_l2
from foldline.qualify.recording import Recording

log = logging.getLogger("reference")

_DENOISER_CHECKS = 5


def _arrays(tensors: Tensors) -> dict[str, np.ndarray]:
    return {
        name: (value.float() if value.is_floating_point() else value.int()).cpu().numpy()
        for name, value in tensors.items()
    }


def _scores(prediction: dict[str, Any], atom_token: torch.Tensor) -> Tensors:
    """Upstream's scores, in the names, shapes and units of our outputs."""
    plain = ("pae", "pde", "ptm", "iptm", "complex_pde", "complex_ipde", "confidence_score")
    rows = [torch.stack(list(row.values()), -1) for row in prediction["pair_chains_iptm"].values()]
    pairs = torch.stack(rows, 1)
    return {
        **{name: prediction[name] for name in plain},
        **{name: 100 * prediction[name] for name in ("complex_plddt", "complex_iplddt")},
        "plddt": 100 * prediction["plddt"].cpu()[:, atom_token],
        "chain_ptm": pairs.diagonal(dim1=1, dim2=2),
        "chain_pair_iptm": pairs,
        "ranking_score": prediction["confidence_score"],
    }


def _in_bf16(stages: Stages, exact: Tensors, compact: torch.Tensor, steps: list[int]) -> Tensors:
    """Each tap's value when its stage starts from the fp32 run's inputs."""
    each = Taps(exact)
    whole = Taps({"embedder.single_input": exact["embedder.single_input"]})
    with forced_bf16(compact.device):
        stages.trunk(each, recycles=0)
        stages.trunk(whole, stages.options["recycles"])
        stages.denoiser(each, steps)
        stages.confidence(each, compact)
    return each.seen | {name: whole.seen[name] for name in ("trunk.single", "trunk.pair")}


@torch.no_grad()
def main() -> None:
    args = upstream.arguments(__doc__).parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s", force=True)
    log.setLevel(logging.INFO)
    (path,) = args.case
    case = json.loads(path.read_text(encoding="utf-8"))
    options, extras = case["options"], case.get("extras") or {}

    log.info("featurising")
    features, given = featurise.featurise(case, path.parent)
    given |= featurise.conditioning(features, extras)
    prepared = featurise.as_prepared(features)
    compact = geometry.compact_coordinates(features, options["samples"]).to(args.device)

    log.info("loading %s", args.checkpoint)
    model = upstream.load(args.checkpoint, args.config, args.device)
    stages = Stages(model, featurise.batched(features, args.device), options)

    log.info("running in fp32")
    torch.manual_seed(case["seed"])
    taps = Taps()
    sampled, draws = stages.predict(taps)
    scores = _scores(stages.confidence(taps, compact), prepared["atom_token"])
    steps = sorted({round(t) for t in np.linspace(0, options["steps"] - 1, _DENOISER_CHECKS)})
    guided = any(name.startswith("forced_") for name in given)
    checked = {"denoiser": steps, "guidance": steps if guided else []}
    exact = {
        name: value
        for name, value in taps.seen.items()
        if (stage := name.partition(".")[0]) not in checked
        or int(name.partition("/")[2]) in checked[stage]
    }
    exact["features.conformers"] = features["ref_pos"][: stages.atoms]
    exact["sampler.coordinates"] = compact[:, : stages.atoms]
    if "templates" not in extras:
        # The module then adds zero, so there is nothing to compare.
        del exact["templates.pair/0"]

    log.info("running in bf16")
    rounded = _arrays(_in_bf16(stages, exact, compact, steps))
    expected = _arrays(exact)
    Recording.write(
        args.out,
        options=options,
        drift={
            name: relative_l2(rounded[name], expected[name]) for name in rounded if name in exact
        },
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
