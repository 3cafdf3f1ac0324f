"""A job's tensors, from a family's tables. native/src/inputs/assemble.cpp gives the same bits."""

import dataclasses
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from foldline.alignments import a3m
from foldline.alignments.records import BadInput
from foldline.inputs.job import Chain, Job

Tables = Mapping[str, Any]


@dataclasses.dataclass(frozen=True)
class Assembly:
    chains: list[dict[str, Any]]  # as in a prepared job's metadata
    tensors: dict[str, np.ndarray]  # int32 or float32


def assemble(job: Job, tables: Tables) -> Assembly:
    """One token a residue. docs/inputs.md lists the tensors."""
    distinct = {(chain.sequence, chain.msa): chain for chain in job.chains}
    alignments = {key: _read_alignment(chain, tables) for key, chain in distinct.items()}
    per_chain = [alignments[chain.sequence, chain.msa] for chain in job.chains]
    chains: list[dict[str, Any]] = [
        {
            "id": chain.id,
            "type": chain.type,
            "sequence": chain.sequence,
            "residues": [tables["polymers"][chain.type]["residues"][c] for c in chain.sequence],
            "msa_depth": len(types),
        }
        for chain, (types, _) in zip(job.chains, per_chain, strict=True)
    ]
    residues = [tables["residues"][code] for chain in chains for code in chain["residues"]]
    tensors = _chain_tensors(job, tables["numbering"])
    tensors |= _residue_tensors(residues)
    tensors |= _msa_tensors(per_chain, tables["msa"])
    return Assembly(chains, tensors)


def _ints(values: Any) -> np.ndarray:
    return np.asarray(values, np.int32)


def _chain_tensors(job: Job, numbering: Tables) -> dict[str, np.ndarray]:
    sequences = [chain.sequence for chain in job.chains]
    lengths = [len(sequence) for sequence in sequences]
    entities = list(dict.fromkeys(sequences))
    if numbering["sort_entities"]:
        entities.sort()
    entity = [numbering["first_entity"] + entities.index(sequence) for sequence in sequences]
    copy = [numbering["first_copy"] + entity[:i].count(e) for i, e in enumerate(entity)]
    return {
        "chain_tokens": _ints(lengths),
        "chain_index": _ints(np.repeat(range(len(lengths)), lengths)),
        "entity_index": _ints(np.repeat(entity, lengths)),
        "copy_index": _ints(np.repeat(copy, lengths)),
        "residue_index": _ints([i + 1 for length in lengths for i in range(length)]),
        "token_index": _ints(range(sum(lengths))),
    }


def _residue_tensors(residues: list[Tables]) -> dict[str, np.ndarray]:
    atoms = [atom for residue in residues for atom in residue["atoms"]]
    atom_count = _ints([len(residue["atoms"]) for residue in residues])
    first_atom = _ints(np.cumsum(atom_count) - atom_count)
    atom_token = _ints(np.repeat(range(len(residues)), atom_count))
    return {
        "token_type": _ints([residue["token_type"] for residue in residues]),
        "token_mask": np.ones(len(residues), np.float32),
        "has_frame": np.ones(len(residues), np.float32),
        "first_atom": first_atom,
        "atom_count": atom_count,
        "anchor_atom": first_atom + _ints([residue["anchor"] for residue in residues]),
        "atom_token": atom_token,
        "atom_residue": atom_token.copy(),
        "atom_mask": np.ones(len(atoms), np.float32),
        "atom_element": _ints([atom["element"] for atom in atoms]),
        "atom_charge": np.array([atom["charge"] for atom in atoms], np.float32),
        "atom_name": _ints([list(atom["name"].ljust(4).encode()) for atom in atoms]) - ord(" "),
        "atom_position": np.array([atom["position"] for atom in atoms], np.float32),
    }


def _read_alignment(chain: Chain, tables: Tables) -> tuple[np.ndarray, np.ndarray]:
    """Token types and deletion counts, each [rows, residues]. Without a file, only the query."""
    rules, polymer = tables["msa"], tables["polymers"][chain.type]
    rows = [chain.sequence]
    if chain.msa:
        try:
            rows = list(itertools.islice(a3m.read_rows(chain.msa), rules["file_rows"]))
            if rows[0] != chain.sequence:
                raise BadInput(f"its query is not the sequence of chain {chain.id}")
        except BadInput as error:
            raise BadInput(f"{chain.msa}: {error}") from error
    if rules["deduplicate"]:
        # By letters: insertions do not tell rows apart, but two rare letters of one type do.
        # By residues: insertions do, but gaps don't.
        by_residues = rules.get("deduplicate_by") == "residues"
        first: dict[str, str] = {}
        for row in rows:
            first.setdefault(row.replace("-", "").upper() if by_residues else a3m.aligned(row), row)
        rows = list(first.values())

    types = np.full(128, tables["residues"][polymer["unknown"]]["token_type"], np.int32)
    types[ord("-")] = rules["gap"]
    for letter, code in polymer["residues"].items():
        types[ord(letter)] = tables["residues"][code]["token_type"]
    letters = np.frombuffer("".join(map(a3m.aligned, rows)).encode(), np.uint8)
    return types[letters].reshape(len(rows), -1), _ints([a3m.deletions(row) for row in rows])


def _msa_tensors(
    alignments: list[tuple[np.ndarray, np.ndarray]], rules: Tables
) -> dict[str, np.ndarray]:
    """Chains lie side by side, unpaired, and the shallower ones end in gaps."""
    lead = int(rules["repeat_query"])
    depth = min(lead + max(len(types) for types, _ in alignments), rules["max_rows"])
    msa, msa_deletions, profile, deletion_mean = [], [], [], []
    for types, deletions in alignments:
        order = ([0] * lead + list(range(len(types))))[:depth]
        padding = ((0, depth - len(order)), (0, 0))
        msa.append(np.pad(types[order], padding, constant_values=rules["gap"]))
        msa_deletions.append(np.pad(deletions[order], padding))
        # These two cover the job's rows, or the chain's own: no repeated query, padding or cut.
        if rules.get("profile_of") == "job":
            types, deletions = msa[-1], msa_deletions[-1]
        profile += [
            np.bincount(column, minlength=rules["types"]) / len(types) for column in types.T
        ]
        deletion_mean.append(deletions.sum(axis=0, dtype=np.int64) / len(types))
    return {
        "msa": np.hstack(msa),
        "msa_deletions": np.hstack(msa_deletions),
        "profile": np.array(profile, np.float32),
        "deletion_mean": np.concatenate(deletion_mean).astype(np.float32),
    }
