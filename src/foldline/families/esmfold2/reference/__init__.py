"""Drives the pinned `esm` package. Runs in its environment, by scripts/in_reference.py."""

import sys
from unittest import mock

# Upstream imports its other models, its web client and its file writers along with ESMFold2, and
# folding calls none of them. Without them it needs few packages, and can download nothing.
_UNUSED = (
    "Bio",
    "scipy.spatial.distance",
    "esm.models.esmc.compatibility",
    "esm.models.esmc.tokenizer",
    "esm.models.esmfold2.hf_adapter",
    "esm.utils.compression",
    "esm.utils.misc",
    "esm.utils.structure.molecular_complex",
    "esm.utils.structure.protein_chain",
)
for _name in _UNUSED:
    sys.modules.setdefault(_name, mock.MagicMock())
# Its optional Triton kernels are never selected, and importing them can need a C compiler.
sys.modules.setdefault("esm.models.esmfold2.kernels", None)  # type: ignore[arg-type]
