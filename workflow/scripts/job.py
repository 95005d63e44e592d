"""Runs one job of the workflow: `job.py RULE LOG OUTPUT... -- [WILDCARD=NAME]`."""

import importlib.util
import signal
import sys
from pathlib import Path

signal.signal(signal.SIGINT, signal.SIG_DFL)  # until there is something to clean up

# The package that belongs to these rules, also under a Python that has another or none:
# beside this folder in a checkout, and above it in a wheel.
here = Path(__file__).resolve()
package = here.parents[3] if here.parents[2].name == "_bundle" else here.parents[1] / "pagesweep"
spec = importlib.util.spec_from_file_location("pagesweep", package / "__init__.py")
assert spec and spec.loader
sys.modules["pagesweep"] = module = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)

sys.exit(importlib.import_module("pagesweep.run.jobs").main(*sys.argv[1:]))
