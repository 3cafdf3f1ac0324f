"""Downloads pinned files into a cache that runs share."""

import os
import re
import time
from http import HTTPStatus
from pathlib import Path
from urllib.parse import urlsplit

import requests
from filelock import FileLock
from tqdm import tqdm

from foldline.assets.pins import Asset, Folder
from foldline.assets.verify import mismatch
from foldline.workflow import StepError
from foldline.workflow.files import link

_WAITS = (1.0, 4.0, 15.0, 60.0)
_TIMEOUT = 60
_PIECE = 1 << 16


class _Interrupted(Exception):
    """Worth another try."""


class _Bearer(requests.auth.AuthBase):
    """Requests drops this header when a redirect leaves the scheme, host or port."""

    def __init__(self, token: str) -> None:
        self._token = token

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self._token}"
        return request


def _hugging_face_token() -> _Bearer | None:
    """From where Hugging Face's own client keeps it. Never an argument, which logs would show."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    home = Path(os.environ.get("HF_HOME") or caches / "huggingface")
    saved = Path(os.environ.get("HF_TOKEN_PATH") or home / "token")
    token = os.environ.get("HF_TOKEN") or (saved.read_text("utf-8") if saved.is_file() else "")
    if not (token := token.strip()):
        return None
    # The HTTP library would quote a malformed header in its error.
    if not re.fullmatch("[!-~]+", token):
        raise StepError("the Hugging Face token holds a space or another character that none has")
    return _Bearer(token)


def fetch(asset: Asset, revision: str | None, cache: Path, out: Path) -> None:
    """Link `out` to the cached file. With `revision`, it comes from the gated repository."""
    cached = cache / "assets" / asset.sha256 / asset.name
    cached.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(cached.with_name("lock")):
        if not cached.exists():
            partial = cached.with_name("partial")
            _download(asset, revision, partial)
            if difference := mismatch(partial, asset):
                partial.unlink()
                raise StepError(f"the download is not {asset.name}: {difference}. It was deleted.")
            partial.replace(cached)
    link(out, cached)


def fetch_folder(folder: Folder, cache: Path, out: Path) -> None:
    for name, asset in folder.files.items():
        fetch(asset, None, cache, out / name)


def _download(asset: Asset, revision: str | None, partial: Path) -> None:
    url, auth, if_refused = asset.url, None, ""
    if revision:
        if asset.huggingface is None:
            raise StepError(f"{asset.name} is not on Hugging Face; leave `huggingface` unset")
        hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
        page = f"{hub}/{asset.huggingface.repository}"
        url = f"{page}/resolve/{revision}/{asset.huggingface.folder}/{asset.name}"
        auth = _hugging_face_token()
        if_refused = f" The repository is gated: ask for access at {page}, then set HF_TOKEN."
    for wait in (*_WAITS, None):
        try:
            return _resume(url, auth, asset.size, partial, if_refused)
        except _Interrupted as error:
            problem = f"{urlsplit(url).netloc} did not deliver {asset.name} ({error})"
            if wait is None:
                raise StepError(
                    f"{problem}. Try again, or name a copy that you have in `checkpoints`."
                ) from None
            print(f"{problem}; trying again in {wait:g} s", flush=True)
            time.sleep(wait)


def _resume(url: str, auth: _Bearer | None, size: int, partial: Path, if_refused: str) -> None:
    """Bring `partial` to `size` bytes, or just past it if the server's file is longer."""
    have = partial.stat().st_size if partial.exists() else 0
    if have >= size:
        return
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    try:
        with requests.get(url, headers=headers, auth=auth, stream=True, timeout=_TIMEOUT) as reply:
            status = reply.status_code
            if status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE and have:
                return
            if status == HTTPStatus.TOO_MANY_REQUESTS or status >= 500:
                raise _Interrupted(f"HTTP {status}")
            if status not in (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT):
                refused = status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
                raise StepError(f"{url} answered HTTP {status}.{if_refused if refused else ''}")
            have = have if status == HTTPStatus.PARTIAL_CONTENT else 0
            with (
                partial.open("ab" if have else "wb") as file,
                tqdm(total=size, initial=have, unit="B", unit_scale=True, mininterval=5) as bar,
            ):
                for piece in reply.iter_content(_PIECE):
                    bar.update(file.write(piece))
                    if file.tell() > size:
                        break
    except requests.RequestException as error:
        # Only its kind: its text may hold a signed address that we were redirected to.
        raise _Interrupted(type(error).__name__) from None
