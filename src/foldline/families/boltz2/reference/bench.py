"""Time upstream Boltz-2 in eager PyTorch, as `boltz predict --no_kernels` runs it."""

import contextlib
import json
import time
from typing import Any

import torch

from foldline.families.boltz2.reference import featurise, upstream
from foldline.families.boltz2.reference.stages import bf16_autocast

_WARM_UP = {"steps": 4, "recycles": 0}
_STAGES = ("embedder", "trunk", "sampler", "confidence")


def main() -> None:
    parser = upstream.arguments(__doc__)
    parser.add_argument("--precision", choices=["fp32", "bf16"], required=True)
    parser.add_argument("--runs", type=int, required=True)
    args = parser.parse_args()
    on_gpu, in_bf16 = args.device.type == "cuda", args.precision == "bf16"
    model = upstream.load(args.checkpoint, args.config, args.device)
    marks: list[float] = []

    def mark(*_: Any) -> None:
        if on_gpu:
            torch.cuda.synchronize(args.device)
        marks.append(time.perf_counter())

    for first_of_stage in (model.s_init, model.diffusion_conditioning, model.confidence_module):
        first_of_stage.register_forward_pre_hook(mark)

    def predict(batch: dict[str, torch.Tensor], options: dict[str, int]) -> dict[str, float]:
        marks.clear()
        precision = bf16_autocast(args.device) if in_bf16 else contextlib.nullcontext()
        with torch.inference_mode(), precision:
            mark()
            upstream.predict(model, batch, options)
            mark()
        spans = zip(_STAGES, marks[:-1], marks[1:], strict=True)
        return {stage: end - start for stage, start, end in spans} | {"total": marks[-1] - marks[0]}

    runs = []
    for path in args.case:
        case = json.loads(path.read_text(encoding="utf-8"))
        batch = featurise.batched(featurise.featurise(case, path.parent)[0], args.device)
        _, msa_rows, tokens = batch["msa"].shape
        setting = {"job": path.parent.name, "tokens": tokens, "msa_rows": msa_rows}
        setting |= case["options"] | {"device": upstream.device_name(args.device)}
        predict(batch, case["options"] | _WARM_UP)
        for _ in range(args.runs):
            if on_gpu:
                torch.cuda.reset_peak_memory_stats(args.device)
            seconds = predict(batch, case["options"])
            peak = torch.cuda.max_memory_allocated(args.device) / 2**20 if on_gpu else None
            runs.append(setting | {"seconds": seconds, "peak_mib": peak})
    note = "Upstream's network and scores, without its cuEquivariance kernels or TF32."
    if in_bf16:
        note += " It keeps its sampler and the Pairformer's single track in fp32."
    args.out.write_text(json.dumps({"runs": runs, "note": note}), encoding="utf-8")


if __name__ == "__main__":
    main()
