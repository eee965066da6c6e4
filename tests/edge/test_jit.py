import os
import subprocess
import sys

import pytest

KERNEL = """
from edge.jit import kernel
from numba import int64

@kernel(int64)
def double(n):
    return 2 * n

print(double(21), sum(double.stats.cache_hits.values()))
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "doubling.py").write_text(KERNEL)

    def run(**env):
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | env
        command = [sys.executable, "-c", "import doubling"]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True).split()

    return run


def test_a_damaged_cache_is_rebuilt(run, tmp_path):
    def zero_the_middle(data):
        return data[:500] + bytes(1000) + data[1500:]

    assert run() == ["42", "0"]
    for pattern, damage in [("*.nbi", lambda data: b""), ("*.nbc", zero_the_middle)]:
        (file,) = tmp_path.rglob(pattern)
        file.write_bytes(damage(file.read_bytes()))
        assert run() == ["42", "0"]
    assert run() == ["42", "1"]


def test_runs_with_nowhere_to_cache(run, tmp_path):
    (tmp_path / "__pycache__").touch()  # a file in the way stops even root
    blocked = str(tmp_path / "__pycache__" / "x")
    assert run(NUMBA_CACHE_DIR=blocked, XDG_CACHE_HOME=blocked, HOME=blocked) == ["42", "0"]
    assert not list(tmp_path.rglob("*.nbi"))


def test_the_default_method_never_loads_the_compiler():
    """It would take more of the service's memory than all else together."""
    code = """
import sys
import edge.cli, edge.library.classifying, edge.library.validation, edge.unit.service, edge.web
from edge.conformal.classifier import Classifier
from edge.features import extract
from edge.records import Method
from tests.support import blobs, synthetic

extract(*synthetic(), Method(), 60)
for size in (1, 30):
    Classifier(blobs().take(range(size)), Method()).answer(blobs().features[0])
print("numba" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
