"""Record upstream ESMFold2 on one case, in true fp32, with each stage's own bf16 error."""

import logging
import math

import numpy as np
import torch

from foldline.families.esmfold2.reference import upstream
from foldline.families.esmfold2.reference.precision import computing_in
from foldline.families.esmfold2.reference.stages import Stages, Taps
from foldline.families.esmfold2.reference.upstream import Tensors
from foldline.qualify.metrics import relative_l2
from foldline.qualify.recording import Recording

log = logging.getLogger("reference")

_DENOISER_CHECKS = 5
# On this grid squared distances are exact in fp32, so rounding cannot move a pair across a bin.
_GRID = 1 / 64


def _arrays(tensors: Tensors) -> dict[str, np.ndarray]:
    return {
        name: (value.float() if value.is_floating_point() else value.int()).cpu().numpy()
        for name, value in tensors.items()
    }


def _as_prepared(batch: Tensors) -> Tensors:
    """Upstream's features under the names of a prepared job's tensors."""
    theirs = {name: value[0] for name, value in batch.items()}
    real = theirs["atom_attention_mask"]
    atom_count = theirs["atom_to_token"][real].bincount()
    of_tokens = {
        "token_type": "res_type",
        "token_index": "token_index",
        "chain_index": "asym_id",
        "entity_index": "entity_id",
        "copy_index": "sym_id",
        "anchor_atom": "distogram_atom_idx",
        "msa": "msa",
    }
    of_atoms = {
        "atom_token": "atom_to_token",
        "atom_residue": "ref_space_uid",
        "atom_element": "ref_element",
        "atom_name": "ref_atom_name_chars",
        "atom_position": "ref_pos",
    }
    return {
        **{ours: theirs[name] for ours, name in of_tokens.items()},
        **{ours: theirs[name][real] for ours, name in of_atoms.items()},
        "chain_tokens": theirs["asym_id"].bincount(),
        "residue_index": theirs["residue_index"] + 1,
        "token_mask": theirs["token_attention_mask"].float(),
        "atom_count": atom_count,
        "first_atom": atom_count.cumsum(0) - atom_count,
        "atom_charge": theirs["ref_charge"][real].float(),
        "msa_deletions": (3 * (theirs["deletion_value"] * 2 / math.pi).tan()).round().int(),
    }


def _compact(coordinates: torch.Tensor, tokens: int) -> torch.Tensor:
    """Shrunk to a folded protein's radius: stand-ins scatter atoms past the last distance bin."""
    centred = coordinates - coordinates.mean(1, keepdim=True)
    radius = centred.square().sum(-1).mean().sqrt()
    return (centred * (2.2 * tokens**0.38 / radius) / _GRID).round() * _GRID


def _scores(output: Tensors, atoms: int) -> Tensors:
    """Upstream's scores, in the names and units of our outputs."""
    return {
        **{name: output[name] for name in ("pae", "pde", "ptm", "iptm")},
        "plddt": 100 * output["plddt_per_atom"][:, :atoms],
        "interface_plddt": 100 * output["complex_iplddt"],
        "resolved": output["resolved_logits"].softmax(-1)[:, :atoms, 1],
        "chain_pair_iptm": output["pair_chains_iptm"],
        "chain_ptm": output["pair_chains_iptm"].diagonal(dim1=1, dim2=2),
        "ranking_score": output["ptm"],
    }


def _in_bf16(stages: Stages, exact: Tensors, steps: list[int]) -> Tensors:
    """Each tap's value when its stage starts from the fp32 run's inputs."""
    each = Taps(exact)
    whole = Taps({name: exact[name] for name in ("language.single", "embedder.inputs")})
    with computing_in(torch.bfloat16, stages.model):
        stages.trunk(each, passes=1)
        stages.trunk(whole, stages.passes)
        stages.denoiser(each, steps)
        stages.confidence(each, exact["sampler.coordinates"])
    return each.seen | {"trunk.pair": whole.seen["trunk.pair"]}


def main() -> None:
    args = upstream.arguments(__doc__).parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s", force=True)
    log.setLevel(logging.INFO)
    (path,) = args.case

    log.info("featurising")
    folder = upstream.Folder(path)
    log.info("loading %s", args.checkpoint)
    torch.set_float32_matmul_precision("highest")
    stages = Stages(upstream.load(args.checkpoint, args.device), folder)

    log.info("running in fp32")
    taps = Taps()
    with torch.no_grad(), computing_in(torch.float32, stages.model):
        sampled, draws = stages.predict(taps)
        compact = _compact(sampled, stages.tokens)
        scores = _scores(stages.confidence(taps, compact), stages.atoms)
    last = len(stages.denoiser_calls) - 1
    steps = sorted({round(step) for step in np.linspace(0, last, _DENOISER_CHECKS)})
    exact = {
        name: value
        for name, value in taps.seen.items()
        if not name.startswith("denoiser.") or int(name.partition("/")[2]) in steps
    }
    exact["sampler.coordinates"] = compact

    log.info("running in bf16")
    with torch.no_grad():
        rounded = _arrays(_in_bf16(stages, exact, steps))
    expected = _arrays(exact)
    Recording.write(
        args.out,
        options=folder.case["options"],
        drift={name: relative_l2(value, expected[name]) for name, value in rounded.items()},
        device=upstream.device_name(args.device),
        features=_arrays(_as_prepared(folder.features)),
        given=_arrays(draws),
        taps=expected,
        outputs=_arrays(scores),
        trajectory=_arrays({"coordinates": sampled}),
    )
    log.info("done")


if __name__ == "__main__":
    main()
