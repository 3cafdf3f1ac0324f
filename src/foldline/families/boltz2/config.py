"""Boltz-2's sizes, resolved from a checkpoint as upstream's predict command resolves them."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

TOKEN_TYPES = 33
GAP = 1
UNKNOWN = 22
ATOM_SLOTS = 14
ELEMENTS = 128
METHODS = 12
BOND_TYPES = 7
CONTACT_KINDS = 5
MAX_MSA_ROWS = 8192
MAX_TEMPLATES = 32
MAX_FORCED_CONTACTS = 1024
SIGMA_DATA = 16.0


@dataclasses.dataclass(frozen=True, kw_only=True)
class Overrides:
    """What the predict command imposes on any checkpoint. A `config.json` can change these."""

    pairformer_blocks: int = 64
    single_heads: int = 16
    pair_heads: int = 4
    pair_head_width: int = 32
    msa_width: int = 64
    msa_blocks: int = 4

    @staticmethod
    def read(path: Path | None) -> "Overrides":
        values = json.loads(path.read_text(encoding="utf-8")) if path else {}
        known = {field.name for field in dataclasses.fields(Overrides)}
        for key, value in values.items():
            if key not in known:
                raise ValueError(f"{path}: {key!r} is not a Boltz-2 setting")
            if type(value) is not int or value < 1:
                raise ValueError(f"{path}: {key} must be a positive integer, not {value!r}")
        return Overrides(**values)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(Overrides):
    """The defaults are the release's."""

    single_width: int = 384
    pair_width: int = 128
    atom_width: int = 128
    atom_pair_width: int = 16
    fourier_width: int = 256
    embedder_blocks: int = 3
    embedder_heads: int = 4
    template_width: int = 64
    template_blocks: int = 2
    template_heads: int = 4
    template_head_width: int = 32
    encoder_blocks: int = 3
    encoder_heads: int = 4
    token_blocks: int = 24
    token_heads: int = 16
    decoder_blocks: int = 3
    decoder_heads: int = 4
    conditioning_transitions: int = 2
    confidence_blocks: int = 8
    confidence_single_heads: int = 16
    confidence_pair_heads: int = 4
    confidence_head_width: int = 32
    nearest_contact: float = 4.0
    farthest_contact: float = 20.0

    @property
    def token_width(self) -> int:
        return 2 * self.single_width

    def write(self, path: Path) -> None:
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(Overrides)}
        path.write_text(json.dumps(values, indent=2) + "\n", encoding="utf-8")


_STACK = "confidence_model_args.pairformer_args"

# Each size's hyper-parameter, and upstream's value when that is absent.
_SIZES: dict[str, tuple[str, float | None]] = {
    "single_width": ("token_s", None),
    "pair_width": ("token_z", None),
    "atom_width": ("atom_s", None),
    "atom_pair_width": ("atom_z", None),
    "fourier_width": ("score_model_args.dim_fourier", 256),
    "embedder_blocks": ("embedder_args.atom_encoder_depth", None),
    "embedder_heads": ("embedder_args.atom_encoder_heads", None),
    "template_width": ("template_args.template_dim", None),
    "template_blocks": ("template_args.template_blocks", None),
    "template_heads": ("template_args.pairwise_num_heads", 4),
    "template_head_width": ("template_args.pairwise_head_width", 32),
    "encoder_blocks": ("score_model_args.atom_encoder_depth", None),
    "encoder_heads": ("score_model_args.atom_encoder_heads", None),
    "token_blocks": ("score_model_args.token_transformer_depth", None),
    "token_heads": ("score_model_args.token_transformer_heads", None),
    "decoder_blocks": ("score_model_args.atom_decoder_depth", None),
    "decoder_heads": ("score_model_args.atom_decoder_heads", None),
    "conditioning_transitions": ("score_model_args.conditioning_transition_layers", None),
    "confidence_blocks": (f"{_STACK}.num_blocks", None),
    "confidence_single_heads": (f"{_STACK}.num_heads", 16),
    "confidence_pair_heads": (f"{_STACK}.pairwise_num_heads", 4),
    "confidence_head_width": (f"{_STACK}.pairwise_head_width", 32),
    "nearest_contact": ("conditioning_cutoff_min", 4.0),
    "farthest_contact": ("conditioning_cutoff_max", 20.0),
}

# Each switch: the one value that Foldline implements, and upstream's when it is absent.
_SWITCHES: dict[str, tuple[Any, Any]] = {
    "num_bins": (64, None),
    "atom_feature_dim": (388, 128),
    "atoms_per_window_queries": (32, 32),
    "atoms_per_window_keys": (128, 128),
    "fix_sym_check": (True, False),
    "cyclic_pos_enc": (True, False),
    "bond_type_feature": (True, False),
    "use_no_atom_char": (False, False),
    "use_atom_backbone_feat": (False, False),
    "use_residue_feats_atoms": (False, False),
    "use_templates": (True, False),
    "use_templates_v2": (True, False),
    "run_trunk_and_structure": (True, True),
    "skip_run_structure": (False, False),
    "confidence_prediction": (True, True),
    "token_level_confidence": (True, True),
    "affinity_prediction": (False, False),
    "embedder_args.add_method_conditioning": (True, False),
    "embedder_args.add_modified_flag": (True, False),
    "embedder_args.add_cyclic_flag": (True, False),
    "embedder_args.add_mol_type_feat": (True, False),
    "template_args.min_dist": (3.25, 3.25),
    "template_args.max_dist": (50.75, 50.75),
    "template_args.num_bins": (38, 38),
    "score_model_args.transformer_post_ln": (False, False),
    "confidence_model_args.num_dist_bins": (64, 64),
    "confidence_model_args.add_s_to_z_prod": (True, False),
    "confidence_model_args.add_s_input_to_s": (True, False),
    "confidence_model_args.add_z_input_to_z": (True, False),
    "confidence_model_args.maximum_bond_distance": (0, 0),
    "confidence_model_args.confidence_args.num_plddt_bins": (50, 50),
    "confidence_model_args.confidence_args.num_pde_bins": (64, 64),
    "confidence_model_args.confidence_args.num_pae_bins": (64, 64),
    "confidence_model_args.confidence_args.use_separate_heads": (True, False),
    f"{_STACK}.post_layer_norm": (False, False),
    f"{_STACK}.no_update_s": (False, False),
}


def _look_up(tree: Any, path: str, absent: Any) -> Any:
    for key in path.split("."):
        if not isinstance(tree, Mapping) or key not in tree:
            return absent
        tree = tree[key]
    return tree


def resolve(checkpoint: Path, hyper_parameters: Mapping[str, Any], overrides: Overrides) -> Config:
    for path, (implemented, absent) in _SWITCHES.items():
        if (value := _look_up(hyper_parameters, path, absent)) != implemented:
            raise ValueError(
                f"{checkpoint}: its {path} is {value!r}; Foldline implements only {implemented!r}"
            )
    sizes: dict[str, Any] = {}
    for name, (path, absent) in _SIZES.items():
        value = _look_up(hyper_parameters, path, absent)
        kinds = (int, float) if isinstance(absent, float) else (int,)
        if type(value) not in kinds or value <= 0:
            raise ValueError(f"{checkpoint}: its {path} is {value!r}, which is no positive size")
        sizes[name] = kinds[-1](value)
    return Config(**dataclasses.asdict(overrides), **sizes)


def hyper_parameters(config: Config) -> dict[str, Any]:
    """The hyper-parameters that `resolve` turns into `config`."""
    values = {path: getattr(config, name) for name, (path, _) in _SIZES.items()}
    values |= {path: implemented for path, (implemented, _) in _SWITCHES.items()}
    tree: dict[str, Any] = {}
    for path, value in values.items():
        *groups, key = path.split(".")
        branch = tree
        for group in groups:
            branch = branch.setdefault(group, {})
        branch[key] = value
    return tree


# Like blocks have like sizes, so that they share graphs. As in the release's templates, the
# triangle attention's heads together are wider than the pair.
DEMO = Config(
    single_width=64,
    pair_width=32,
    atom_width=32,
    fourier_width=32,
    msa_width=32,
    template_width=32,
    single_heads=8,
    token_heads=8,
    confidence_single_heads=8,
    pair_heads=2,
    template_heads=2,
    confidence_pair_heads=2,
    embedder_heads=2,
    encoder_heads=2,
    decoder_heads=2,
    embedder_blocks=2,
    template_blocks=1,
    msa_blocks=2,
    pairformer_blocks=2,
    encoder_blocks=2,
    token_blocks=2,
    decoder_blocks=2,
    conditioning_transitions=1,
    confidence_blocks=1,
)
