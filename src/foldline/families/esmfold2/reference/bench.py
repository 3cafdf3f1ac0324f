"""Time upstream ESMFold2 in eager PyTorch, through its own `fold`."""

import collections
import json
import time
from typing import Any

import torch

from foldline.families.esmfold2.reference import upstream

_WARM_UP = {"steps": 4, "recycles": 0}


def _watch(model: Any, seconds: dict[str, float]) -> None:
    """Add each stage's time to `seconds`. On a GPU this waits for the stage's work."""

    def now() -> float:
        if model.device.type == "cuda":
            torch.cuda.synchronize(model.device)
        return time.perf_counter()

    def wrap(owner: Any, method: str, stage: str) -> None:
        original = getattr(owner, method)

        def timed(*args: Any, **kwargs: Any) -> Any:
            start = now()
            result = original(*args, **kwargs)
            seconds[stage] += now() - start
            return result

        setattr(owner, method, timed)

    wrap(model, "_compute_lm_hidden_states", "language")
    wrap(model.inputs_embedder, "forward", "embedder")
    wrap(model, "_run_one_loop", "trunk")
    wrap(model.parcae_coda, "forward", "trunk")
    wrap(model.structure_head, "sample", "sampler")
    wrap(model.confidence_head, "forward", "confidence")
    wrap(model, "forward", "total")


def main() -> None:
    parser = upstream.arguments(__doc__)
    parser.add_argument("--precision", choices=["fp32", "bf16"], required=True)
    parser.add_argument("--runs", type=int, required=True)
    args = parser.parse_args()
    on_gpu = args.device.type == "cuda"

    model = upstream.load(args.checkpoint, args.device)
    model.set_esmc_precision(args.precision if on_gpu else "fp32")
    if on_gpu:
        torch.set_float32_matmul_precision("high")
        # Chunks save memory, which the benchmark's sizes do not need, and cost time.
        model.set_chunk_size(None)
    seconds: dict[str, float] = collections.defaultdict(float)
    _watch(model, seconds)

    runs = []
    for path in args.case:
        folder = upstream.Folder(path)
        _, msa_rows, tokens = folder.features["msa"].shape
        setting = {"job": path.parent.name, "tokens": tokens, "msa_rows": msa_rows}
        setting |= folder.case["options"] | {"device": upstream.device_name(args.device)}
        folder.run(model, **_WARM_UP)
        for _ in range(args.runs):
            if on_gpu:
                torch.cuda.reset_peak_memory_stats(args.device)
            seconds.clear()
            folder.run(model)
            peak = torch.cuda.max_memory_allocated(args.device) / 2**20 if on_gpu else None
            runs.append(setting | {"seconds": dict(seconds), "peak_mib": peak})
    note = "Upstream's default PyTorch back end, not its optional Triton kernels. "
    note += (
        "ESMC and the trunk run under its bf16 autocast, without chunks; the rest uses TF32."
        if on_gpu
        else "On a CPU it runs in fp32, but for atom attention."
    )
    args.out.write_text(json.dumps({"runs": runs, "note": note}), encoding="utf-8")


if __name__ == "__main__":
    main()
