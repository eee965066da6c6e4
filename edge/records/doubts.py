"""Reasons to distrust an answer. Logic reads the code, and people read the words."""

from enum import StrEnum, auto

from msgspec import Struct, field


class Cause(StrEnum):
    THIN_CLASS = auto()
    THIN_LIBRARY = auto()
    REPEATS_IGNORED = auto()
    DRIFT = auto()
    UNFIT = auto()
    NOTED = auto()  # by release 0.1.0, which gave only words
    SMALL_LIBRARY = auto()
    EMPTY_SET = auto()
    CUT_SHORT = auto()
    SENSORS_LEFT_OUT = auto()
    BEYOND_RANGE = auto()
    EDGE_OF_RANGE = auto()
    OFF_CURVE = auto()
    FEW_LEVELS = auto()
    FEW_AMOUNTS = auto()
    OTHER_SENSORS = auto()


_WORDS = {
    Cause.THIN_CLASS: (
        "too few specimens to promise an error rate: "
        "a class needs {needed}, and {label} has {count}"
    ),
    Cause.THIN_LIBRARY: "too few specimens to promise an error rate: {count} of {needed}",
    Cause.REPEATS_IGNORED: (
        "the paper's method ignores repeats of a specimen, so its error rate may not hold"
    ),
    Cause.DRIFT: (
        "the sensors have drifted from the library, so the error rate is in doubt: "
        "run `enose recalibrate`"
    ),
    Cause.UNFIT: "the library is not yet fit for this unit's sensors, as {why}",
    Cause.NOTED: "{words}",
    Cause.SMALL_LIBRARY: "the library needs {needed} samples to recognise an unknown odour",
    Cause.EMPTY_SET: "it is not a typical {label}, but no other label fits better",
    Cause.CUT_SHORT: "it ends early, so only its first {seconds} s were compared",
    Cause.SENSORS_LEFT_OUT: "judged without sensor {sensors}",
    Cause.BEYOND_RANGE: "if it is {label}, its amount is {side} the taught range of {range}",
    Cause.EDGE_OF_RANGE: "the estimate is extrapolated, {side} the taught range of {range}",
    Cause.OFF_CURVE: "it is unlike {label} at any of the taught amounts",
    Cause.FEW_LEVELS: (
        "too few different amounts to promise an interval: {label} needs {needed}, and has {count}"
    ),
    Cause.FEW_AMOUNTS: (
        "too few specimens with an amount to promise an interval: "
        "{label} needs {needed}, and has {count}"
    ),
    Cause.OTHER_SENSORS: (
        "the amounts were taught on other sensors, so the interval is no promise: "
        "teach {needed} specimens of {label} on these, at {levels} amounts or more"
    ),
}
_OF_THE_INTERVAL = (Cause.FEW_LEVELS, Cause.FEW_AMOUNTS, Cause.OTHER_SENSORS)
_HARMLESS = (
    Cause.SMALL_LIBRARY,
    Cause.EMPTY_SET,
    Cause.CUT_SHORT,
    Cause.SENSORS_LEFT_OUT,
    Cause.BEYOND_RANGE,
    Cause.EDGE_OF_RANGE,
    Cause.OFF_CURVE,
    *_OF_THE_INTERVAL,
)


class Doubt(Struct, frozen=True):
    code: str  # a Cause, or one that only a later release knows
    facts: dict[str, str | int] = field(default_factory=dict)

    @property
    def voids_the_error_rate(self) -> bool:
        return self.code not in _HARMLESS

    @property
    def voids_the_interval(self) -> bool:
        """Of the amount. It casts no doubt on what the sample is."""
        return self.code in _OF_THE_INTERVAL

    def __str__(self) -> str:
        try:
            return _WORDS[Cause(self.code)].format_map(self.facts)
        except (KeyError, ValueError):
            return self.code.replace("_", " ")
