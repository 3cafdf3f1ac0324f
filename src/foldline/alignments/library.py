"""The A3M files that a user gave, by query sequence. Mirrors native/src/inputs/msa_library.cpp."""

import os
from collections.abc import Sequence, Set
from pathlib import Path

from foldline.alignments.a3m import read_query, read_rows
from foldline.alignments.records import BadInput


class MsaLibrary:
    """A file named by itself must match one of `sequences`; a folder may hold others too."""

    def __init__(self, paths: Sequence[Path], sequences: Set[str]) -> None:
        self.refused: list[tuple[Path, str]] = []
        self._by_query: dict[str, list[Path]] = {}
        self._faults: dict[Path, str] = {}
        # Unlike Path's methods, os.path's never raise for a forbidden folder or a loop of links.
        folders = list(filter(os.path.isdir, paths))
        named = [(path, True) for path in paths if path not in folders]
        found = [(file, False) for folder in folders for file in self._list(folder)]
        seen: set[str] = set()
        for file, must_match in named + found:
            if (real := os.path.realpath(file)) not in seen:
                seen.add(real)
                self._add(file, must_match, sequences)

    def find(self, sequence: str, chain: str) -> Path | None:
        """The checked A3M of a sequence, if it has one. `chain` names it in errors."""
        files = self._by_query.get(sequence, [])
        if len(files) > 1:
            raise BadInput(f"{chain} matches both {files[0]} and {files[1]}; give only one")
        if files:
            if fault := self._fault(files[0]):
                raise BadInput(f"{chain} has a faulty alignment: {files[0]}: {fault}")
            return files[0]
        if self.refused:
            # Folding on the single sequence would look like a success.
            file, reason = self.refused[0]
            raise BadInput(f"{chain} has no alignment, and {file} may be meant for it: {reason}")
        return None

    def _list(self, folder: Path) -> list[Path]:
        try:
            files = sorted(
                file
                for file in folder.iterdir()
                if file.suffix.lower() == ".a3m" and not file.name.startswith(".")
            )
        except OSError:
            files = []
        if not files:
            self.refused.append((folder, "the folder holds no readable .a3m files"))
        return files

    def _add(self, file: Path, must_match: bool, sequences: Set[str]) -> None:
        try:
            query = read_query(file)
            if query in sequences:
                self._by_query.setdefault(query, []).append(file)
            elif must_match:
                raise BadInput(
                    f"its query ({len(query)} residues, starting {query[:10]}) "
                    "is not the sequence of any chain in the FASTA input"
                )
        except BadInput as error:
            self.refused.append((file, str(error)))

    def _fault(self, file: Path) -> str:
        if file not in self._faults:
            self._faults[file] = ""
            try:
                for _ in read_rows(file):
                    pass
            except BadInput as error:
                self._faults[file] = str(error)
        return self._faults[file]
