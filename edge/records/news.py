"""What a running unit is told, and what it tells."""

import time
from enum import StrEnum, auto
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from edge.errors import EnoseError
from edge.records.libraries import LibraryInfo
from edge.records.results import Assessment, Result, RunDetails
from edge.records.values import Amount, Count, Label, Name, Seconds, new_id

RUN_ACTIONS = ("measure", "teach", "abort")  # only these need the hardware
Action = Literal[
    "measure", "teach", "abort", "update",
    "queue", "edit", "move", "remove",
    "label", "forget", "unforget", "reclassify", "amend", "void", "unvoid",
    "rename", "sensors", "configure", "rearm", "recalibrate", "use", "delete",
    "size", "limits", "release",
]  # fmt: skip
Detail = Literal["kind", "sample", "lot", "operator", "expected", "library", "amount"]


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
    unit_id: Name | None = None  # where two units share a name, the one that is meant
    simulated: bool = False  # refuse it on a real rig
    library: Label | None = None  # without it, the current one
    label: Label | None = None
    to: Label | None = None  # a class's new name
    specimen: Label | None = None
    amount: Amount | None = None
    amount_unit: Label | None = None  # of the amount or the limits, if it was given
    limits: tuple[Amount | None, Amount | None] | None = None  # of a lot: least and most
    result: Name | None = None
    results: tuple[Name, ...] = ()
    entry: Name | None = None  # on the worklist
    all: bool = False
    new_period: bool = False  # even if the last recalibration is unfinished, or only just done
    ticket: RunDetails | None = None  # a measurement without one takes the worklist's next
    tickets: tuple[RunDetails, ...] = ()
    details: dict[Detail, Label | None] = field(default_factory=dict)  # null clears one
    position: Count | None = None  # from 1
    lot: Label | None = None
    customer: Label | None = None  # these two go on a released lot's certificate
    supplier: Label | None = None
    size: Count | None = None
    without: tuple[Count, ...] = ()
    settings: dict[str, str | int | float | bool | None] = field(default_factory=dict)
    confirm: bool = False  # the answer to a question, such as whether a name is really new
    who: Label | None = None
    why: Label | None = None


def command(action: Action, *, valid_s: float = 30.0, **details: Any) -> Command:
    """Checked as if it had come over the network."""
    details.setdefault("id", new_id())
    order = Command(action=action, expires=time.time() + valid_s, **details)
    try:
        return msgspec.json.decode(msgspec.json.encode(order), type=Command)
    except msgspec.ValidationError as error:
        raise EnoseError(f"that is no valid {action}: {error}") from error


class Reply(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    id: Name
    ok: bool
    message: str = ""
    result: Name | None = None  # the id that the measurement will have
    question: bool = False  # send it again with `confirm`, under a new id, to go ahead
    later: bool = False  # send it again in a moment


class Underway(Struct, frozen=True, kw_only=True):
    """The run that is being measured."""

    id: Name  # that its result will have
    details: RunDetails
    by_syringe: bool = True  # so someone must inject the sample
    baseline_s: Seconds = 0.0


class Status(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    state: Phase
    detail: str = ""
    software: str = ""
    unit_id: Name | None = None
    names: tuple[Name, ...] = ()  # every name that it has had, today's last
    simulated: bool = False
    running: Underway | None = None
    washing: bool = False  # by itself, while it is ready
    latest: Name | None = None  # its newest result, unless a newer one waits to be stored
    libraries: tuple[LibraryInfo, ...] = ()
    worklist: tuple[RunDetails, ...] = ()  # its first entries
    warnings: tuple[str, ...] = ()
    audit: bool = False  # it asks the hub what that holds
    library_size: Count = 0
    next: RunDetails | None = None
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
    inject_in_s: Seconds | None = None  # an estimate during the wash, and exact after it
    answer_in_s: Seconds | None = None  # an estimate
    answer_within_s: Seconds | None = None  # at most
    time_s: list[Seconds]
    volts: list[Annotated[list[float | None], Meta(max_length=256)]]


# A Command here is one that was just accepted.
News = Status | Live | Provisional | Reply | Result | Command
