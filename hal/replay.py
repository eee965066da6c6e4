"""Recordings played back in place of sensors."""

import bisect
import itertools
import math
from collections.abc import Sequence

from hal import MEASURING, Air, Clock, Frame, Signal
from hal.clock import Schedule

Take = tuple[Sequence[float], Sequence[Sequence[float]]]  # seconds from 0; rows of volts


class Playback:
    """Plays the next recording from the start of each baseline, and rests on its first row."""

    def __init__(self, recordings: Sequence[Take], clock: Clock) -> None:
        self._upcoming = itertools.cycle(recordings)
        self._times, self._rows = recordings[0]
        self._clock = clock
        self._began = math.inf

    def watch(self, signal: Signal) -> None:
        if signal is Signal.PREPARE:
            self._times, self._rows = next(self._upcoming)
            self._began = self._clock.now()
        elif signal not in MEASURING:
            self._began = math.inf

    def volts(self, time_s: float) -> Sequence[float]:
        row = bisect.bisect(self._times, time_s - self._began + 1e-6) - 1
        return self._rows[max(row, 0)]


class ReplaySampler:
    def __init__(self, playback: Playback, rate_hz: float, clock: Clock) -> None:
        self._playback, self._rate_hz, self._clock = playback, rate_hz, clock

    def start(self) -> None:
        self._schedule = Schedule(self._clock, self._rate_hz)

    def read(self) -> Frame:
        time_s = self._schedule.wait()
        return Frame(time_s, self._playback.volts(time_s))

    def stop(self) -> None:
        """There is no device to release."""

    def cross_check(self) -> list[Sequence[float]]:
        return [self._playback.volts(self._clock.now())]


class NoFlow:
    """A replay has no pumps; this only remembers what they would be doing."""

    air = Air.STILL

    def set(self, air: Air) -> None:
        self.air = air
