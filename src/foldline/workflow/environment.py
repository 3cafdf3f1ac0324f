"""The Python environment of a family's pinned reference."""

import json
import subprocess
from pathlib import Path

from filelock import FileLock

from foldline.assets.pins import Package
from foldline.workflow import StepError
from foldline.workflow.files import link, read_json, write_json
from foldline.workflow.fingerprints import text_digest

_LIST_PACKAGES = """
import importlib.metadata, json, platform
# Backwards, so that of two copies on the path the one that is imported wins.
found = list(importlib.metadata.distributions())[::-1]
packages = {d.name.lower().replace("_", "-"): d.version for d in found if d.name}
print(json.dumps({"python": platform.python_version(), **dict(sorted(packages.items()))}))
"""


def versions(python: Path | str) -> dict[str, str]:
    """Of Python itself, and of every package that it sees."""
    listing = subprocess.run([python, "-P", "-c", _LIST_PACKAGES], capture_output=True, text=True)
    if listing.returncode:
        raise StepError(f"{python} is not a working Python 3.11 or later:\n{listing.stderr}")
    return dict(json.loads(listing.stdout))


def provide(
    pin: Package, requirements: Path, existing: Path | None, base: str, cache: Path, out: Path
) -> None:
    """Describe an interpreter with the pinned package in `out`, making one unless it exists."""
    if existing:
        _describe(existing, pin, out)
        return
    wheel = f"{pin.package}=={pin.version} --hash=sha256:{pin.sha256}\n"
    recipe = wheel + requirements.read_text(encoding="utf-8") + versions(base)["python"]
    folder = cache / "envs" / f"{pin.package}-{text_digest(recipe)[:16]}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    description = folder / "environment.json"
    python = folder / "bin/python"
    with FileLock(f"{folder}.lock"):
        if not (description.exists() and python.exists()):
            subprocess.run([base, "-m", "venv", "--clear", folder], check=True)
            (folder / "wheel.txt").write_text(wheel, encoding="utf-8")
            install = [str(python), "-m", "pip", "install", "--disable-pip-version-check"]
            subprocess.run([*install, "-r", requirements], check=True)
            install += ["--ignore-requires-python"] if pin.ignore_requires_python else []
            subprocess.run([*install, "--no-deps", "-r", folder / "wheel.txt"], check=True)
            _describe(python, pin, description)
    # A link, so that the rule runs again if the cache is emptied.
    link(out, description)


def _describe(python: Path, pin: Package, out: Path) -> None:
    found = versions(python)
    if found.get(pin.package) != pin.version:
        has = f"{pin.package} {found[pin.package]}" if pin.package in found else f"no {pin.package}"
        raise StepError(f"{python} has {has}, but the reference is {pin.package} {pin.version}")
    write_json(out, {"interpreter": str(python), "versions": found})


def interpreter(description: Path) -> str:
    return str(read_json(description)["interpreter"])
