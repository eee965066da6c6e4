"""Samples an hour, in simulated time, beside release 0.1.0 and the paper's preset."""

import json
import os
import subprocess
import sys

import pytest

from tests import released
from tests.support import ROOT


def worklist(tree, preset, each):
    command = [sys.executable, ROOT / "tests/benchmarks/worklist.py", preset, str(each)]
    env = os.environ | {"PYTHONPATH": str(tree)}
    return json.loads(subprocess.check_output(command, cwd=tree, env=env))


@pytest.mark.parametrize("each", [10, 35])
def test_samples_an_hour(tmp_path, each):
    old = worklist(released.check_out(tmp_path), "adaptive", each)
    new, paper = (worklist(ROOT, preset, each) for preset in ("adaptive", "paper"))
    print(f"\n{each} samples a class\n0.1.0: {old}\ntoday: {new}\nthe paper's preset: {paper}")
    print(f"{new['per_hour'] / old['per_hour']:.2f} times as many as 0.1.0")
    assert new["correct"] >= old["correct"]
