"""What the bundle's reader and writer agree on."""

from collections.abc import Iterator
from typing import BinaryIO

import xxhash

MAGIC = b"BUNDLE\x01\x00"
PREFIX_BYTES = len(MAGIC) + 8  # the magic, then the header's length
MAX_HEADER_BYTES = 100 << 20
CONTAINER_FORMAT = 1
FORMAT = 1

MANIFEST = "foldline.json"
SEAL = "foldline.digest"
DIGEST_LENGTH = 32  # hexadecimal XXH3-128

# Sections start at multiples of this in the file, so mapped weights are aligned like any buffer.
ALIGNMENT = 256


class BundleError(ValueError):
    """A file that is no bundle, or a damaged or newer one."""


def seal(head: bytes, manifest: bytes) -> str:
    """The bundle's digest. `head` is the file up to the header's end."""
    return xxhash.xxh3_128_hexdigest(head + manifest)


def chunks(file: BinaryIO, length: int) -> Iterator[bytes]:
    """The next `length` bytes of a file, in pieces."""
    while length:
        chunk = file.read(min(length, 1 << 22))
        if not chunk:
            raise BundleError(f"{file.name} shrank while it was being read")
        length -= len(chunk)
        yield chunk
