"""Time that passes only when someone sleeps."""

import math
import time


class VirtualClock:
    """Runs at most `speed` times as fast as real time. A slow host slows it; nothing is missed."""

    patience_s = 50.0

    def __init__(self, speed: float = math.inf) -> None:
        self._speed = speed
        self._now = self._unpaced_s = self._real_due = 0.0

    def now(self) -> float:
        return self._now

    def sleep(self, seconds: float) -> None:
        if seconds <= 0:
            return
        self._now += seconds
        self._unpaced_s += seconds / self._speed
        if self._unpaced_s > 0.02:
            real = time.perf_counter()
            self._real_due = max(self._real_due + self._unpaced_s, real - 0.05)
            self._unpaced_s = 0.0
            time.sleep(max(0.0, self._real_due - real))

    def favour_this_thread(self) -> None:
        """This time waits for whoever keeps it."""
