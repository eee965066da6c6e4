"""How a trace is recorded, and how it is judged."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from edge.errors import EnoseError
from edge.records.values import Count, Label, Level, Seconds

SignalKind = Literal["volts", "ohms", "raw"]
UNITS = {"volts": "V", "ohms": "ohm", "raw": "raw"}  # as in a column named "TGS800 (V)"
_LATE_S = 20.0
_FOUND_LATE_S = 4.0  # a baseline that was found ends about two seconds before the onset


class Setup(Struct, frozen=True, kw_only=True):
    """How a trace was recorded. What a file cannot tell is None."""

    origin: Literal["measured", "simulated", "replayed", "file"]
    sensors: Annotated[tuple[Label, ...], Meta(min_length=1, max_length=256)]
    signal: SignalKind
    rate_hz: Annotated[float, Meta(gt=0)]
    baseline_s: Seconds
    duration_s: Seconds
    reaction_s: Seconds | None = None
    injection: Literal["syringe", "pump"] | None = None
    pump_s: Seconds | None = None
    circuit_v: float = 5.0
    ceiling_v: float = 5.0  # the highest voltage that the converter reports truly
    columns: str | None = None  # a file's sensor columns, as in --channels
    baseline_found: bool = False  # from the response's onset, and not stated by anyone
    stopped_s: Seconds | None = None  # after the onset, if it ended early as its answer was sure
    differences: tuple[Count, ...] = ()  # raw sensors, from 1, whose baseline is already taken off

    checked: bool = True  # False for files that only had to be computable
    without: tuple[Count, ...] = ()  # sensors that are recorded but not used, from 1

    @property
    def used(self) -> list[int]:
        return [n for n in range(len(self.sensors)) if n + 1 not in self.without]

    @property
    def stopped(self) -> bool:
        return self.stopped_s is not None

    @property
    def allowance_s(self) -> float:
        """How late a response may begin. That much of each recording's end is kept in reserve."""
        late_s = _FOUND_LATE_S if self.baseline_found else _LATE_S
        return min(late_s, (self.duration_s - self.baseline_s) / 3)

    @property
    def span_s(self) -> float:
        """What the recording holds after its onset, even with a late hand."""
        return self.stopped_s or round(self.duration_s - self.baseline_s - self.allowance_s, 1)

    def sensor(self, position: int) -> str:
        """The name of one of those in use."""
        return f"sensor {self.used[position] + 1} ({self.sensors[self.used[position]]})"


class MethodError(EnoseError, ValueError):
    """A ValueError too, so that a decoder reports it as it does any bad value."""


class Traits(NamedTuple):
    """What a method can do. Code asks this, and never for a method's name."""

    k: int  # unless one is chosen
    timed: bool  # its features follow time from the onset, so a recording can be cut short
    adapts: bool  # to drift, and to the labels that arrive
    knows_specimens: bool
    incremental: bool  # it takes in or gives up a sample without being fitted anew
    reported_ks: tuple[int, ...] = ()  # that an evaluation always gives


_TRAITS = {
    "learned": Traits(2, timed=True, adapts=True, knows_specimens=True, incremental=False),
    "paper": Traits(
        1, timed=False, adapts=False, knows_specimens=False, incremental=True, reported_ks=(1, 3)
    ),
}


class Method(Struct, frozen=True):
    name: Literal["learned", "paper"] = "learned"
    k: Annotated[int, Meta(ge=1, le=100)] | None = None
    significance: Level = 0.1
    novelty: Level = 0.05
    per_class: bool = False

    def __post_init__(self) -> None:
        if self.per_class and not self.traits.knows_specimens:
            raise MethodError(
                "method.per_class is not part of the paper's method: remove one of the two"
            )

    @property
    def traits(self) -> Traits:
        return _TRAITS[self.name]

    @property
    def neighbours(self) -> int:
        return self.k or self.traits.k

    def __str__(self) -> str:
        return f"{self.name}, k={self.neighbours}{', per class' * self.per_class}"


def atypical(novelty: float) -> float:
    """The share of genuine samples that are too odd to be identified: 12 % by default."""
    return round(2.4 * novelty, 12)
