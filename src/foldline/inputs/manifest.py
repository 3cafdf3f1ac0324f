"""A manifest's jobs and faults. Mirrors native/src/inputs/read_jobs.cpp."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from foldline.alignments.library import MsaLibrary
from foldline.alignments.records import BadInput
from foldline.inputs.fasta import Entry, chain_id, read_fasta, split_chains
from foldline.inputs.job import Chain, Job


@dataclasses.dataclass(frozen=True, kw_only=True)
class InputError:
    """A refused file or record. `record` is empty when the whole file is at fault."""

    file: str
    record: str = ""
    message: str
    job: str | None = None

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.file, self.record, self.message)))


@dataclasses.dataclass(frozen=True)
class Manifest:
    jobs: list[Job]
    errors: list[InputError]


def read_manifest(path: Path, msas: Sequence[Path] = ()) -> Manifest:
    """Read a FASTA file, and give each chain the A3M among `msas` whose query is its sequence.

    `msas` are files and folders. Bad input never raises: it is listed, and the rest goes on.
    """
    path = Path(path)
    try:
        entries = read_fasta(path)
    except BadInput as error:
        return Manifest([], [InputError(file=str(path), message=str(error))])

    errors = []

    def refuse(name: str, error: BadInput) -> None:
        errors.append(InputError(file=str(path), record=name, message=str(error), job=name))

    by_name: dict[str, list[Entry]] = {}
    for entry in entries:
        if entry.name:
            by_name.setdefault(entry.name, []).append(entry)
        else:
            message = "the header's first word names the job, and needs an ASCII letter or digit"
            errors.append(InputError(file=str(path), record=f"line {entry.line}", message=message))

    sequences = {}
    for name, namesakes in by_name.items():
        try:
            sequences[name] = split_chains(_only(namesakes))
        except BadInput as error:
            refuse(name, error)

    if not sequences:  # Saying that no alignment matches would only hide the cause.
        return Manifest([], errors)
    wanted = {sequence for chains in sequences.values() for sequence in chains}
    library = MsaLibrary([Path(msa) for msa in msas], wanted)
    errors += [InputError(file=str(file), message=reason) for file, reason in library.refused]
    jobs = []
    for name, chains in sequences.items():
        try:
            jobs.append(_job(name, chains, library))
        except BadInput as error:
            refuse(name, error)
    return Manifest(jobs, errors)


def check_report(manifest: Manifest) -> dict[str, Any]:
    """What `foldline check --json` prints."""
    return {
        "jobs": [job.model_dump(mode="json") for job in manifest.jobs],
        "errors": [dataclasses.asdict(error) for error in manifest.errors],
    }


def _only(namesakes: list[Entry]) -> Entry:
    """A record that is repeated exactly is one job."""
    first = namesakes[0]
    for other in namesakes:
        if other.letters != first.letters:
            raise BadInput(
                f"different jobs are named {first.name} (line {first.line} and line {other.line}); "
                "a header's first word names its job"
            )
    return first


def _job(name: str, sequences: list[str], library: MsaLibrary) -> Job:
    chains = []
    for index, sequence in enumerate(sequences):
        msa = library.find(sequence, f"chain {chain_id(index)} of {name}")
        chains.append(Chain(id=chain_id(index), sequence=sequence, msa=msa))
    return Job(name=name, chains=tuple(chains))
