"""What the rules need to know, worked out from the settings and from this machine."""

import functools
import os
from pathlib import Path
from typing import Any

from foldline.assets.pins import Asset, Folder, read_pins
from foldline.bundle import Bundle, BundleError
from foldline.compiler import target
from foldline.qualify.cases import Case
from foldline.workflow import ROOT, StepError, environment, fingerprints
from foldline.workflow.settings import Settings, default_cache, default_runtime


class Plan:
    """Whatever needs a GPU, TensorRT or the runtime is found out only when a rule asks."""

    def __init__(self, config: dict[str, Any], cores: int) -> None:
        self.settings = settings = Settings.read(config)
        self.results = Path(settings.results)
        self.models = list(dict.fromkeys(settings.models))
        self.weights = settings.weights_set
        self.manifest = settings.manifest or ROOT / "examples/proteins.fasta"
        self.cache = (settings.cache or default_cache()).expanduser().absolute()
        self.pins = read_pins(settings.pins or ROOT / "config/pins.yaml")
        self._check_against_pins()
        self.tolerances = settings.tolerances or ROOT / "config/tolerances.yaml"
        self.backend = settings.backend or ("tensorrt" if target.gpu_present() else "cpu")
        self.gpus = int(self.backend == "tensorrt")
        self.device = "cuda" if self.gpus else "cpu"
        self.precision = settings.precision or ("bf16" if self.gpus else "fp32")
        self.full_size = self.weights != "demo"
        self.cores = cores
        # PyTorch slows down many times over with more threads than processors.
        self.processors = min(cores, len(os.sched_getaffinity(0)))

    def _check_against_pins(self) -> None:
        for family, variant in self.settings.variants.items():
            if variant not in self.pins[family].variants:
                known = ", ".join(self.pins[family].variants) or "none"
                raise StepError(f"variants: {family} has no {variant!r}; it has {known}")
        for family in self.settings.unpinned:
            if not self.is_folder(family):
                raise StepError(
                    f"unpinned: {family}'s checkpoint is a pickle, so it must be pinned"
                )
        for family in self.settings.huggingface:
            if self.is_folder(family):
                raise StepError(f"huggingface: {family} is not gated; leave this unset")

    def fused(self, precision: str) -> bool:
        return self.settings.fused and self.backend == "tensorrt" and precision == "bf16"

    def memory_mb(self, full_size: int) -> int:
        return full_size if self.full_size else 3000

    @property
    def compiler_threads(self) -> int:
        """Leaves a workstation some cores for the references, which run meanwhile."""
        return self.processors if self.processors <= 4 else self.processors * 5 // 8

    @property
    def case_threads(self) -> int:
        """Cases run side by side, except at full size on a CPU."""
        if self.gpus:
            return max(self.processors // 8, 1)
        return self.processors if self.full_size else 1

    def checkpoint(self, family: str) -> dict[str, Path]:
        """The checkpoint, and its sizes unless they are the release's."""
        folder = self.results / family / "weights" / self.weights
        sizes = {} if self.weights == "released" else {"config": folder / "config.json"}
        name = "checkpoint" if self.is_folder(family) else "checkpoint.pt"
        return {"checkpoint": folder / name, **sizes}

    def is_folder(self, family: str) -> bool:
        return isinstance(self.pins[family].checkpoint, Folder)

    def pinned(self, family: str) -> Asset | Folder:
        pins, variant = self.pins[family], self.settings.variants.get(family)
        return pins.variants[variant] if variant else pins.checkpoint

    def unverified(self, family: str) -> Path:
        name = "downloads" if self.is_folder(family) else "download"
        fetched = self.results / family / "weights/released" / name
        return self.settings.checkpoints.get(family, fetched)

    def licences(self, family: str) -> dict[str, Path]:
        return {name: ROOT / text for name, text in self.pins[family].licences.items()}

    def requirements(self, family: str) -> Path:
        return ROOT / "envs" / f"{family}.txt"

    def reference_digest(self, family: str) -> str:
        """Changes with what the reference's environment holds, or is to hold."""
        if python := self.settings.reference_python.get(family):
            return fingerprints.text_digest(repr(environment.versions(python)))
        return fingerprints.file_digest(self.requirements(family))

    @functools.cached_property
    def target(self) -> dict[str, Any]:
        return target.describe_target(self.backend)

    @functools.cached_property
    def runtime(self) -> Path:
        return self.settings.runtime or default_runtime()

    @functools.cached_property
    def runtime_digest(self) -> str:
        """Of the program and of the libraries that are installed with it."""
        libraries = sorted(self.runtime.resolve().parents[1].glob("lib/libfoldline*.so"))
        digests = map(fingerprints.file_digest, [self.runtime, *libraries])
        return fingerprints.text_digest("".join(digests))

    def folding_bundle(self, family: str) -> Path:
        path = self.settings.bundles.get(family)
        if path is None:
            return self.results / family / f"model_{self.precision}.bundle"
        try:
            manifest = Bundle(path).manifest
        except BundleError as error:
            raise StepError(str(error)) from None
        found = manifest["family"], manifest["weights"]["set"]
        if found != (family, self.weights):
            raise StepError(
                f"{path} holds {found[0]} with {found[1]} weights, not {family} with "
                f"{self.weights} weights; name the weights that you mean with `weights`"
            )
        return path

    @property
    def alignment_files(self) -> list[Path]:
        """A folder's own time doesn't change when a file in it is edited."""
        listed = (sorted(p.iterdir()) if p.is_dir() else [p] for p in self.settings.msas)
        return [path for paths in listed for path in paths if path.is_file()]

    @property
    def fold_flags(self) -> dict[str, Any]:
        flags = self.settings.model_dump(include={"seed", "samples", "steps", "recycles", "format"})
        return {name: value for name, value in flags.items() if value is not None}

    def cases(self, family: str) -> list[str]:
        suite = "demo"
        if self.full_size:
            suite = "full_size_gpu" if self.gpus else "full_size_cpu"
        suites = self.settings.qualification.suites
        return self.settings.cases or suites.get(f"{family}.{suite}") or suites[suite]

    def bench_cases(self, family: str) -> dict[str, Case]:
        bench = self.settings.bench
        sequence = self.settings.qualification.sequences[bench.sequence]
        own: dict[Any, int] = bench.by_model.get(family, {})
        options = bench.model_dump(include={"samples", "steps", "recycles", "msa_rows"}) | own
        msa_rows = options.pop("msa_rows")
        stem = f"bench_{family}" if own else "bench"
        return {
            f"{stem}_{tokens}": Case.of_size(sequence, tokens, msa_rows, options)
            for tokens in bench.tokens
        }

    def case(self, name: str) -> Case:
        for family in self.pins:
            if case := self.bench_cases(family).get(name):
                return case
        return self.settings.qualification.case(name)
