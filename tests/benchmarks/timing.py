"""Benchmarks print ratios measured within one run. They assert answers, never times."""

import subprocess
import time
import timeit

from tests.support import ENOSE


def best(function, repeat=5):
    """Seconds for one call."""
    timer = timeit.Timer(function)
    first = timer.timeit(1)
    if first > 1:
        return first
    number = max(1, min(1000, int(0.05 / first)))
    return min(timer.repeat(repeat, number)) / number


def once(function):
    began = time.perf_counter()
    function()
    return time.perf_counter() - began


def cli(*arguments):
    """A function that runs the command in a new process."""
    return lambda: subprocess.run([*ENOSE, *map(str, arguments)], check=True, capture_output=True)


def spell(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 0)):
        if seconds >= size:
            return f"{seconds / (size or 1e-6):.3g} {unit}"
    raise ValueError(seconds)


def report(what, ours, peer=None, theirs=None):
    versus = f"; {peer} {spell(theirs)}, ratio {theirs / ours:,.2f}" if peer else ""
    print(f"\n{what}: {spell(ours)}{versus}", end="")
