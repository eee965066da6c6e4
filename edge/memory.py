"""Keep a process that runs for months about as small as what it holds."""

import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # see mallopt(3)


def return_freed_memory() -> None:
    """Call it before any thread starts.

    Left alone, glibc gives each thread a heap that keeps the largest arrays it ever held. With a
    large library that comes to 100 MB.
    """
    if platform.libc_ver()[0] == "glibc":
        import ctypes  # `enose --help` does without

        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 1_000_000)
        mallopt(_M_TRIM_THRESHOLD, 4_000_000)
