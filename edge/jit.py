"""Compile Numba kernels at import, through a cache that is never trusted."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

log = logging.getLogger(__name__)
F = TypeVar("F", bound=Callable[..., Any])

# Read-only parameters accept writable arrays too, so each kernel compiles once.
VECTOR = numba.types.Array(numba.float64, 1, "C", readonly=True)
MATRIX = numba.types.Array(numba.float64, 2, "C", readonly=True)


def helper(function: F, **options: Any) -> F:
    """Compile a function that only kernels call. It is cached as part of them."""
    return cast(F, numba.njit(nogil=True, error_model="numpy", **options)(function))


def vectorised(function: F) -> F:
    """A helper whose sums may be reordered. NaN and infinity keep their meaning."""
    return helper(function, fastmath={"reassoc", "contract"})


def kernel(*argument_types: Any) -> Callable[[F], F]:
    """Compile now, so that no measurement ever waits for the compiler."""

    def decorate(function: F) -> F:
        try:
            compiled: Any = _cached(function, argument_types)
        except Exception as error:  # noqa: BLE001 - unpickling can raise anything
            log.debug("compiling %s without a cache: %r", function.__name__, error)
            compiled = helper(function)
            compiled.compile(argument_types)
        compiled.disable_compile()
        return cast(F, compiled)

    return decorate


def _cached(function: Callable[..., Any], argument_types: tuple[Any, ...]) -> Any:
    # Numba neither syncs nor checks its cache, and damaged machine code would crash the process.
    compiled: Any = helper(function, cache=True)
    folder = Path(compiled.stats.cache_path)
    stem = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
    seal = folder / f"{stem}.sha256"

    def files() -> list[Path]:
        return sorted(folder.glob(f"{stem}-*.nb[ic]"))

    def digest() -> bytes:
        return hashlib.sha256(b"".join(file.read_bytes() for file in files())).digest()

    if not seal.exists() or seal.read_bytes() != digest():
        for file in files():
            file.unlink()
    compiled.compile(argument_types)
    if not compiled.stats.cache_hits:
        seal.write_bytes(digest())
    return compiled
