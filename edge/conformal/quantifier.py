"""Give an assessment its amount, and say when the interval is no promise."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from edge.arrays import Floats
from edge.conformal.amounts import ENOUGH_LEVELS, AmountModel, levels_of
from edge.conformal.model import Samples
from edge.conformal.verdicts import samples_needed
from edge.records import Assessment, Cause, Doubt, Method, Verdict, with_unit


class _Curve(NamedTuple):
    """What is known of one class's amounts."""

    model: AmountModel | None
    doubt: Doubt | None
    is_blind: bool = False  # nothing shows how far off it is on these sensors


class Quantifier:
    def __init__(self, samples: Samples, method: Method, period: str | None) -> None:
        """For new samples from that sensor period. A class is fitted when it is first needed."""
        self._samples, self._method, self._period = samples, method, period
        self._curves: dict[str, _Curve] = {}

    def prepare(self) -> None:
        for label in set(self._samples.labels):
            self._curve(label)

    def quantified(self, assessment: Assessment, x: Floats) -> Assessment:
        """With the amount of its likeliest class, if that was taught with amounts."""
        label = assessment.label
        if not (label and self._samples.amounts) or assessment.verdict is Verdict.UNCLASSIFIED:
            return assessment
        model, doubt, is_blind = self._curve(label)
        is_unknown = assessment.verdict is Verdict.UNKNOWN
        if doubt and not is_unknown:
            assessment = assessment.doubting(doubt)
        if not model:
            return assessment
        amount = float(model.predict(x[None])[0])
        low, high = model.interval(x[None], self._method.significance)[0].tolist()
        least, most = model.taught
        if is_blind:
            low, high = min(low, least), max(high, most)
        if not least <= amount <= most:
            is_far = is_unknown or low >= most or high <= least
            cause = Cause.BEYOND_RANGE if is_far else Cause.EDGE_OF_RANGE
            taught = with_unit(f"{least:g} to {most:g}", self._samples.amount_unit)
            side = "above" if amount > most else "below"
            assessment = assessment.doubting(
                Doubt(cause, {"label": label, "side": side, "range": taught})
            )
        if is_unknown:
            return assessment
        # To accept untaught amounts, a class is drawn loosely. This takes some of that back.
        if not doubt and model.is_odd(x[None], self._method.novelty)[0]:
            assessment = _as_odd(assessment, label)
        return replace(
            assessment, amount=_short(amount), amount_interval=(_short(low), _short(high))
        )

    def _curve(self, label: str) -> _Curve:
        if label not in self._curves:
            self._curves[label] = self._fit(self._samples.with_amounts(label), label)
        return self._curves[label]

    def _fit(self, taught: Samples, label: str) -> _Curve:
        """Sensors differ in gain, so only a period's own samples can vouch for its amounts."""
        if not len(taught):
            return _Curve(None, None)
        periods = set(taught.periods)
        if periods <= {self._period} or (self._period is None and len(periods) == 1):
            return _Curve(_model(taught), shortage(taught, label, self._method.significance))
        own = taught.take([n for n, period in enumerate(taught.periods) if period == self._period])
        if len(own) and not shortage(own, label, self._method.significance):
            return _Curve(_model(own), None)
        needed = samples_needed(self._method.significance)
        facts: dict[str, str | int] = {"label": label, "needed": needed, "levels": ENOUGH_LEVELS}
        doubt = Doubt(Cause.OTHER_SENSORS, facts)
        return _Curve(_model(taught, by_period=len(periods) > 1), doubt, len(periods) == 1)


def shortage(taught: Samples, label: str, significance: float) -> Doubt | None:
    """What one class's samples lack, before their interval can be promised."""
    if (levels := _levels(taught)) < ENOUGH_LEVELS:
        return Doubt(Cause.FEW_LEVELS, {"label": label, "count": levels, "needed": ENOUGH_LEVELS})
    if (count := len(set(taught.specimens))) < (needed := samples_needed(significance)):
        return Doubt(Cause.FEW_AMOUNTS, {"label": label, "count": count, "needed": needed})
    return None


def _as_odd(assessment: Assessment, label: str) -> Assessment:
    if assessment.verdict is Verdict.IDENTIFIED:
        reason = f"it is most like {label}, but not typical of it: measure it again"
        assessment = replace(assessment, verdict=Verdict.AMBIGUOUS, reason=reason)
    return assessment.doubting(Doubt(Cause.OFF_CURVE, {"label": label}))


def _model(taught: Samples, *, by_period: bool = False) -> AmountModel | None:
    if _levels(taught) < 2:
        return None
    groups = np.unique(taught.periods, return_inverse=True)[1] if by_period else None
    return AmountModel(taught.features, np.array(taught.amounts), taught.specimens, groups)


def _levels(taught: Samples) -> int:
    return int(levels_of(np.array(taught.amounts)).max()) + 1


def _short(number: float) -> float:
    return float(f"{number:.6g}")
