"""Digests of what a step depends on besides its input files.

Rules hold them as parameters. Unlike modification times, they survive a checkout or a reinstall.
"""

import ast
import functools
import hashlib
import importlib.metadata
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

SOURCES = Path(__file__).resolve().parents[2]
_HASHED_BYTES = 1 << 20


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: Path) -> list[Path]:
    """Relative paths at any depth, less hidden ones such as a download client's records."""
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(name for name in names if not any(part[0] == "." for part in name.parts))


def checkpoint_digest(path: Path) -> str:
    """A file's SHA-256. For a folder, that of `sha256sum`'s listing of its files, in order."""
    if path.is_file():
        return file_digest(path)
    names = files_in(path)
    with ThreadPoolExecutor() as pool:
        digests = pool.map(file_digest, (path / name for name in names))
    return text_digest("".join(f"{d}  {name}\n" for d, name in zip(digests, names, strict=True)))


def stamp(*paths: Path) -> str:
    """Changes when a user's files do. Large ones go by their size and time, to plan quickly."""

    def identity(path: Path) -> object:
        if path.is_dir():
            return [(str(name), identity(path / name)) for name in files_in(path)]
        status = path.stat()
        small = status.st_size < _HASHED_BYTES
        return file_digest(path) if small else (status.st_size, status.st_mtime_ns)

    return text_digest(repr([(str(path), identity(path)) for path in paths]))


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def versions(packages: Iterable[str]) -> dict[str, str]:
    """Of those that are installed."""
    found = {}
    for package in packages:
        try:
            found[package] = importlib.metadata.version(package)
        except importlib.metadata.PackageNotFoundError:
            continue
    return found


def _source(module: str) -> Path | None:
    base = SOURCES.joinpath(*module.split("."))
    return next((p for p in (base / "__init__.py", base.with_suffix(".py")) if p.is_file()), None)


def _mentions(source: Path, family: str) -> Iterator[str]:
    """Names that may be modules: imports, and the family's parts that are loaded by name."""
    for node in ast.walk(ast.parse(source.read_bytes())):
        match node:
            case ast.Import(names=names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module=str(module), names=names):
                yield from (module, *(f"{module}.{alias.name}" for alias in names))
            case ast.Call(
                func=ast.Name(id="part") | ast.Attribute(attr="part"),
                args=[_, ast.Constant(value=str(part))],
            ):
                yield f"foldline.families.{family}.{part}"


@functools.cache
def code(module: str, family: str = "") -> str:
    """A digest of `foldline.<module>` and of every Foldline module that it can reach."""
    digests: dict[str, str] = {}
    pending = [f"foldline.{module}"]
    while pending:
        name = pending.pop()
        if name in digests or name.partition(".")[0] != "foldline":
            continue
        if source := _source(name):
            digests[name] = file_digest(source)
            pending += [name.rpartition(".")[0], *_mentions(source, family)]
    if f"foldline.{module}" not in digests:
        raise ValueError(f"there is no module foldline.{module}")
    return text_digest(repr(sorted(digests.items())))
