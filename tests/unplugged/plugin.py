"""No test can move a real pump, even on a wired Pi or PC, and nor can any process that it starts.

The product is not told. To it, the vendors' drivers are simply not installed.
"""

import os
from importlib import import_module
from pathlib import Path

import_module("tests.unplugged.sitecustomize")
_paths = [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, _paths))
# Installed releases run with `python -I`, which ignores that path. lgpio will not load unless it
# can make a pipe in this folder.
os.environ["LG_WD"] = "/proc"
