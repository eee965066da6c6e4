import _ctypes
import shutil
import subprocess
import sys

import pytest


@pytest.fixture
def drivers(tmp_path):
    """Files that would load, under the names of the real ones."""
    (tmp_path / "_lgpio.py").touch()
    for name in ("libnidaqmx.so", "nicaiu.dll", "other.so"):
        shutil.copy(
            getattr(_ctypes, "__file__", None) or pytest.skip("no library"), tmp_path / name
        )
    return tmp_path


@pytest.mark.parametrize(
    ("code", "loads"),
    [
        ("import _lgpio", False),
        ("import ctypes; ctypes.cdll.LoadLibrary('./libnidaqmx.so')", False),
        ("import ctypes; ctypes.cdll.LoadLibrary('./nicaiu.dll')", False),
        ("import ctypes; ctypes.cdll.LoadLibrary('./other.so')", True),
    ],
)
def test_no_driver_loads_here_or_in_a_child(drivers, monkeypatch, code, loads):
    child = subprocess.run([sys.executable, "-c", code], cwd=drivers, capture_output=True)
    assert (child.returncode == 0) == loads
    monkeypatch.chdir(drivers)
    monkeypatch.syspath_prepend(drivers)
    if not loads:
        with pytest.raises((ImportError, OSError)):
            exec(code)
