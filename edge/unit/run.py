"""A measurement in progress, which the hardware thread shares with the others."""

import math
import queue
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edge.config import Config
from edge.traces import Trace
from hal import Frame, Signal, Weather


class Sure(NamedTuple):
    """The first `rows` of the trace have given a final answer, at this look."""

    look_s: float
    rows: int


class Looks:
    """A lookout says when it wants to see the trace, and the hardware thread says when it may."""

    def __init__(self) -> None:
        self._wishes: queue.SimpleQueue[float | Sure] = queue.SimpleQueue()
        self._reached: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._due_s: float | None = None

    def wait_until(self, time_s: float) -> bool:
        """For the lookout. False if the run ended first."""
        self._wishes.put(time_s)
        return self._reached.get()

    def end(self, sure: Sure | None = None) -> None:
        """From any thread: nobody waits any longer."""
        self._wishes.put(sure or math.inf)
        self._reached.put(False)

    def passing(self, time_s: float, patience_s: float) -> Sure | None:
        """For the hardware thread, after each frame."""
        if self._due_s is not None and time_s >= self._due_s:
            self._due_s = None
            self._reached.put(True)
        if self._due_s is None:
            with suppress(queue.Empty):
                wish = self._wishes.get(timeout=patience_s)
                if isinstance(wish, Sure):
                    return wish
                self._due_s = wish
        return None


@dataclass
class Run:
    """Only the hardware thread changes the frames, so others may read them."""

    frames: list[Frame] = field(default_factory=list)
    abort: threading.Event = field(default_factory=threading.Event)
    config: Config | None = None  # its library's, in place of the unit's own
    without: tuple[int, ...] = ()  # sensors that are not to be believed
    looks: Looks | None = None
    stopped_s: float | None = None  # the look at which it ended early
    failure: str = ""
    weather: Weather | None = None
    hint: Signal | None = None  # for the hardware thread to show while the sample reacts

    @property
    def elapsed_s(self) -> float:
        frames = self.frames
        return frames[-1].time_s - frames[0].time_s if frames else 0.0

    def trace(self) -> Trace | None:
        frames = self.frames[:]
        if not frames:
            return None
        time_s = np.array([frame.time_s for frame in frames])
        return Trace(np.round(time_s - time_s[0], 4), np.array([frame.volts for frame in frames]))
