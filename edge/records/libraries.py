"""What is kept of a library beside its samples."""

from typing import Annotated, Literal, Self

from msgspec import Meta, Struct, field

from edge.records.results import Change
from edge.records.setup import Method, Setup
from edge.records.values import Count, Label, Seconds

FEWEST_FRESH = 5  # known samples in one round of a recalibration
MOST_FRESH = 20


class Timing(Struct, frozen=True, kw_only=True):
    """The part of a protocol that a library's recordings must share."""

    baseline_s: Annotated[float, Meta(ge=1, le=3600)]
    injection: Literal["syringe", "pump"]
    pump_s: Annotated[float, Meta(gt=0, le=86_400)]
    reaction_s: Annotated[float, Meta(gt=0, le=86_400)]
    purge_s: Seconds

    @classmethod
    def of(cls, setup: Setup) -> Self | None:
        """None for a file, which does not say."""
        if not (setup.reaction_s and setup.injection):
            return None
        return cls(
            baseline_s=setup.baseline_s,
            injection=setup.injection,
            pump_s=setup.pump_s or setup.reaction_s,
            reaction_s=setup.reaction_s,
            purge_s=round(setup.duration_s - setup.baseline_s - setup.reaction_s, 6),
        )

    def __str__(self) -> str:
        return f"{self.injection}, {self.baseline_s:g} + {self.reaction_s:g} + {self.purge_s:g} s"


class Watch(Struct):
    """The evidence for drift so far."""

    count: int = 0
    alarm_at: int | None = None
    evidence: list[float] = field(default_factory=list)
    library: str = ""  # the fingerprint that `seen` was measured against
    seen: dict[str, list[float]] = field(default_factory=dict)
    specimens: list[str] = field(default_factory=list)


class Drift(Struct):
    watch: Watch = field(default_factory=Watch)
    errors: dict[str, bool] = field(default_factory=dict)  # by result, in the order labelled
    first_shift: float = 0.0  # of the level, before those


class Forgotten(Struct, frozen=True):
    """What the last forget took away."""

    results: tuple[str, ...] = ()
    drift: Drift | None = None


class LibrarySettings(Struct, frozen=True, kw_only=True):
    name: Label
    method: Method | None = None  # without these two, it follows the configuration
    timing: Timing | None = None
    without: tuple[Count, ...] = ()  # sensors that are left out, from 1
    amount_unit: Label | None = None  # such as ppm
    sensor_changes: tuple[Change, ...] = ()
    portable: bool = False  # pooled from several units, and shown to work on one that it lacked


class LibraryInfo(Struct, frozen=True, kw_only=True):
    """What a unit tells of a library, so that a hub can judge as it does."""

    name: Label
    current: bool = False
    size: Count = 0
    method: Method = Method()
    timing: Timing | None = None
    without: tuple[Count, ...] = ()
    amount_unit: Label | None = None
    drift: bool = False
    unfit: str = ""  # why it is not fit for the unit's sensors
