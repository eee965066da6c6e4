"""What is decided of a control, a sample or a lot."""

from typing import Literal, NamedTuple

from msgspec import Struct

from edge.records.amounts import Limits, estimate
from edge.records.results import Change, Outcome, Untaught
from edge.records.values import Count, Label, Name


class Finding(NamedTuple):
    outcome: Outcome
    reason: str


class SampleDecision(Struct, frozen=True):
    sample: str  # empty for the runs that have no name
    outcome: Outcome
    reason: str
    results: tuple[str, ...]
    retest: bool = False  # another run could settle it
    amount: float | None = None
    amount_interval: tuple[float, float] | None = None


class Decision(Struct, frozen=True):
    outcome: Outcome
    reason: str
    expected: str | None = None
    repeats: int = 0  # the runs that count
    p_values: dict[str, float] | None = None
    significance: float | None = None
    false_pass: float | None = None  # for a lot of another taught class
    false_fail: float | None = None  # for a genuine lot
    untaught: Untaught | None = None  # measured, for a material that the library lacks
    samples: tuple[SampleDecision, ...] = ()
    limits: Limits | None = None
    amount: float | None = None  # of its middle sample
    amount_interval: tuple[float, float] | None = None  # it spans those of all its samples
    amount_unit: Label | None = None

    @property
    def amount_text(self) -> str:
        return estimate(self.amount, self.amount_interval, self.amount_unit)

    @property
    def risk(self) -> str:
        """How often such an outcome is wrong. Empty if it is no decision, or not a measured one."""
        risk = self._risk_of_the_claim
        if risk and self.limits and self.significance:
            risk += f"; up to {self.significance:.0%} of intervals miss the true amount"
        return risk

    @property
    def _risk_of_the_claim(self) -> str:
        if self.outcome == "fail" and self.false_fail is not None:
            return f"up to {self.false_fail:.0%} of genuine lots would fail"
        if self.outcome != "pass":
            return ""
        foreign = self.untaught or "how often an untaught material would pass is not measured"
        if self.false_pass is None:
            return str(foreign)
        return f"up to {self.false_pass:.0%} of lots of another taught class would pass; {foreign}"

    def __str__(self) -> str:
        return f"{self.reason} ({self.risk})" if self.risk else self.reason


class Excluded(Struct, frozen=True):
    """A run that was once in a lot."""

    id: str
    sample: str
    changes: tuple[Change, ...]  # that voided it, or moved it away


class Release(Struct, frozen=True, kw_only=True):
    number: str
    time: str
    who: str
    why: str = ""
    unit: str = ""  # empty where a hub released it
    lab: str = ""  # these three are for its certificate
    customer: str = ""
    supplier: str = ""
    controls: tuple[str, ...] = ()  # the blanks and standards that its certificate lists
    basis: str  # a fingerprint of the runs and the decision
    superseded: str = ""  # when that changed


class Lot(Decision, frozen=True, kw_only=True):
    """A lot's decision as it stands. Each change raises its revision."""

    version: Literal[1] = 1
    lot: Label
    unit_id: Name | None = None
    revision: Count = 0
    time: str = ""
    size: Count | None = None  # how many samples it has, if that was said
    own_size: Count | None = None  # as said here; a hub otherwise takes its units' word
    own_limits: Limits | None = None  # likewise
    results: tuple[str, ...] = ()
    excluded: tuple[Excluded, ...] = ()
    basis: str = ""
    released: bool = False  # and nothing has changed since
    superseded: bool = False  # it was released, and then something changed
    releases: tuple[Release, ...] = ()
    history: tuple[Change, ...] = ()


class JournalEntry(Struct, frozen=True, kw_only=True):
    """A change to the worklist or to a library's settings."""

    version: Literal[1] = 1
    id: Name
    unit_id: Name | None = None
    time: str
    who: str
    what: str
    why: str = ""
