"""One structure to predict."""

import re
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from foldline.chemistry.residues import AMINO_ACIDS

MAX_RESIDUES = 10_000
MAX_NAME_LENGTH = 120


def safe_name(word: str) -> str:
    """A name that is plain text in any path, command or spreadsheet; empty if none is left."""
    name = re.sub("[^A-Za-z0-9._-]+", "_", word).lstrip("._-")[:MAX_NAME_LENGTH]
    # A job's folder lies beside predictions.jsonl and its like.
    return re.sub(r"^(predictions|timings)\.", r"\1_", name)


class Chain(BaseModel):
    """One copy of a molecule. Without `msa`, an A3M file, it is folded on its single sequence."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    id: str = Field(pattern="^[A-Za-z0-9]+$")
    type: Literal["protein"] = "protein"
    sequence: str = Field(pattern=f"^[{''.join(AMINO_ACIDS)}]+$")
    msa: Path | None = None


class Job(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    chains: tuple[Chain, ...] = Field(min_length=1)

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if not name or name != safe_name(name):
            raise ValueError(f"{name!r} is not safe as a folder's name")
        return name

    @model_validator(mode="after")
    def _check_chains(self) -> Self:
        if len({chain.id for chain in self.chains}) < len(self.chains):
            raise ValueError("two chains have the same id")
        if (residues := sum(len(chain.sequence) for chain in self.chains)) > MAX_RESIDUES:
            raise ValueError(f"{residues} residues are more than the limit of {MAX_RESIDUES}")
        return self
