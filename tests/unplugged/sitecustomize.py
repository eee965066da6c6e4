"""Hide the two native libraries that can switch a pump. Python runs this as it starts."""

import ctypes
import sys

_load = ctypes.CDLL.__init__


def _load_any_but_ni(library, name, *arguments, **options):
    if "nidaqmx" in str(name) or "nicai" in str(name):
        raise OSError(f"tests may not load {name}")
    _load(library, name, *arguments, **options)


ctypes.CDLL.__init__ = _load_any_but_ni
sys.modules["_lgpio"] = None
