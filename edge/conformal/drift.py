"""Notice that a library has gone stale, and keep the error rate in hand when it has."""

from collections.abc import Iterable

import numpy as np
from msgspec import Struct, field

from edge.arrays import Floats
from edge.conformal.learned import LearnedModel

# Without drift, the chance of an alarm within n samples is at most n over this.
_THRESHOLD = 200_000.0
# Each bet stakes nine tenths on p falling below its mark: sudden drift pays the low ones.
_BETS, _STAKE = np.array([0.03, 0.1, 0.25, 0.5]), 0.9
_KEPT = 2000
_STEP = 0.02  # Gibbs and Candès 2021
_CREDIT = 0.1


class Watch(Struct):
    """A Shiryaev-Roberts conformal test martingale (Vovk 2021). It needs no labels.

    Each sample's distance to the library is ranked only among samples that were given the same
    label, so that a day spent on one class is not drift.
    """

    count: int = 0
    alarm_at: int | None = None
    evidence: list[float] = field(default_factory=lambda: [0.0] * len(_BETS))
    library: str = ""  # the one that `seen` was measured against
    seen: dict[str, list[float]] = field(default_factory=dict)
    specimens: list[str] = field(default_factory=list)

    def observe(self, model: LearnedModel, library: str, x: Floats, specimen: str | None) -> None:
        self.count += 1
        if self.alarm_at is not None or specimen in self.specimens:  # a repeat is no new evidence
            return
        if specimen:
            self.specimens = [*self.specimens[-49:], specimen]
        if library != self.library:
            self.library, self.seen = library, {}
        rng = np.random.default_rng(self.count)
        scores, distances = model.by_fold(x)
        fold = rng.integers(len(scores))  # one fold, as each library sample was scored by one
        code, distance = scores[fold].argmin(), float(distances[fold].min())
        seen = self.seen.setdefault(model.classes[code], [])
        bag = np.r_[model.nearest[model.scores.argmin(axis=1) == code], seen, distance]
        p = ((bag > distance).sum() + (1 - rng.random()) * (bag == distance).sum()) / len(bag)
        seen[:] = [*seen[-_KEPT:], distance]
        payout = np.where(p <= _BETS, _STAKE / _BETS, (1 - _STAKE) / (1 - _BETS))
        self.evidence = ((np.array(self.evidence) + 1) * payout).tolist()
        if np.mean(self.evidence) >= _THRESHOLD:
            self.alarm_at = self.count


def adapt(shift: float, significance: float, erred: bool) -> float:
    """Adaptive conformal inference: each error tightens the level, and each success eases it."""
    return min(shift + _STEP * (significance - erred), _CREDIT)


def shift_after(errors: Iterable[bool], significance: float) -> float:
    shift = 0.0
    for erred in errors:
        shift = adapt(shift, significance, erred)
    return shift


def level(shift: float, significance: float) -> float:
    """Never looser than was asked for. At zero, no label is ruled out."""
    return round(max(0.0, significance + min(shift, 0.0)), 12)
