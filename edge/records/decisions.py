"""What is decided of a control, a sample or a lot."""

from typing import NamedTuple

from msgspec import Struct

from edge.records.results import Outcome, Untaught


class Finding(NamedTuple):
    outcome: Outcome
    reason: str


class SampleDecision(Struct, frozen=True):
    sample: str  # empty for the runs that have no name
    outcome: Outcome
    reason: str
    results: tuple[str, ...]
    retest: bool = False  # another run could settle it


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

    @property
    def risk(self) -> str:
        """How often such an outcome is wrong. Empty if it is no decision, or not a measured one."""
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
