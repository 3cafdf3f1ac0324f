"""OpenFold3's sizes, and the constants that no checkpoint changes."""

import dataclasses
import json
from pathlib import Path

TOKEN_TYPES = 32
GAP = 31
ATOM_SLOTS = 23
SIGMA_DATA = 16.0


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config:
    """The defaults are the release's. A head's width is its block's width over the head count."""

    single_width: int = 384
    pair_width: int = 128
    msa_width: int = 64
    template_width: int = 64
    atom_width: int = 128
    atom_pair_width: int = 16
    embedder_width: int = 384
    token_width: int = 768
    fourier_width: int = 256
    outer_width: int = 32
    pair_heads: int = 4
    template_heads: int = 4
    single_heads: int = 16
    msa_heads: int = 8
    atom_heads: int = 4
    token_heads: int = 16
    pairformer_blocks: int = 48
    msa_blocks: int = 4
    template_blocks: int = 2
    atom_blocks: int = 3
    token_blocks: int = 24
    confidence_blocks: int = 4
    msa_sample_rows: int = 1024

    @property
    def input_width(self) -> int:
        """Pooled atoms, the token's type, its MSA profile and its mean deletions."""
        return self.embedder_width + 2 * TOKEN_TYPES + 1

    @classmethod
    def read(cls, path: Path) -> "Config":
        values = json.loads(path.read_text(encoding="utf-8"))
        known = {field.name for field in dataclasses.fields(cls)}
        for key, value in values.items():
            if key not in known:
                raise ValueError(f"{path}: {key!r} is not an OpenFold3 setting")
            if type(value) is not int or value < 1:
                raise ValueError(f"{path}: {key} must be a positive integer, not {value!r}")
        return cls(**values)

    def write(self, path: Path) -> None:
        path.write_text(json.dumps(dataclasses.asdict(self), indent=2) + "\n", encoding="utf-8")


DEMO = Config(
    single_width=64,
    pair_width=32,
    msa_width=32,
    template_width=32,
    atom_width=32,
    embedder_width=64,
    token_width=128,
    fourier_width=32,
    outer_width=16,
    pair_heads=2,
    template_heads=2,
    single_heads=4,
    msa_heads=4,
    atom_heads=2,
    token_heads=4,
    pairformer_blocks=3,
    msa_blocks=2,
    template_blocks=1,
    atom_blocks=2,
    token_blocks=3,
    confidence_blocks=1,
    msa_sample_rows=32,
)
