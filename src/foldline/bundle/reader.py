"""Reads and verifies a bundle."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import xxhash
from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError

from foldline.bundle import layout


class _Place(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    offset: NonNegativeInt
    length: NonNegativeInt


class _Header(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    format: int
    family: str
    task: str
    backend: str
    sections: dict[str, _Place]


class Bundle:
    """An opened bundle.

    Opening checks the header, the layout and the manifest. `read` checks the section that it
    returns, and `verify` checks them all. Each raises `BundleError`.
    """

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        with self.path.open("rb") as file:
            head = self._read_head(file)
            self._start = len(head)
            self._places = self._parse_header(head[layout.PREFIX_BYTES :])
            self._check_layout(file)

        text = b"".join(self._stream(layout.MANIFEST))
        self.digest = layout.seal(head, text)
        if b"".join(self._stream(layout.SEAL)) != self.digest.encode():
            raise self._refusal("is altered: its header or manifest does not match its digest")
        self.manifest: dict[str, Any] = json.loads(text)
        if (found := self.manifest["format"]) != layout.FORMAT:
            raise self._refusal(
                f"has bundle format {found}, and this Foldline reads format {layout.FORMAT}; "
                "upgrade Foldline"
            )
        self._digests = {
            **self.manifest["digests"],
            layout.MANIFEST: xxhash.xxh3_128_hexdigest(text),
            layout.SEAL: xxhash.xxh3_128_hexdigest(self.digest.encode()),
        }
        if self._digests.keys() != self._places.keys():
            raise self._refusal("is altered: its header and manifest list different sections")

    @property
    def sections(self) -> list[str]:
        return sorted(self._places)

    def read(self, section: str) -> bytes:
        if section not in self._places:
            raise self._refusal(f"has no section '{section}'")
        return b"".join(self._checked(section))

    def verify(self) -> None:
        for section in self._places:
            for _ in self._checked(section):
                pass

    def _read_head(self, file: BinaryIO) -> bytes:
        prefix = file.read(layout.PREFIX_BYTES)
        if not layout.MAGIC.startswith(prefix[: len(layout.MAGIC)]):
            raise self._refusal("is not a bundle")
        length = int.from_bytes(prefix[len(layout.MAGIC) :], "little")
        if length > layout.MAX_HEADER_BYTES:
            raise self._refusal("is altered: its header is longer than 100 MiB")
        head = prefix + file.read(length)
        if len(head) < layout.PREFIX_BYTES + length:
            raise self._refusal("is truncated within its header")
        return head

    def _parse_header(self, text: bytes) -> dict[str, _Place]:
        try:
            header = _Header.model_validate_json(text)
        except ValidationError as error:
            problem = error.errors()[0]["msg"]
            raise self._refusal(f"is altered: its header is invalid ({problem})") from error
        if header.format != layout.CONTAINER_FORMAT:
            raise self._refusal(f"has container format {header.format}; upgrade Foldline")
        if not {layout.MANIFEST, layout.SEAL} <= header.sections.keys():
            raise self._refusal("is not a Foldline bundle: it has no manifest or no digest")
        return header.sections

    def _check_layout(self, file: BinaryIO) -> None:
        """No digest covers the bytes outside sections, so they must be zero."""
        size = self.path.stat().st_size - self._start
        end = 0
        for offset, length in sorted((p.offset, p.length) for p in self._places.values()):
            if offset + length > size:
                raise self._refusal("is truncated: a section ends past the end of the file")
            if offset < end or (self._start + offset) % layout.ALIGNMENT:
                raise self._refusal("is altered: its sections overlap or are misaligned")
            file.seek(self._start + end)
            if any(any(chunk) for chunk in layout.chunks(file, offset - end)):
                raise self._refusal("is altered: a gap between sections is not empty")
            end = offset + length
        if end != size:
            raise self._refusal("is altered: bytes follow its last section")

    def _stream(self, section: str) -> Iterator[bytes]:
        place = self._places[section]
        with self.path.open("rb") as file:
            file.seek(self._start + place.offset)
            yield from layout.chunks(file, place.length)

    def _checked(self, section: str) -> Iterator[bytes]:
        hasher = xxhash.xxh3_128()
        for chunk in self._stream(section):
            hasher.update(chunk)
            yield chunk
        if hasher.hexdigest() != self._digests[section]:
            raise self._refusal(f"is altered: section '{section}' does not match its digest")

    def _refusal(self, reason: str) -> layout.BundleError:
        return layout.BundleError(f"{self.path} {reason}")
