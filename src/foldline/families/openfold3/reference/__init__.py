"""Drives the pinned `openfold3` package. Runs in its environment, by scripts/in_reference.py."""

import sys
from unittest import mock

# Upstream imports RDKit's drawing and never draws. It needs X11's libraries, which servers lack.
sys.modules.setdefault("rdkit.Chem.Draw", mock.MagicMock())
