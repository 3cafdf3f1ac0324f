"""Time upstream OpenFold3 in eager PyTorch, as fast as its own settings make it."""

import collections
import json
import time
from typing import Any

import torch

from foldline.families.openfold3.reference import featurise, upstream

_WARM_UP = {"samples": 1, "steps": 4, "recycles": 0}


class _Clock:
    """Adds up the time in some of the model's methods. On a GPU it waits for their work."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.seconds: dict[str, float] = collections.defaultdict(float)

    def _now(self) -> float:
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        return time.perf_counter()

    def watch(self, owner: Any, method: str, stage: str) -> None:
        original = getattr(owner, method)

        def timed(*args: Any, **kwargs: Any) -> Any:
            start = self._now()
            result = original(*args, **kwargs)
            self.seconds[stage] += self._now() - start
            return result

        setattr(owner, method, timed)


def main() -> None:
    parser = upstream.arguments(__doc__)
    parser.add_argument("--precision", choices=["fp32", "bf16"], required=True)
    parser.add_argument("--runs", type=int, required=True)
    args = parser.parse_args()
    on_gpu, in_bf16 = args.device.type == "cuda", args.precision == "bf16"

    tree = upstream.settings(args.config, _WARM_UP)
    tree.settings.memory.eval.use_triton_triangle_kernels = on_gpu
    if on_gpu:
        torch.set_float32_matmul_precision("high")
    model = upstream.load(tree, args.checkpoint, args.device)
    clock = _Clock(args.device)
    clock.watch(model.input_embedder, "forward", "embedder")
    clock.watch(model, "run_trunk", "trunk")
    clock.watch(model.sample_diffusion, "forward", "sampler")
    clock.watch(model.aux_heads, "forward", "confidence")
    clock.watch(model, "forward", "total")

    def predict(batch: dict[str, torch.Tensor], options: dict[str, int]) -> dict[str, float]:
        upstream.set_options(model.config, options)
        clock.seconds.clear()
        with torch.inference_mode(), torch.autocast(args.device.type, torch.bfloat16, in_bf16):
            model(dict(batch))
        return {**clock.seconds, "trunk": clock.seconds["trunk"] - clock.seconds["embedder"]}

    runs = []
    for path in args.case:
        case = json.loads(path.read_text(encoding="utf-8"))
        batch = featurise.batched(featurise.featurise(case, path.parent)[0], args.device)
        _, msa_rows, tokens = batch["msa_mask"].shape
        setting = {"job": path.parent.name, "tokens": tokens, "msa_rows": msa_rows}
        setting |= case["options"] | {"device": upstream.device_name(args.device)}
        predict(batch, _WARM_UP | {"samples": case["options"]["samples"]})
        for _ in range(args.runs):
            if on_gpu:
                torch.cuda.reset_peak_memory_stats(args.device)
            seconds = predict(batch, case["options"])
            peak = torch.cuda.max_memory_allocated(args.device) / 2**20 if on_gpu else None
            runs.append(setting | {"seconds": seconds, "peak_mib": peak})
    notes = {
        "Upstream's network only, without scores.": True,
        "Its Triton triangle kernels and TF32 are on.": on_gpu,
        "It keeps its input atom encoder, sampler and confidence heads in fp32.": in_bf16,
    }
    note = " ".join(sentence for sentence, applies in notes.items() if applies)
    args.out.write_text(json.dumps({"runs": runs, "note": note}), encoding="utf-8")


if __name__ == "__main__":
    main()
