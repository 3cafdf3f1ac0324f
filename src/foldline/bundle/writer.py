"""Writes a bundle, streaming its sections."""

import json
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import xxhash

from foldline.bundle import layout


def write_bundle(
    path: Path | str, manifest: Mapping[str, Any], sections: Mapping[str, bytes | Path]
) -> str:
    """Write a bundle atomically and return its digest.

    The manifest gains `format` and `digests`. The same contents give the same bytes, in whatever
    order the mappings hold them.
    """
    if reserved := sorted({layout.MANIFEST, layout.SEAL} & sections.keys()):
        raise ValueError(f"section names {reserved} are reserved")
    sources = dict(sorted(sections.items()))
    lengths = {
        name: len(source) if isinstance(source, bytes) else source.stat().st_size
        for name, source in sources.items()
    }
    # The manifest stands last, so files are read once. Digests have a fixed width, which lets the
    # header give its length beforehand.
    digests = dict.fromkeys(sources, "0" * layout.DIGEST_LENGTH)
    complete = {**manifest, "format": layout.FORMAT, "digests": digests}
    lengths[layout.MANIFEST] = len(_encode(complete))
    lengths[layout.SEAL] = layout.DIGEST_LENGTH
    head = _head(manifest, lengths)

    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{uuid.uuid4().hex}")
    try:
        with partial.open("wb") as file:
            file.write(head)
            for name, source in sources.items():
                hasher = xxhash.xxh3_128()
                for chunk in _stream(source, lengths[name]):
                    hasher.update(chunk)
                    file.write(chunk)
                digests[name] = hasher.hexdigest()
                file.write(_gap(lengths[name]))
            text = _encode(complete)
            digest = layout.seal(head, text)
            file.write(text + _gap(len(text)) + digest.encode())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return digest


def _head(manifest: Mapping[str, Any], lengths: Mapping[str, int]) -> bytes:
    """The magic, the header's length and the header, which trailing blanks align."""
    places, offset = {}, 0
    for name, length in lengths.items():
        places[name] = {"offset": offset, "length": length}
        offset += length + len(_gap(length))
    header = _encode(
        {
            "format": layout.CONTAINER_FORMAT,
            "family": manifest["family"],
            "task": "structure_prediction",
            "backend": manifest["target"]["backend"],
            "sections": places,
        }
    )
    header += b" " * len(_gap(layout.PREFIX_BYTES + len(header)))
    return layout.MAGIC + len(header).to_bytes(8, "little") + header


def _stream(source: bytes | Path, length: int) -> Iterator[bytes]:
    if isinstance(source, bytes):
        yield source
    else:
        with source.open("rb") as file:
            yield from layout.chunks(file, length)


def _encode(value: Mapping[str, Any]) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False).encode()


def _gap(length: int) -> bytes:
    return bytes(-length % layout.ALIGNMENT)
