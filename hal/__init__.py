"""Hardware: small protocols, and a backend for each kind of rig."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import NamedTuple, Protocol


class HardwareError(Exception):
    """A device failed. The message names the device and what to check."""


class Frame(NamedTuple):
    """One reading of every sensor. A reading that was lost is NaN, and `fault` says why."""

    time_s: float
    volts: Sequence[float]
    fault: str = ""


class Air(Enum):
    """What flows through the chamber, as the states of (inlet pump, outlet pump, valve)."""

    STILL = (False, False, False)
    CLEAN = (True, True, False)
    SAMPLE = (True, True, True)


class Signal(StrEnum):
    """What the unit tells its operator."""

    WARMING = auto()
    READY = auto()
    BUSY = auto()
    PREPARE = auto()
    INJECT = auto()
    LIKELY = auto()  # provisional, and one label
    UNSURE = auto()  # provisional, and anything else
    SOON = auto()  # the answer is expected in a few seconds
    IDENTIFIED = auto()
    AMBIGUOUS = auto()
    UNKNOWN = auto()
    INVALID = auto()
    UNCLASSIFIED = auto()
    REJECTED = auto()  # a lot, a blank or a standard has failed
    FAULT = auto()


MEASURING = (Signal.BUSY, Signal.PREPARE, Signal.INJECT, Signal.LIKELY, Signal.UNSURE, Signal.SOON)


class Press(Enum):
    SHORT = auto()
    LONG = auto()


class Clock(Protocol):
    patience_s: float  # how long it stands still for a computation. Real time waits for nobody

    def now(self) -> float:
        """Monotonic seconds."""

    def sleep(self, seconds: float) -> None:
        """Wait; return at once if `seconds` is not positive."""

    def favour_this_thread(self) -> None:
        """Ask that the calling thread wake on time, whatever else is running."""


class Sampler(Protocol):
    def start(self) -> None:
        """Begin a run of frames from now, reopening the device if it had failed."""

    def read(self) -> Frame:
        """Wait for the next frame, or raise HardwareError within a bounded time."""

    def stop(self) -> None:
        """End the run. Safe at any time."""

    def cross_check(self) -> list[Sequence[float]]:
        """End the run, and scan in other ways, which move only an input that is open."""


class Flow(Protocol):
    def set(self, air: Air) -> None: ...


class Panel(Protocol):
    def show(self, signal: Signal) -> None: ...

    def listen(self, on_press: Callable[[Press], None]) -> None:
        """Report presses. `on_press` runs on another thread and must only enqueue."""


class Weather(NamedTuple):
    temperature_c: float
    humidity_pct: float


class Climate(Protocol):
    def read(self) -> Weather | None:
        """None if it does not answer. It takes the bus, so never call it during a recording."""


class Display(Protocol):
    answers: bool

    def show(self, lines: Sequence[str]) -> None:
        """Only draws, so any thread may call it."""

    def flush(self, until: float) -> None:
        """Send as much as the bus can carry before that time. Never raises."""


@dataclass(frozen=True)
class Rig:
    sampler: Sampler
    flow: Flow
    panel: Panel
    clock: Clock
    climate: Climate | None = None
    display: Display | None = None
