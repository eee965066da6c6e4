"""What is stored of a run."""

from datetime import date
from enum import StrEnum, auto
from typing import Literal, Self

from msgspec import Struct, field
from msgspec.structs import replace

from edge.records.amounts import Limits, estimate, with_unit
from edge.records.doubts import Cause, Doubt
from edge.records.setup import Setup
from edge.records.values import Amount, Count, Fraction, Label, Name, Seconds, Sha256, period_name

Outcome = Literal["pass", "fail", "inconclusive"]
Kind = Literal["sample", "training", "blank", "standard"]


DEFAULT_LIBRARY = "default"


class Verdict(StrEnum):
    IDENTIFIED = auto()
    AMBIGUOUS = auto()
    UNKNOWN = auto()
    INVALID = auto()
    UNCLASSIFIED = auto()


class RunDetails(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What is said about a run before it starts."""

    id: Name | None = None  # on the worklist
    kind: Kind = "sample"
    sample: Label | None = None
    lot: Label | None = None
    operator: Label | None = None
    expected: Label | None = None  # for training, the label to learn
    amount: Amount | None = None  # for training, how much of it there is
    amount_unit: Label | None = None  # it must be its library's
    library: Label | None = None  # without it, the current one

    @property
    def library_of(self) -> str:
        return self.library or DEFAULT_LIBRARY

    @property
    def amount_text(self) -> str:
        return "" if self.amount is None else with_unit(f"{self.amount:.12g}", self.amount_unit)

    def __str__(self) -> str:
        control = self.kind if self.kind != "sample" else None
        lot, claim = self.lot and f"(lot {self.lot})", self.expected and f"as {self.expected}"
        amount = self.amount_text and f"at {self.amount_text}"
        return " ".join(filter(None, [control, self.sample, lot, claim, amount])) or "a sample"


class Change(Struct, frozen=True):
    time: str
    who: str
    what: str
    why: str = ""
    fields: tuple[str, ...] = ()  # of a result, that it set


class Neighbour(Struct, frozen=True):
    id: str
    label: str
    distance: float


class Untaught(Struct, frozen=True):
    """How often a class was identified as another, when it was left out of the library."""

    rate: Fraction  # the mean over classes
    worst_rate: Fraction
    worst: Label

    def __str__(self) -> str:
        return (
            f"with a class left out of this library, {self.rate:.0%} of its samples were "
            f"identified as another, and {self.worst_rate:.0%} for {self.worst}"
        )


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
    novelty: Fraction = 0.05  # the level at which it would be unknown
    novelty_p: Fraction | None = None
    typicality: dict[str, Fraction] = field(default_factory=dict)  # extrapolated below 0.05
    amount: float | None = None  # an estimate, for the class in `label`
    amount_interval: tuple[float, float] | None = None
    amount_unit: Label | None = None
    untaught: Untaught | None = None
    undertaught: tuple[Label, ...] = ()  # classes with too few specimens to judge a claim
    neighbours: tuple[Neighbour, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    notes: tuple[str, ...] = ()  # the doubts, in words
    drift: bool = False  # the library has gone stale, so the error rate is in doubt
    method: str = ""
    library_name: Label | None = None
    library: str = ""  # a fingerprint of the samples and labels that were used
    library_size: Count = 0

    @property
    def amount_text(self) -> str:
        """The estimate and its interval, or nothing."""
        return estimate(self.amount, self.amount_interval, self.amount_unit)

    def doubt(self, cause: Cause) -> Doubt | None:
        return next((doubt for doubt in self.doubts if doubt.code == cause), None)

    def doubting(self, *doubts: Doubt) -> Self:
        notes = (*self.notes, *map(str, doubts))
        return replace(self, doubts=(*self.doubts, *doubts), notes=notes)

    def unfit_as(self, why: str) -> Self:
        """To a reader of format 1, which knows no other word for it, this is drift."""
        return replace(self, drift=True).doubting(Doubt(Cause.UNFIT, {"why": why}))


class Result(Assessment, frozen=True, kw_only=True):
    """An assessment with its provenance. Each later change raises its revision."""

    version: Literal[1] = 1
    id: Name
    unit: Name
    unit_id: Name | None = None  # outlives a change of name; release 0.1.0 gives none
    measured_by: Name | None = None  # if it came in another unit's library
    period: Count = 1  # that unit's sensor period, which each recalibration ends
    sequence: Count = 0  # its place among the unit's records
    revision: Count = 0
    time: str = ""  # UTC, for people to read; nothing is ordered by it
    clock_synced: bool | None = None
    software: str = ""
    source: str = ""  # the file that it was imported from
    source_sha256: Sha256 | None = None
    taught: Label | None = None  # the true label, which puts it in the library
    known_as: Label | None = None  # the last label that it was given, even if since forgotten
    known_amount: Amount | None = None  # as taught
    specimen: Label | None = None
    answered_after_s: Seconds | None = None  # from the injection
    ticket: RunDetails = RunDetails()
    limits: Limits | None = None  # its lot's, which count in its outcome
    voided: bool = False
    former_lots: tuple[Label, ...] = ()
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

    @property
    def library_of(self) -> str:
        """The library that its claim or label belongs to."""
        return self.ticket.library_of

    @property
    def sensor_period(self) -> str:
        """Its name in the store that holds it, where that store's own unit has no name."""
        return period_name(self.measured_by or "", self.period)

    @property
    def known_amount_text(self) -> str:
        known = self.known_amount
        return "" if known is None else with_unit(f"{known:.12g}", self.amount_unit)

    @property
    def is_control(self) -> bool:
        return self.ticket.kind in ("blank", "standard")

    @property
    def in_doubt(self) -> bool:
        return bool(self.flags) or any(doubt.voids_the_error_rate for doubt in self.doubts)


class Filter(Struct, frozen=True, kw_only=True):
    """Which results, or the lots of which results. All but `search` are exact."""

    search: str = ""
    lot: str | None = None
    since: date | None = None  # in UTC, and both days count
    until: date | None = None
    outcome: str | None = None  # or a verdict
    unit: str | None = None
    library: str | None = None
    kind: Kind | None = None
    doubt: bool = False
