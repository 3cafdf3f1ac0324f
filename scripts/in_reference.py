"""Run a Foldline module in a reference's environment, where Foldline is not installed.

Usage: REFERENCE_PYTHON scripts/in_reference.py MODULE [ARGUMENT...]
"""

import runpy
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "src"))
runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
