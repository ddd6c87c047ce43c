"""Usage: python3 crypto/gen/__main__.py MODULE ARGUMENT... Runs a module of this package from any folder."""

import runpy
import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[2])
runpy.run_module("crypto.gen." + sys.argv.pop(1), run_name="__main__", alter_sys=True)
