"""Compact coordinates for any protein.

Stand-in weights scatter atoms past the last distance bin, which would leave the confidence
heads' distance input and the interface scores untested.
"""

import numpy as np
import torch

# An alpha helix's CA atoms, in Å and radians, and how helices pack.
_RADIUS, _RISE, _TURN = 2.3, 1.5, np.radians(100)
_HELIX_LENGTH, _HELICES_A_ROW, _SPACING = 14, 3, 9.5
# On this grid squared distances are exact in fp32, so rounding cannot move a pair across a bin.
_GRID = 1 / 32


def helical_bundle(places: np.ndarray) -> np.ndarray:
    """[residues, 3]: the CA atoms at these places along antiparallel helices that lie in rows."""
    helix, along = np.divmod(places, _HELIX_LENGTH)
    row, column = np.divmod(helix, _HELICES_A_ROW)
    height = np.where(helix % 2, _HELIX_LENGTH - 1 - along, along) - _HELIX_LENGTH / 2
    x = _SPACING * (column - 1) + _RADIUS * np.cos(_TURN * along)
    y = _SPACING * (row - 1) + _RADIUS * np.sin(_TURN * along)
    return np.stack([x, y, _RISE * height], axis=-1)


def compact_coordinates(features: dict[str, torch.Tensor], samples: int) -> torch.Tensor:
    """[samples, padded atoms, 3]. In odd samples most backbones are straight, and so no frames."""
    owner = features["atom_to_token"].argmax(-1)
    alpha = features["token_to_center_atom"].argmax(-1)
    conformers = features["ref_pos"] - features["ref_pos"][alpha][owner]
    structures = []
    for sample in range(samples):
        centres = torch.tensor(helical_bundle(np.arange(len(alpha)) + 5 * sample)).float()
        x = conformers + centres[owner]
        if sample % 2:
            straight = alpha[torch.arange(len(alpha)) % 4 > 0]
            x[straight - 1] = 2 * x[straight] - x[straight + 1]
        structures.append((x / _GRID).round() * _GRID * features["atom_pad_mask"][:, None])
    return torch.stack(structures)
