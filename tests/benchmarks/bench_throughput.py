"""Samples an hour, in simulated time, beside release 0.1.0 and the paper's preset."""

import json
import os
import subprocess
import sys

from tests import released
from tests.support import ROOT


def worklist(tree, preset):
    command = [sys.executable, ROOT / "tests/benchmarks/worklist.py", preset]
    env = os.environ | {"PYTHONPATH": str(tree)}
    return json.loads(subprocess.check_output(command, cwd=tree, env=env))


def test_samples_an_hour(tmp_path):
    old, new = worklist(released.check_out(tmp_path), "adaptive"), worklist(ROOT, "adaptive")
    print(f"\n0.1.0: {old}\ntoday: {new}\nthe paper's preset: {worklist(ROOT, 'paper')}")
    print(f"{new['per_hour'] / old['per_hour']:.2f} times as many as 0.1.0")
    assert new["correct"] >= old["correct"]
