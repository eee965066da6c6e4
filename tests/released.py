"""Release 0.1.0: what it stored, and its code."""

import io
import os
import subprocess
import sys
import tarfile

import pytest

from tests.support import ROOT

COMMIT = "8b8f237"


def unpack_data(folder):
    """A unit's store, two hubs', backups and exports, all simulated."""
    with tarfile.open(ROOT / "tests/fixtures/release-0.1.0.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def check_out(folder):
    found = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, capture_output=True)
    if found.returncode:
        pytest.skip("this copy has no git history, from which to take release 0.1.0")
    with tarfile.open(fileobj=io.BytesIO(found.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return folder


def old_enose(source, home, *arguments):
    command = [sys.executable, "-m", "edge", *map(str, arguments)]
    env = os.environ | {"ENOSE_HOME": str(home)}
    return subprocess.run(command, cwd=source, env=env, capture_output=True, text=True)
