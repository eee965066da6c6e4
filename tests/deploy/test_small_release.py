"""A unit neither installs nor imports what only a notebook needs."""

import re
import subprocess
import sys

from tests.support import QUICK_TOML, ROOT

# To this script they are absent, and it notes each attempt to import one.
UNIT = """
import sys
from importlib import import_module

asked = []

class Absent:
    def find_spec(self, name, *_):
        if name in ("pandas", "sklearn", "matplotlib"):
            asked.append(name)
            raise ModuleNotFoundError(f"No module named {name!r}")

sys.meta_path.insert(0, Absent())
for module in ("edge.cli.serving", "edge.link.uplink", "edge.web"):
    import_module(module)
from edge import Lab

with Lab() as lab:
    for label in ("tea", "coffee") * 2:
        lab.teach(label)
    lab.measure()
    print(lab.library_report(lab.library()).count('class="figure"'), asked)
    for attempt in (lab.results().to_pandas, lambda: import_module("edge.estimators")):
        try:
            attempt()
        except ImportError as error:
            print(error)
"""


def test_a_release_holds_neither_pandas_nor_scikit_learn():
    """A release is refused if it has any wheel that is not in the pins."""
    pinned = set(re.findall(r"(?m)^([\w.-]+)==", (ROOT / "deploy/pins.txt").read_text()))
    assert "numba" in pinned
    assert not pinned & {"pandas", "scikit-learn", "scipy", "matplotlib"}


def test_a_unit_measures_and_draws_its_report_without_them_and_says_what_to_install(home):
    (home / "enose.toml").write_text(f"{QUICK_TOML}[sim]\nenabled = true\nspeed = 1e6")
    drawn, *errors = subprocess.check_output([sys.executable, "-c", UNIT], text=True).splitlines()
    assert drawn == "5 []"
    assert ['pip install ".[science]"' in error for error in errors] == [True, True]
