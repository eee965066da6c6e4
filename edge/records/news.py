"""What a running unit is told, and what it tells."""

import time
from enum import StrEnum, auto
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from edge.records.results import Assessment, Result, RunDetails
from edge.records.values import Count, Label, Name, Seconds, new_id

Action = Literal["measure", "teach", "abort", "label", "update", "queue", "sensors"]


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
    label: Label | None = None
    specimen: Label | None = None
    result: Name | None = None  # the one to label
    ticket: RunDetails | None = None  # a measurement without one takes the worklist's next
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
    time_s: list[Seconds]
    volts: list[Annotated[list[float | None], Meta(max_length=256)]]


# A Command here is one that was just accepted.
News = Status | Live | Provisional | Reply | Result | Command
