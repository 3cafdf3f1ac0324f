"""Checks a file against its pin, before anything opens it as a pickle."""

from pathlib import Path

from foldline.assets.pins import Asset, Folder
from foldline.workflow import StepError
from foldline.workflow.files import link
from foldline.workflow.fingerprints import file_digest, files_in


def mismatch(path: Path, asset: Asset) -> str | None:
    """How the file differs from the pinned one, if it does."""
    if (size := path.stat().st_size) != asset.size:
        return f"it has {size} bytes, not {asset.size}"
    if (digest := file_digest(path)) != asset.sha256:
        return f"its SHA-256 is {digest}, not {asset.sha256}"
    return None


def verify(source: Path, asset: Asset, out: Path) -> None:
    """Link `out` to `source` if that is the pinned file, under whatever name."""
    if not source.is_file():
        raise StepError(f"{source} is not a file; name {asset.name} itself")
    if difference := mismatch(source, asset):
        if source.resolve().name in asset.superseded or source.name in asset.superseded:
            raise StepError(
                f"{source} is an earlier preview, which the pinned version of the model cannot "
                f"use. It needs {asset.name}: leave `checkpoints` unset to fetch that."
            )
        raise StepError(
            f"{source.resolve()} is not {asset.name}: {difference}. It was not opened. "
            "Remove it, or leave `checkpoints` unset, to fetch the pinned file."
        )
    link(out, source)


def verify_folder(source: Path, folder: Folder, unpinned: bool, out: Path) -> None:
    """Fill `out` with links to the pinned files of `source`, or to all of them if `unpinned`."""
    if not source.is_dir():
        raise StepError(f"{source} is not a folder; name the one that holds the checkpoint's files")
    if unpinned:
        for path in files_in(source):
            link(out / path, source / path)
        return
    for name, asset in folder.files.items():
        difference = mismatch(source / name, asset) if (source / name).is_file() else "it is absent"
        if difference:
            raise StepError(
                f"{source / name} is not the pinned file: {difference}. To use another revision "
                "all the same, name the model in `unpinned`."
            )
        link(out / name, source / name)
