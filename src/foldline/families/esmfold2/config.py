"""ESMFold2's settings, read from the publisher's config.json files as upstream reads them."""

import dataclasses
import json
import math
from pathlib import Path
from typing import Any

TOKEN_TYPES = 33
GAP = 1
RESIDUE_LETTERS = "ARNDCQEGHILKMFPSTWYVX"
FIRST_RESIDUE_TYPE = 2
UNKNOWN = FIRST_RESIDUE_TYPE + RESIDUE_LETTERS.index("X")
ATOM_SLOTS = 23
MAX_MSA_ROWS = 16384

# Upstream's `fold` imposes these, whatever config.json says.
DROPOUT = 0.3
SAMPLED_ROWS = 1024
COLUMN_MASK_RATE = 0.1
HIGHEST_SIGMA = 256.0

LANGUAGE_FOLDER = "ESMC-6B"

_HEAD = "structure_head."
_DENOISER = _HEAD + "diffusion_module."
_ATOMS = "atom_encoder."
_OLD_ATOMS = "inputs.atom_encoder."


def _at(default: Any, *paths: str) -> Any:
    """A setting with upstream's default, and its paths in config.json: the current one first."""
    return dataclasses.field(default=default, metadata={"paths": paths})


def _atoms(default: Any, name: str, old_name: str | None = None) -> Any:
    return _at(default, _ATOMS + name, _OLD_ATOMS + (old_name or name))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config:
    """The defaults are those of upstream's classes, which are not the release's values."""

    single_width: int = _at(384, "hidden_size", "d_single")
    pair_width: int = _at(256, "pairwise_hidden_size", "d_pair")
    max_offset: int = _at(32, "n_relative_residx_bins")
    max_copy_offset: int = _at(2, "n_relative_chain_bins")

    language_width: int = _at(2560, "lm_d_model")
    language_blocks: int = _at(80, "lm_num_layers")
    language_heads: int = _at(40)
    vocabulary: int = _at(64)
    language_mask_rate: float = _at(0.0, "lm_mask_pct")

    window: int = _at(128, "sliding_window", _OLD_ATOMS + "swa_window_size")
    embedder_atom_width: int = _atoms(128, "hidden_size", "d_atom")
    embedder_atom_heads: int = _atoms(4, "num_attention_heads", "n_heads")
    embedder_atom_blocks: int = _atoms(3, "num_hidden_layers", "n_blocks")
    embedder_expansion: int = _atoms(2, "expansion_ratio")
    twice_pooled_width: int = _at(
        768, _ATOMS + "token_hidden_size", _ATOMS + "output_dim", _OLD_ATOMS + "d_token"
    )
    position_base: float = _atoms(20.0, "spatial_rope_base_frequency")
    position_pairs: int = _atoms(2, "n_spatial_rope_pairs_per_axis")
    residue_base: float = _atoms(10000.0, "uid_rope_base_frequency")
    residue_pairs: int = _atoms(10, "n_uid_rope_pairs")

    adapter_blocks: int = _at(4, "lm_encoder.num_hidden_layers", "lm_encoder.n_layers")
    trunk_blocks: int = _at(24, "folding_trunk_num_hidden_layers", "folding_trunk.n_layers")
    readout_blocks: int = _at(2, "parcae_num_coda_layers", "parcae.coda_n_layers")
    has_msa: bool = _at(False, "msa_encoder.enabled")
    msa_width: int = _at(128, "msa_encoder.hidden_size", "msa_encoder.d_msa")
    outer_width: int = _at(32, "msa_encoder.outer_hidden_size", "msa_encoder.d_hidden")
    msa_blocks: int = _at(4, "msa_encoder.num_hidden_layers", "msa_encoder.n_layers")
    msa_heads: int = _at(8, "msa_encoder.num_attention_heads", "msa_encoder.n_heads_msa")
    msa_head_width: int = _at(32, "msa_encoder.head_width", "msa_encoder.msa_head_width")

    atom_width: int = _at(128, _DENOISER + _ATOMS + "hidden_size", _DENOISER + "c_atom")
    atom_heads: int = _at(
        4, _DENOISER + _ATOMS + "num_attention_heads", _DENOISER + "atom_num_heads"
    )
    atom_blocks: int = _at(
        3, _DENOISER + _ATOMS + "num_hidden_layers", _DENOISER + "atom_num_blocks"
    )
    token_width: int = _at(768, _DENOISER + "token_hidden_size", _DENOISER + "c_token")
    token_heads: int = _at(16, _DENOISER + "token_num_heads")
    token_blocks: int = _at(12, _DENOISER + "token_num_blocks")
    fourier_width: int = _at(256, _DENOISER + "fourier_dim")
    sigma_data: float = _at(16.0, _DENOISER + "sigma_data")

    first_level: float = _at(160.0, _HEAD + "inference_s_max")
    last_level: float = _at(0.0004, _HEAD + "inference_s_min")
    exponent: float = _at(8.0, _HEAD + "inference_p")
    churn: float = _at(0.605, _HEAD + "gamma_0")
    churn_above: float = _at(1.107, _HEAD + "gamma_min")
    noise_scale: float = _at(0.0, _HEAD + "noise_scale")
    step_scale: float = _at(1.0, _HEAD + "step_scale")

    distogram_bins: int = _at(128, _HEAD + "distogram_bins")
    confidence_blocks: int = _at(
        4, "confidence_head.num_hidden_layers", "confidence_head.folding_trunk.n_layers"
    )
    distance_bins: int = _at(128, "confidence_head.distogram_bins")
    plddt_bins: int = _at(50, "confidence_head.num_plddt_bins")
    pae_bins: int = _at(64, "confidence_head.num_pae_bins")
    pde_bins: int = _at(64, "confidence_head.num_pde_bins")

    @property
    def pooled_width(self) -> int:
        return self.twice_pooled_width // 2

    @property
    def input_width(self) -> int:
        """Pooled atoms, the token's type, its MSA profile and its mean deletion value."""
        return self.pooled_width + 2 * TOKEN_TYPES + 1

    @classmethod
    def read(cls, folder: Path) -> "Config":
        path = folder / "config.json"
        tree = _read_json(path)
        _refuse_switches(path, tree)
        # A section that is written but not switched off is on.
        values: dict[str, Any] = {"has_msa": isinstance(tree.get("msa_encoder"), dict)}
        for field in dataclasses.fields(cls):
            found = ((key, _find(tree, key)) for key in field.metadata["paths"])
            for key, value in found:
                if value is not None:
                    values[field.name] = _checked(path, key, value, type(field.default))
                    break
        language = tree.get("esmc_config")
        if language is None:
            path = folder / LANGUAGE_FOLDER / "config.json"
            language = _read_json(path)
        config = cls(**values)
        for name, keys in _LANGUAGE_KEYS.items():
            value = _checked(path, keys[0], language.get(keys[0], language.get(keys[-1])), int)
            if name in ("language_width", "language_blocks") and value != getattr(config, name):
                expected = getattr(config, name)
                raise ValueError(f"{path}: ESMC's {keys[0]} is {value}; ESMFold2 needs {expected}")
            values[name] = value
        return cls(**values)

    def write(self, folder: Path, *, language_inside: bool) -> None:
        language = {keys[0]: getattr(self, name) for name, keys in _LANGUAGE_KEYS.items()}
        language |= {"model_type": "esmc", "pad_token_id": 1, "mask_token_id": 32}
        tree: dict[str, Any] = {"model_type": "esmfold2", "type": "release"}
        settings = {
            field.metadata["paths"][0]: getattr(self, field.name)
            for field in dataclasses.fields(self)
            if field.metadata["paths"]
        }
        settings |= {_DENOISER + "c_z": self.pair_width}
        settings |= dict.fromkeys(
            ["single_inputs_size", _DENOISER + "c_s_inputs"], self.input_width
        )
        for key, value in settings.items():
            *sections, leaf = key.split(".")
            node = tree
            for section in sections:
                node = node.setdefault(section, {})
            node[leaf] = value
        if language_inside:
            tree["esmc_config"] = language
        else:
            write_json(folder / LANGUAGE_FOLDER / "config.json", language)
        write_json(folder / "config.json", tree)


_LANGUAGE_KEYS = {
    "language_width": ("hidden_size", "d_model"),
    "language_blocks": ("num_hidden_layers", "n_layers"),
    "language_heads": ("num_attention_heads", "n_heads"),
    "vocabulary": ("vocab_size",),
}

# The only value of each switch that is implemented. Each is upstream's default too.
_SWITCHES = {
    "type": "release",
    "num_recycles": None,
    "lm_encoder.enabled": True,
    "msa_encoder.overwrite": True,
    "msa_encoder_overwrite": True,
    _DENOISER + "transition_multiplier": 2,
}


def write_json(path: Path, tree: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(tree, indent=2, sort_keys=True) + "\n", encoding="utf-8")


def _read_json(path: Path) -> dict[str, Any]:
    try:
        tree = json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise ValueError(f"{path}: not a readable configuration: {error}") from error
    if not isinstance(tree, dict):
        raise ValueError(f"{path}: holds a {type(tree).__name__}, not settings")
    return tree


def _find(tree: Any, key: str) -> Any:
    for part in key.split("."):
        tree = tree.get(part) if isinstance(tree, dict) else None
    return tree


def _refuse_switches(path: Path, tree: dict[str, Any]) -> None:
    for key, supported in _SWITCHES.items():
        if (value := _find(tree, key)) not in (None, supported):
            raise ValueError(f"{path}: {key} is {json.dumps(value)}, which is not implemented")


def _checked(path: Path, key: str, value: Any, kind: type) -> Any:
    if kind is float and type(value) in (int, float) and 0 <= value < math.inf:
        return float(value)
    if kind is bool and type(value) is bool:
        return value
    if kind is int and type(value) is int and value > 0:
        return value
    wanted = {bool: "true or false", int: "a positive integer", float: "a number from zero"}[kind]
    raise ValueError(f"{path}: {key} must be {wanted}, not {value!r}")


FULL_SIZE = Config(
    trunk_blocks=48,
    has_msa=True,
    msa_head_width=16,
    exponent=7.0,
    churn=0.8,
    churn_above=1.0,
    noise_scale=1.003,
    step_scale=1.5,
    distogram_bins=64,
    distance_bins=39,
)
"""The release as others report it. Only stand-in weights use these values."""

DEMO = dataclasses.replace(
    FULL_SIZE,
    single_width=64,
    pair_width=32,
    language_width=64,
    language_blocks=3,
    language_heads=2,
    language_mask_rate=0.15,
    embedder_atom_width=64,
    embedder_atom_heads=2,
    embedder_atom_blocks=1,
    twice_pooled_width=128,
    adapter_blocks=1,
    trunk_blocks=3,
    readout_blocks=1,
    msa_width=32,
    outer_width=16,
    msa_blocks=2,
    msa_heads=4,
    msa_head_width=8,
    atom_width=64,
    atom_heads=2,
    atom_blocks=2,
    token_width=64,
    token_heads=4,
    token_blocks=2,
    fourier_width=32,
    confidence_blocks=1,
)
