"""Real time, and a sampling schedule on any clock."""

import os
import sys
import time
from contextlib import suppress

from hal import Clock


class SystemClock:
    patience_s = 0.0

    def now(self) -> float:
        return time.perf_counter()  # monotonic() ticks only every 16 ms on Windows before 3.13

    def sleep(self, seconds: float) -> None:
        if seconds > 0:
            time.sleep(seconds)

    def favour_this_thread(self) -> None:
        """An ordinary thread can wait several milliseconds for a busy core."""
        if sys.platform == "linux":
            with suppress(PermissionError):  # the installed service has the right
                os.sched_setscheduler(0, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(1))


class Schedule:
    """Evenly spaced ticks from now. Lateness never accumulates; a missed tick is skipped."""

    def __init__(self, clock: Clock, rate_hz: float) -> None:
        self._clock, self._rate_hz = clock, rate_hz
        self._origin = clock.now()
        self._tick = 0

    def wait(self) -> float:
        """Sleep until the next tick, and return the time at which we woke."""
        elapsed = self._clock.now() - self._origin
        self._tick = max(self._tick, int(elapsed * self._rate_hz))
        self._clock.sleep(self._tick / self._rate_hz - elapsed)
        self._tick += 1
        return self._clock.now()
