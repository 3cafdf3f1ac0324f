import re

import pytest
import torch

from foldline.families.openfold3 import checkpoint
from foldline.families.openfold3.config import Config
from foldline.families.openfold3.model import Model

TENSOR = "pairformer_stack.blocks.1.pair_stack.tri_mul_in.linear_z.weight"


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    checkpoint.write_stand_in("demo", folder / "checkpoint.pt", folder / "config.json")
    return folder


@pytest.fixture
def tensors(stand_in):
    return torch.load(stand_in / "checkpoint.pt")


@pytest.fixture
def load(stand_in, tmp_path):
    def load(stored):
        torch.save(stored, tmp_path / "edited.pt")
        return checkpoint.load(tmp_path / "edited.pt", stand_in / "config.json")

    return load


def test_the_released_sizes_have_upstreams_parameter_count():
    with torch.device("meta"):
        model = Model(Config())
    fourier_buffers = 2 * 256
    assert sum(p.numel() for p in model.parameters()) - fourier_buffers == 368_293_788


def test_stand_ins_leave_no_layer_at_zero(tensors):
    assert all(tensor.std() > 0 for tensor in tensors.values())


def test_stand_ins_have_the_same_bytes_under_any_name(stand_in, tmp_path):
    checkpoint.write_stand_in("demo", tmp_path / "other.pt", tmp_path / "other.json")
    assert (tmp_path / "other.pt").read_bytes() == (stand_in / "checkpoint.pt").read_bytes()


def test_a_training_checkpoint_gives_its_averaged_weights(tensors, load):
    raw = {f"model.{name}": tensor * 0 for name, tensor in tensors.items()}
    model = load({"state_dict": raw, "ema": {"params": tensors, "decay": 0.999}})
    assert torch.equal(model.trunk.blocks[1].pair.incoming.out.weight, tensors[TENSOR])


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        (TENSOR, None, f"{TENSOR} is missing"),
        ("surplus.weight", torch.ones(2), "surplus.weight is not part of the model"),
        (TENSOR, torch.ones(32, 31), f"{TENSOR} has shape [32, 31], not [32, 32]"),
        (TENSOR, torch.ones(32, 32).int(), f"{TENSOR} is not a floating-point tensor"),
        ("version_tensor", torch.tensor([1.0, 0, 0]), "version_tensor is 1.0.0"),
        (
            "sample_diffusion.diffusion_module.layer_norm_a.weight",
            torch.ones(128),
            "differs from diffusion_module.layer_norm_a.weight",
        ),
    ],
)
def test_a_wrong_tensor_is_refused_by_name(tensors, load, name, value, message):
    edited = {
        key: tensor for key, tensor in (tensors | {name: value}).items() if tensor is not None
    }
    with pytest.raises(ValueError, match=r"edited\.pt: .*" + re.escape(message)):
        load(edited)


def test_code_in_a_pickle_is_not_run(tensors, load, tmp_path):
    marker = tmp_path / "ran"

    class Marks:
        def __reduce__(self):
            return open, (str(marker), "w")

    with pytest.raises(ValueError, match="could run code"):
        load(tensors | {"extra": Marks()})
    assert not marker.exists()


def test_a_truncated_checkpoint_is_refused(stand_in, tmp_path):
    (tmp_path / "cut.pt").write_bytes((stand_in / "checkpoint.pt").read_bytes()[:100_000])
    with pytest.raises(ValueError, match=r"cut\.pt: not a readable checkpoint"):
        checkpoint.load(tmp_path / "cut.pt", stand_in / "config.json")


def test_an_unknown_setting_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"pair_widht": 32}')
    with pytest.raises(ValueError, match="pair_widht"):
        Config.read(tmp_path / "config.json")
