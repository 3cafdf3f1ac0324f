"""The workflow's configuration. config/config.yaml has the defaults and explains the keys."""

import os
import shutil
import sys
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    model_validator,
)

from foldline import families
from foldline.qualify.cases import Catalogue
from foldline.workflow import StepError

Weights = Literal["released", "synthetic", "demo"]
Precision = Literal["fp32", "bf16"]
Backend = Literal["cpu", "tensorrt"]


def _known_family(name: str) -> str:
    if name not in families.names():
        raise ValueError(f"unknown model {name!r}; choose from {', '.join(families.names())}")
    return name


def _existing(path: Path) -> Path:
    path = path.expanduser().absolute()
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    return path


Family = Annotated[str, AfterValidator(_known_family)]
Existing = Annotated[Path, AfterValidator(_existing)]
_commas = BeforeValidator(lambda value: value.split(",") if isinstance(value, str) else value)
_listed = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Bench(_Strict):
    sequence: str
    tokens: list[PositiveInt] = Field(min_length=1)
    msa_rows: int = Field(ge=2)
    samples: PositiveInt
    steps: PositiveInt
    recycles: NonNegativeInt
    runs: PositiveInt
    reference_runs: PositiveInt
    by_model: dict[Family, dict[Literal["msa_rows", "steps", "recycles"], NonNegativeInt]]


class Settings(_Strict):
    """Foldline's workflow configuration."""

    manifest: Existing | None
    msas: Annotated[list[Existing], _listed]
    models: Annotated[list[Family], _commas] = Field(min_length=1)
    weights: Weights | None
    seed: int = Field(ge=0, lt=2**63)
    samples: PositiveInt | None
    steps: PositiveInt | None
    recycles: NonNegativeInt | None
    format: Literal["cif", "pdb"]
    backend: Backend | None
    precision: Precision | None
    fused: bool
    max_tokens: PositiveInt
    results: str = Field(pattern="^[^{}]+$")
    cache: Path | None
    runtime: Existing | None
    checkpoints: dict[Family, Existing]
    huggingface: dict[Family, Annotated[str, Field(pattern="^[0-9a-f]{40}$")]]
    variants: dict[Family, str]
    unpinned: Annotated[list[Family], _commas]
    bundles: dict[Family, Existing]
    reference_python: dict[Family, Existing]
    pins: Existing | None
    tolerances: Existing | None
    cases: Annotated[list[str], _commas, Field(min_length=1)] | None
    bench: Bench
    qualification: Catalogue

    @classmethod
    def read(cls, config: dict[str, Any]) -> "Settings":
        try:
            return cls.model_validate(config)
        except ValidationError as error:
            problems = [
                f"  {'.'.join(map(str, problem['loc'])) or 'configuration'}: "
                + problem["msg"].removeprefix("Value error, ")
                for problem in error.errors()
            ]
            raise StepError("\n".join(["The configuration is invalid:", *problems])) from None

    @classmethod
    def published_schema(cls) -> dict[str, Any]:
        """config/config.schema.json, for editors. A user's file may leave out any key."""
        schema = cls.model_json_schema()
        for part in (schema, schema["$defs"]["Bench"], schema["$defs"]["Catalogue"]):
            del part["required"]
        return schema

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.weights_set != "released" and (self.checkpoints or self.huggingface):
            raise ValueError(f"weights={self.weights} would ignore the checkpoint that you named")
        if unnamed := set(self.unpinned) - self.checkpoints.keys():
            raise ValueError(f"unpinned: `checkpoints` names no folder for {', '.join(unnamed)}")
        for case in self.cases or ():
            if case not in self.qualification.cases:
                known = ", ".join(self.qualification.cases)
                raise ValueError(f"unknown case {case!r}; choose from {known}")
        if self.bench.sequence not in self.qualification.sequences:
            raise ValueError(f"bench.sequence: there is no sequence {self.bench.sequence!r}")
        return self

    @property
    def weights_set(self) -> Weights:
        """Stand-in weights fold a user's own input only when asked for by name."""
        own = self.manifest or self.checkpoints or self.huggingface
        return self.weights or ("released" if own else "demo")


def default_cache() -> Path:
    if named := os.environ.get("FOLDLINE_CACHE"):
        return Path(named).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "foldline"


def default_runtime() -> Path:
    folders = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    if found := shutil.which("foldline-run", path=folders):
        return Path(found)
    raise StepError("foldline-run is not installed: run `make setup`, or set `runtime`")
