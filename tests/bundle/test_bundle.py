"""The container, as the Python and native readers both see it."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose
from safetensors.numpy import load_file

from foldline.bundle import Bundle, BundleError, layout, write_bundle

# Written once and never again: every later version must still read it, and draw the same numbers.
# Its program takes glycines, and returns a normal draw times the weight 2 as their coordinates.
FIXTURE = Path(__file__).parent / "data/format1.bundle"
FIXTURE_DIGEST = "0f1430b37f56d0fee542aefde6a7713b"
FIXTURE_FIRST_ATOM = [-2.3476436, 0.07509148, -0.9403485]
MANIFEST = {"family": "toy", "target": {"backend": "cpu"}}


@pytest.fixture
def run_natively(tmp_path):
    (tmp_path / "in.fasta").write_text(">job\nGG\n")

    def run(bundle):
        command = [Path(sys.prefix) / "bin/foldline-run", "--bundle", bundle, "--input", "in.fasta"]
        command += ["--out", "out", "--trace", "."]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")

    return run


@pytest.fixture
def assert_refused(run_natively, tmp_path):
    def check(data, reason=""):
        path = tmp_path / "damaged.bundle"
        path.write_bytes(data)
        with pytest.raises(BundleError) as refusal:
            Bundle(path).verify()
        native = run_natively(path)
        assert native.returncode == 2
        for message in (str(refusal.value), native.stderr):
            assert str(path) in message
            assert reason in message

    return check


def split(data):
    """The header, and where the payloads start."""
    start = 16 + int.from_bytes(data[8:16], "little")
    return json.loads(data[16:start]), start


def flipped(data, position, bit=0):
    return data[:position] + bytes([data[position] ^ 1 << bit]) + data[position + 1 :]


def test_sections_round_trip_in_model_connect_s_container(tmp_path):
    large = random.Random(0).randbytes(5_000_001)
    (tmp_path / "large").write_bytes(large)
    path = tmp_path / "new/a.bundle"
    digest = write_bundle(path, MANIFEST, {"large": tmp_path / "large", "empty": b"", "é/x": b"1"})

    bundle = Bundle(path)
    bundle.verify()
    assert (bundle.digest, bundle.manifest["format"]) == (digest, 1)
    assert [bundle.read(name) for name in ("large", "empty", "é/x")] == [large, b"", b"1"]
    with pytest.raises(BundleError, match="no section 'other'"):
        bundle.read("other")

    data = path.read_bytes()
    header, start = split(data)
    assert data[:8] == b"BUNDLE\x01\x00"
    assert header.keys() == {"format", "family", "task", "backend", "sections"}
    for name, place in header["sections"].items():
        assert place.keys() == {"offset", "length"}
        assert (start + place["offset"]) % 256 == 0
        assert data[start + place["offset"] :][: place["length"]] == bundle.read(name)


def test_bytes_and_digest_depend_on_content_alone(tmp_path):
    first = write_bundle(tmp_path / "a", MANIFEST, {"x": b"1", "y": b"2"})
    write_bundle(tmp_path / "b", dict(reversed(MANIFEST.items())), {"y": b"2", "x": b"1"})
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert write_bundle(tmp_path / "c", MANIFEST, {"x": b"1", "y": b"3"}) != first


def test_a_failed_write_leaves_the_old_bundle(tmp_path):
    digest = write_bundle(tmp_path / "a", MANIFEST, {})
    with pytest.raises(IsADirectoryError):
        write_bundle(tmp_path / "a", MANIFEST, {"folder": tmp_path})
    with pytest.raises(ValueError, match="reserved"):
        write_bundle(tmp_path / "a", MANIFEST, {"foldline.json": b""})
    assert [path.name for path in tmp_path.iterdir()] == ["a"]
    assert Bundle(tmp_path / "a").digest == digest


def test_format_1_is_still_read_and_folds_as_it_did(run_natively, tmp_path):
    bundle = Bundle(FIXTURE)
    bundle.verify()
    assert bundle.digest == FIXTURE_DIGEST
    assert run_natively(FIXTURE).returncode == 0
    coordinates = load_file(tmp_path / "job.safetensors")["coordinates"]
    assert_allclose(coordinates[0, 0], FIXTURE_FIRST_ATOM, rtol=1e-6)


@pytest.mark.parametrize("length", [0, 5, 12, 100, 1000, -33, -1])
def test_a_truncated_bundle_is_refused(assert_refused, length):
    assert_refused(FIXTURE.read_bytes()[:length], "is truncated")


def test_each_kind_of_alteration_is_named(assert_refused):
    data = FIXTURE.read_bytes()
    header, start = split(data)
    weights = header["sections"]["weights"]
    assert_refused(b">job\nGG\n", "is not a bundle")
    assert_refused(data + b"\0", "bytes follow")
    assert_refused(flipped(data, 14), "longer than 100 MiB")
    assert_refused(data.replace(b'"backend":"cpu"', b'"backend":"gpu"', 1), "header or manifest")
    assert_refused(data.replace(b'"set":"demo"', b'"set":"real"'), "header or manifest")
    assert_refused(flipped(data, start + weights["offset"]), "section 'weights'")
    assert_refused(flipped(data, start + weights["offset"] + weights["length"]), "gap")
    assert_refused(data.replace(b'"foldline.json"', b'"another.model"'), "not a Foldline bundle")


def test_any_flipped_bit_is_refused(assert_refused):
    data, rng = FIXTURE.read_bytes(), random.Random(0)
    _, start = split(data)
    for position in rng.sample(range(start), 100) + rng.sample(range(start, len(data)), 100):
        assert_refused(flipped(data, position, rng.randrange(8)))


@pytest.mark.parametrize("number", ["FORMAT", "CONTAINER_FORMAT"])
def test_a_newer_format_asks_for_an_upgrade(assert_refused, monkeypatch, tmp_path, number):
    with monkeypatch.context() as patch:
        patch.setattr(layout, number, 2)
        write_bundle(tmp_path / "newer", MANIFEST, {})
    assert_refused((tmp_path / "newer").read_bytes(), "upgrade Foldline")
