"""Load a checkpoint folder with upstream's own loaders, and fold a case as its users do."""

import argparse
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from esm.models import esmfold2
from esm.models.esmc import EsmcModel
from esm.models.esmfold2 import conformers
from esm.models.esmfold2.config import default_module_flags
from esm.models.esmfold2.protein_utils import PROTEIN_REF_POS

from foldline.families.esmfold2.config import LANGUAGE_FOLDER

Tensors = dict[str, torch.Tensor]

# Upstream asks for CUDA autocast regions on every device; a CPU ignores them, loudly.
warnings.filterwarnings("ignore", message="(?s).*(autocast|CUDA is not available|No MSA provided)")


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--checkpoint", type=Path, required=True)
    parser.add_argument("--config", type=Path, help="not read: the checkpoint has its own")
    parser.add_argument("--case", type=Path, required=True, action="append")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--device", type=torch.device, default=torch.device("cpu"))
    return parser


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"


def load(folder: Path, device: torch.device) -> Any:
    """The folding model on `device`. Its ESMC stays on the host, in the type that is stored."""
    config = esmfold2.EsmFold2Config.from_pretrained(folder, **default_module_flags(folder))
    model = esmfold2.EsmFold2Model._load_pretrained(folder, config)
    language, model.esmc = model.esmc, None
    model.to(device, torch.float32)
    model.esmc = language or EsmcModel.from_pretrained(folder / LANGUAGE_FOLDER, device="cpu")
    return model.requires_grad_(False)


class Folder(esmfold2.ESMFold2InputBuilder):
    """Upstream's `fold` for one case, which returns the network's own outputs.

    Amino acids take their conformers from the table in upstream's package, not from its 400 MB
    pickle of every component.
    """

    def __init__(self, path: Path) -> None:
        conformers._CCD_MOLECULES = {}
        for code, atoms in PROTEIN_REF_POS.items():
            conformers._CCD_CONFORMERS[code] = {n: np.float32(x) for n, x in atoms.items()}
        self.case = json.loads(path.read_text(encoding="utf-8"))
        chains = [
            esmfold2.ProteinInput(
                id=chain["id"],
                sequence=chain["sequence"],
                msa=esmfold2.MSA.from_a3m(path.parent / chain["msa"]) if chain["msa"] else None,
            )
            for chain in self.case["chains"]
        ]
        query = esmfold2.StructurePredictionInput(sequences=chains)
        self.features: Tensors = super().prepare_input(query)[0]

    def prepare_input(self, input: None, seed: int, device: torch.device) -> tuple[Tensors, None]:
        return {name: value.to(device) for name, value in self.features.items()}, None

    def decode(self, output: Tensors, *_args: Any, **_kwargs: Any) -> Tensors:
        return output

    def run(self, model: Any, **changes: int) -> Tensors:
        options = self.case["options"] | changes
        output: Tensors = self.fold(
            model,
            None,
            num_loops=options["recycles"],
            num_sampling_steps=options["steps"],
            num_diffusion_samples=options["samples"],
            seed=self.case["seed"],
        )
        return output
