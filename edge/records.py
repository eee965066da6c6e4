"""What the unit stores and says. Plain data, which imports without NumPy."""

import secrets
import time
from enum import StrEnum, auto
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from edge.errors import EnoseError

# Safe as one level of a topic, a URL or a file name.
Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]*$(?!\n)", max_length=64)]
Label = Annotated[str, Meta(pattern=r"^[^\x00-\x1f\x7f]+$(?!\n)", max_length=200)]
Sha256 = Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Level = Annotated[float, Meta(gt=0, lt=1)]
Count = Annotated[int, Meta(ge=0, le=2**31 - 1)]
Seconds = Annotated[float, Meta(ge=0, le=86_400)]
Action = Literal["measure", "teach", "abort", "label", "update", "queue", "sensors"]
Outcome = Literal["pass", "fail", "inconclusive"]
Kind = Literal["sample", "training", "blank", "standard"]
SignalKind = Literal["volts", "ohms", "raw"]
UNITS = {"volts": "V", "ohms": "ohm", "raw": "raw"}  # as in a column named "TGS800 (V)"


def new_id() -> str:
    return secrets.token_hex(12)


def clean_label(text: str, what: str = "label") -> str:
    """A name as typed, without the spaces around it."""
    label = " ".join(text.split())
    joined = label.replace("\u200c", "").replace("\u200d", "")  # Persian and emoji need these
    if not (joined and joined.isprintable() and len(label) <= 200):
        raise EnoseError(f"the {what} must have 1 to 200 printable characters, not {text[:40]!r}")
    return label


def sensor_numbers(text: str) -> tuple[int, ...]:
    """As typed: "3, 7"."""
    words = text.replace(",", " ").split()
    if not all(word.isdecimal() and len(word) < 4 for word in words):
        raise EnoseError(f"give sensors by their numbers, like 3,7, not {text[:40]!r}")
    return tuple(map(int, words))


class Verdict(StrEnum):
    IDENTIFIED = auto()
    AMBIGUOUS = auto()
    UNKNOWN = auto()
    INVALID = auto()
    UNCLASSIFIED = auto()


class Phase(StrEnum):
    WARMING = auto()
    READY = auto()
    WASH = auto()
    BASELINE = auto()
    INJECT = auto()
    REACTION = auto()
    PURGE = auto()
    FAULT = auto()
    OFFLINE = auto()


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

    checked: bool = True  # False for files that only had to be computable
    without: tuple[Count, ...] = ()  # sensors that are recorded but not used, from 1

    @property
    def used(self) -> list[int]:
        return [n for n in range(len(self.sensors)) if n + 1 not in self.without]

    def sensor(self, position: int) -> str:
        """The name of one of those in use."""
        return f"sensor {self.used[position] + 1} ({self.sensors[self.used[position]]})"


class Ticket(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What is said about a run before it starts."""

    id: Name | None = None  # on the worklist
    kind: Kind = "sample"
    sample: Label | None = None
    lot: Label | None = None
    operator: Label | None = None
    expected: Label | None = None  # for training, the label to learn


class Change(Struct, frozen=True):
    time: str
    who: str
    what: str
    why: str = ""


class Method(Struct, frozen=True):
    name: Literal["learned", "paper"] = "learned"
    k: Annotated[int, Meta(ge=1, le=100)] | None = None
    significance: Level = 0.1
    novelty: Level = 0.05
    per_class: bool = False

    @property
    def neighbours(self) -> int:
        return self.k or (1 if self.name == "paper" else 2)

    def __str__(self) -> str:
        return f"{self.name}, k={self.neighbours}{', per class' * self.per_class}"


class Neighbour(Struct, frozen=True):
    id: str
    label: str
    distance: float


class Assessment(Struct, frozen=True, kw_only=True):
    """What a sample is, and how far to trust that."""

    verdict: Verdict
    reason: str = ""
    label: Label | None = None  # the forced prediction, whatever the verdict
    prediction_set: tuple[Label, ...] = ()
    p_values: dict[str, Fraction] = field(default_factory=dict)
    confidence: Fraction | None = None
    credibility: Fraction | None = None
    significance: Fraction = 0.1
    novelty_p: Fraction | None = None
    neighbours: tuple[Neighbour, ...] = ()
    notes: tuple[str, ...] = ()
    drift: bool = False  # the library has gone stale, so the error rate is in doubt
    method: str = ""
    library: str = ""  # a fingerprint of the samples and labels that were used
    library_size: Count = 0


class Result(Assessment, frozen=True, kw_only=True):
    """An assessment with its provenance. Each later change raises its revision."""

    version: Literal[1] = 1
    id: Name
    unit: Name
    sequence: Count = 0  # its place among the unit's records
    revision: Count = 0
    time: str = ""  # UTC, for people to read; nothing is ordered by it
    clock_synced: bool | None = None
    software: str = ""
    source: str = ""  # the file that it was imported from
    taught: Label | None = None  # the true label, which puts it in the library
    specimen: Label | None = None
    ticket: Ticket = Ticket()
    outcome: Outcome | None = None  # of a blank, a standard, or a sample with an expected class
    outcome_reason: str = ""
    responses: tuple[float, ...] = ()  # of a blank or a standard: each sensor's peak
    flags: tuple[str, ...] = ()  # failed controls that put it in doubt
    temperature_c: float | None = None
    humidity_pct: float | None = None
    history: tuple[Change, ...] = ()
    earlier: tuple[Assessment, ...] = ()  # from before it was classified again
    setup: Setup | None = None
    trace_sha256: Sha256 | None = None


class Provisional(Assessment, frozen=True, kw_only=True):
    """An early look at a measurement that is still running. It is never stored."""

    version: Literal[1] = 1
    provisional: Literal[True] = True
    id: Name
    after_s: Seconds  # since the injection


class Command(Struct, frozen=True, kw_only=True):
    """An order to a unit, from its button, the command line, MQTT or the page."""

    version: Literal[1] = 1
    id: Name
    action: Action
    expires: float  # Unix time
    label: Label | None = None
    specimen: Label | None = None
    result: Name | None = None  # the one to label
    ticket: Ticket | None = None  # a measurement without one takes the worklist's next
    without: tuple[Count, ...] = ()  # for "sensors"
    who: Label | None = None
    why: Label | None = None


def command(action: Action, *, valid_s: float = 30.0, **details: Any) -> Command:
    return Command(id=new_id(), action=action, expires=time.time() + valid_s, **details)


class Reply(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    id: Name
    ok: bool
    message: str = ""
    result: Name | None = None  # the id that the measurement will have


class Status(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    state: Phase
    detail: str = ""
    software: str = ""
    library_size: Count = 0
    next: Ticket | None = None
    queued: Count = 0
    without: tuple[Count, ...] = ()  # sensors that are left out
    update: str = ""  # how the last update went
    drift: bool = False
    backlog: Count = 0
    disk_free_mb: Count = 0
    time: float = 0.0  # the unit's own idea of Unix time


class Live(Struct, frozen=True, kw_only=True):
    """What is new in a running measurement. For watching only: the trace is the record."""

    version: Literal[1] = 1
    id: Name
    phase: Phase
    remaining_s: Seconds  # at most, in this phase
    time_s: list[Seconds]
    volts: list[Annotated[list[float | None], Meta(max_length=256)]]


# A Command here is one that was just accepted.
News = Status | Live | Provisional | Reply | Result | Command
