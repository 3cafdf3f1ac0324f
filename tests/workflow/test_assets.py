"""Fetching and verifying, against servers on the loopback interface."""

import contextlib
import hashlib
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from foldline.assets import fetch as fetching
from foldline.assets.fetch import fetch
from foldline.assets.pins import Asset
from foldline.assets.verify import verify
from foldline.workflow import ROOT, StepError

CONTENT = random.Random(0).randbytes(300_000)
TOKEN = "hf_made_up_for_this_test"
REVISION = "0123456789" * 4
VERIFIED = "results/openfold3/weights/released/checkpoint.pt"


class Handler(BaseHTTPRequestHandler):
    """Follows the server's script of a status, a redirect or "cut" a request, then serves."""

    def do_GET(self):
        self.server.requests.append((self.path, dict(self.headers)))
        action = self.server.script.pop(0) if self.server.script else None
        body, status = self.server.content, 200
        if isinstance(action, int):
            body, status = b"", action
        elif action and action.startswith("http"):
            body, status = b"", 302
        elif self.headers["Range"] and action != "ignore range":
            body, status = body[int(self.headers["Range"][len("bytes=") : -1]) :], 206
        self.send_response(status)
        if status == 302:
            self.send_header("Location", action)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if action == "cut" else body)

    def log_message(self, *args):
        pass


@contextlib.contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.script, server.content = [], [], CONTENT
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def server(monkeypatch, tmp_path):
    with serving() as server:
        monkeypatch.setattr(fetching, "_WAITS", (0, 0))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_TOKEN_PATH", str(tmp_path / "token"))
        monkeypatch.delenv("HF_TOKEN", raising=False)
        yield server


@pytest.fixture
def asset(server):
    return Asset(
        name="model.pt",
        size=len(CONTENT),
        sha256=hashlib.sha256(CONTENT).hexdigest(),
        url=f"{server.url}/open/model.pt",
        huggingface={"repository": "lab/model", "folder": "checkpoints"},
        superseded=["preview.pt"],
    )


@pytest.fixture
def get(asset, tmp_path):
    def get(revision=None, name="out"):
        fetch(asset, revision, tmp_path / "cache", tmp_path / name)
        return (tmp_path / name).read_bytes()

    return get


def test_runs_at_once_share_one_download(server, get):
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda name: get(name=name), "abc")) == [CONTENT] * 3
    assert len(server.requests) == 1


@pytest.mark.parametrize("script", [[429, 503], ["cut"], ["cut", "ignore range"]])
def test_interruptions_are_retried(server, get, script):
    server.script = list(script)
    assert get() == CONTENT
    assert ("Range" in server.requests[-1][1]) == ("cut" in script)


def test_a_later_run_resumes_after_giving_up(server, get):
    server.script = ["cut", 500, 500]
    with pytest.raises(StepError, match=r"did not deliver model\.pt \(HTTP 500\)"):
        get()
    assert get() == CONTENT
    assert "Range" in server.requests[-1][1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(CONTENT[::-1], "SHA-256"), (CONTENT[:-1], "bytes"), (CONTENT + b"!", "bytes")],
    ids=["altered", "short", "long"],
)
def test_a_wrong_file_never_enters_the_cache(server, get, tmp_path, content, cause):
    server.content = content
    with pytest.raises(StepError, match=cause):
        get()
    assert {p.name for p in tmp_path.rglob("*") if p.is_file()} <= {"lock"}


@pytest.mark.parametrize("status", [401, 403])
def test_a_gated_file_says_where_to_ask(server, get, status):
    server.script = [status]
    with pytest.raises(StepError, match=f"access at {server.url}/lab/model, then set HF_TOKEN"):
        get(REVISION)
    assert len(server.requests) == 1


def test_the_token_goes_to_the_hub_alone(server, get, tmp_path):
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    with serving() as storage:
        server.script = [f"{storage.url}/signed"]
        assert get(REVISION) == CONTENT
    ((path, headers),) = server.requests
    assert path == f"/lab/model/resolve/{REVISION}/checkpoints/model.pt"
    assert headers["Authorization"] == f"Bearer {TOKEN}"
    assert TOKEN not in str(storage.requests)


def test_the_open_route_sends_no_token(server, get, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    get()
    assert TOKEN not in str(server.requests)


def test_a_malformed_token_is_not_quoted(get, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", f"{TOKEN}\nsecond line")
    with pytest.raises(StepError) as error:
        get(REVISION)
    assert TOKEN not in str(error.value)


def test_a_preview_is_refused_by_name(asset, tmp_path):
    (tmp_path / "preview.pt").write_bytes(b"old")
    with pytest.raises(StepError, match=r"preview\.pt is an earlier preview.*needs model\.pt"):
        verify(tmp_path / "preview.pt", asset, tmp_path / "out")


@pytest.fixture
def config(asset, tmp_path):
    pins = yaml.safe_load((ROOT / "config/pins.yaml").read_text())
    pins["openfold3"]["checkpoint"] = asset.model_dump()
    (tmp_path / "pins.yaml").write_text(yaml.safe_dump(pins))
    return {"pins": tmp_path / "pins.yaml", "cache": tmp_path / "cache"}


def test_the_workflow_fetches_without_recording_the_token(
    server, config, new_workflow, tmp_path, monkeypatch
):
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    gated = config | {"huggingface": {"openfold3": REVISION}}
    result = new_workflow.run(VERIFIED, "--printshellcmds", **gated)
    assert (new_workflow.folder / VERIFIED).read_bytes() == CONTENT
    assert server.requests[0][1]["Authorization"] == f"Bearer {TOKEN}"
    assert TOKEN not in result.stdout
    assert not [p for p in tmp_path.rglob("*") if p.is_file() and TOKEN.encode() in p.read_bytes()]


def test_an_own_file_is_used_only_while_it_matches(server, config, new_workflow, tmp_path):
    own = tmp_path / "my weights {1}.pt"
    own.write_bytes(CONTENT)
    config |= {"checkpoints": {"openfold3": own}}
    assert new_workflow.make(VERIFIED, **config).read_bytes() == CONTENT

    own.write_bytes(CONTENT[::-1])
    result = new_workflow.run("results/openfold3/model_fp32.bundle", **config)
    assert result.returncode == 1
    assert "is not model.pt: its SHA-256" in result.stdout
    assert not list(new_workflow.folder.rglob("export*"))
    assert own.read_bytes() == CONTENT[::-1]
    assert not server.requests


FOLDER = "results/esmfold2/weights/released/checkpoint"


@pytest.fixture
def folder_config(asset, config):
    pins = yaml.safe_load(config["pins"].read_text())
    pins["esmfold2"]["checkpoint"] = {"files": {"inner/model.bin": asset.model_dump()}}
    pins["esmfold2"]["variants"] = {"fast": {"files": {"fast.bin": asset.model_dump()}}}
    config["pins"].write_text(yaml.safe_dump(pins))
    return config


def test_a_folder_and_its_variant_share_what_was_fetched(server, folder_config, new_workflow):
    folder = new_workflow.make(FOLDER, **folder_config)
    assert (folder / "inner/model.bin").read_bytes() == CONTENT
    new_workflow.make(FOLDER, variants={"esmfold2": "fast"}, **folder_config)
    assert [path.name for path in folder.glob("[!.]*")] == ["fast.bin"]
    assert len(server.requests) == 1


def test_another_revision_of_a_folder_needs_asking_for(folder_config, new_workflow, tmp_path):
    own = tmp_path / "own"
    (own / "inner").mkdir(parents=True)
    (own / "inner/model.bin").write_bytes(CONTENT)
    config = folder_config | {"checkpoints": {"esmfold2": own}}
    new_workflow.make(FOLDER, **config)

    (own / "inner/model.bin").write_bytes(b"later")
    assert "model.bin is not the pinned file" in new_workflow.run(FOLDER, **config).stdout
    folder = new_workflow.make(FOLDER, unpinned="esmfold2", **config)
    assert (folder / "inner/model.bin").read_bytes() == b"later"
