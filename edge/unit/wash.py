"""Clean air until the sensors are steady, and how much longer that will take."""

from collections import deque

import numpy as np

from edge.arrays import Floats
from edge.config import Config
from edge.traces import checks
from hal import Frame

_WINDOW_S, _LOOK_EVERY_S = 20.0, 2.0


class Wash:
    def __init__(self, config: Config, began_s: float, min_s: float, max_s: float) -> None:
        self._config, self._began_s, self._min_s, self._max_s = config, began_s, min_s, max_s
        size = max(3, round(min(_WINDOW_S, min_s or 5) * config.protocol.rate_hz))
        self._window: deque[Frame] = deque(maxlen=size)
        self._course: list[tuple[float, float]] = []  # seconds, and the least unsteadiness so far
        self._look_at_s = self.elapsed_s = 0.0
        self.is_steady = False

    @property
    def is_done(self) -> bool:
        """After the longest time it is done in any case, and the checks decide."""
        return self.is_steady or self.elapsed_s >= self._max_s

    @property
    def ends_by(self) -> float:
        return self._began_s + self._max_s

    def add(self, frame: Frame) -> None:
        self._window.append(frame)
        self.elapsed_s = frame.time_s - self._began_s
        if self.elapsed_s < self._look_at_s or len(self._window) != self._window.maxlen:
            return
        self._look_at_s = self.elapsed_s + _LOOK_EVERY_S
        time_s, volts, _ = map(np.array, zip(*self._window, strict=True))
        rate = checks.unsteadiness(time_s, volts, self._config.rig.circuit_v)
        least = min(rate, self._course[-1][1]) if self._course else rate
        self._course.append((self.elapsed_s, least))
        is_long_enough = self.elapsed_s >= self._min_s
        self.is_steady = is_long_enough and rate <= self._config.protocol.steady_per_min

    def level(self) -> Floats:
        """The sensors' volts at its end."""
        return np.asarray(np.mean([frame.volts for frame in list(self._window)[-5:]], axis=0))

    def left_s(self, earlier: "Wash | None") -> float | None:
        """As long as an earlier wash took from the same unsteadiness on, if there was one."""
        least_s, most_s = self._min_s - self.elapsed_s, self._max_s - self.elapsed_s
        if least_s >= most_s:
            return max(0.0, most_s)
        if not (earlier and earlier._course):
            return None
        reached_s = self.elapsed_s
        if self._course:
            seconds, rates = zip(*reversed(earlier._course), strict=True)
            reached_s = float(np.interp(self._course[-1][1], rates, seconds))
        return max(0.0, least_s, min(earlier.elapsed_s - reached_s, most_s))
