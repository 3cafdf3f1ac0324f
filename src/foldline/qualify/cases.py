"""Cases for qualification and benchmarks, and the files that both sides read them from."""

import random
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

from foldline.inputs import Chain, Job
from foldline.inputs.fasta import chain_id
from foldline.workflow.files import read_json, write_json

_RESIDUES = "ACDEFGHIKLMNPQRSTVWY"


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Options(_Strict):
    samples: PositiveInt
    steps: PositiveInt
    recycles: NonNegativeInt


class Case(_Strict):
    """In the catalogue, `chains` and the keys of `msa_rows` are names; here they are sequences."""

    chains: list[str] = Field(min_length=1)
    msa_rows: dict[str, PositiveInt] = {}
    templates: NonNegativeInt = 0
    bonds: list[tuple[NonNegativeInt, NonNegativeInt]] = []
    extras: dict[str, Any] = {}
    """For a family's reference to read."""
    options: Options
    seed: NonNegativeInt = 42

    @classmethod
    def of_size(cls, sequence: str, tokens: int, msa_rows: int, options: dict[str, int]) -> "Case":
        chain = (sequence * (tokens // len(sequence) + 1))[:tokens]
        return cls(
            chains=[chain],
            msa_rows={chain: msa_rows} if msa_rows else {},
            options=Options(**options),
        )


class Catalogue(_Strict):
    sequences: dict[str, str]
    cases: dict[str, Case]
    suites: dict[str, list[str]]

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        for name, case in self.cases.items():
            if unknown := set(case.chains) - self.sequences.keys():
                raise ValueError(f"case {name} names unknown sequences: {sorted(unknown)}")
            if unused := case.msa_rows.keys() - set(case.chains):
                raise ValueError(f"case {name} has msa_rows for no chain: {sorted(unused)}")
        for name, suite in self.suites.items():
            if unknown := set(suite) - self.cases.keys():
                raise ValueError(f"suite {name} names unknown cases: {sorted(unknown)}")
        return self

    def case(self, name: str) -> Case:
        case = self.cases[name]
        chains = [self.sequences[chain] for chain in case.chains]
        rows = {self.sequences[chain]: depth for chain, depth in case.msa_rows.items()}
        return case.model_copy(update={"chains": chains, "msa_rows": rows})


def generated_a3m(query: str, rows: int) -> str:
    """Random relatives of `query`, with substitutions, unknown residues, gaps and insertions."""
    rng = random.Random(query)
    records = [f">query\n{query}\n"]
    for row in range(1, rows):
        distance = rng.uniform(0.2, 0.7)
        start = rng.randrange(len(query) // 4 + 1)
        columns = ["-"] * start
        for letter in query[start:]:
            if rng.random() < 0.04:
                columns += rng.choices(_RESIDUES.lower(), k=rng.randint(1, 6))
            columns.append(rng.choice(f"{_RESIDUES}X--") if rng.random() < distance else letter)
        records.append(f">generated_{row} random, not a homologue\n{''.join(columns)}\n")
    return "".join(records)


def write_case(case: Case, out: Path) -> None:
    """Write `out/case.json`, and an A3M file for each sequence that has one."""
    out.mkdir(parents=True, exist_ok=True)
    files = {sequence: f"msa_{index}.a3m" for index, sequence in enumerate(case.msa_rows)}
    for sequence, name in files.items():
        (out / name).write_text(generated_a3m(sequence, case.msa_rows[sequence]), encoding="utf-8")
    chains = [
        {"id": chain_id(index), "sequence": sequence, "msa": files.get(sequence)}
        for index, sequence in enumerate(case.chains)
    ]
    write_json(out / "case.json", case.model_dump(exclude={"msa_rows"}) | {"chains": chains})


def read_job(folder: Path) -> tuple[Job, dict[str, int]]:
    """A written case as our job, and its options."""
    case = read_json(folder / "case.json")
    chains = tuple(
        Chain(**chain | {"msa": chain["msa"] and folder / chain["msa"]}) for chain in case["chains"]
    )
    return Job(name=folder.name, chains=chains), case["options"]
