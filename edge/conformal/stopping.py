"""When a run may end early. docs/method.md gives the reasons.

Each look is one more chance to be wrong, so no look is calibrated alone. Whole rules are tried on
the library, and the quickest that gives up next to nothing against full runs is kept.
"""

from collections import Counter
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from edge.arrays import Bools, Floats, Ints
from edge.conformal import untaught
from edge.conformal.model import Samples
from edge.conformal.rehearsal import Answers, Rehearsal
from edge.records import Assessment, Method, Untaught, atypical

_RIVALS = np.arange(1, 9) / 100
_CAUTIONS = np.geomspace(0.05, 2, 21)  # never none: the next foreign material may be unlike these
# What stopping may add to the rates of full runs.
_MORE_WRONG, _MORE_FOREIGN, _LESS_ACCURATE = 0.015, 0.02, 0.005
FEWEST_SAMPLES = 34  # among fewer, one sample is far more than those allow


class Rule(Struct, frozen=True):
    whole_s: float
    rival: float  # every other label's p-value must be at most this
    typical: float  # and the label's own typicality above this, by a margin
    caution: float  # that is the wider the earlier the look
    not_before_s: dict[str, float] = field(default_factory=dict)  # by label, for its amount's sake
    ended: dict[float, float] = field(
        default_factory=dict
    )  # by look, the share of the library that had ended by then
    untaught: Untaught | None = None

    def holds(self, seconds: Floats, answers: Answers) -> Bools:
        """(looks, samples): is the answer sure?"""
        margin = self.caution * (np.sqrt(self.whole_s / seconds) - 1)
        sure = (answers.rival <= self.rival) & (answers.typical > self.typical + margin[:, None])
        for label, first_s in self.not_before_s.items():
            sure &= (answers.labels != label) | (seconds[:, None] >= first_s)
        return np.asarray(sure & answers.named)

    def is_sure(self, seconds: float, answer: Assessment) -> bool:
        if seconds < min(self.ended, default=0):  # sooner than any look that was tried
            return False
        if any(doubt.voids_the_error_rate for doubt in answer.doubts):
            return False
        return bool(self.holds(np.array([seconds]), Answers([[answer]], [""])).item())

    def likely_end_s(self, after_s: float) -> float | None:
        """The median, among runs that went on for that long. None if that is the full time."""
        gone = max((share for look, share in self.ended.items() if look <= after_s), default=0)
        return next((look for look, share in self.ended.items() if share > (1 + gone) / 2), None)


def calibrate(looks: Mapping[float, Samples], method: Method, period: str | None) -> Rule | None:
    """The last of `looks` is the whole recording. None if no rule is safe."""
    if not can_stop(looks):
        return None
    outcomes = _Outcomes(Rehearsal(looks, method, period), method)
    if not (best := outcomes.best(np.ones(len(outcomes.labels), dtype=bool))):
        return None
    seconds = outcomes.seconds[best]
    return replace(
        outcomes.rules[best - 1],
        ended={look: float(np.mean(seconds <= look)) for look in list(looks)[:-1]},
        untaught=untaught.summary(outcomes.by_class(outcomes.foreign[best])),
    )


def can_stop(looks: Mapping[float, Samples]) -> bool:
    """With one class, nothing shows how much foreign material a short run would let through."""
    if len(looks) < 2:
        return False
    whole = looks[max(looks)]
    return len(whole) >= FEWEST_SAMPLES and len(set(whole.labels)) > 1


def study(rehearsal: Rehearsal, method: Method) -> dict[str, Any]:
    """Each sample, and each class that is left out, meets a rule that was chosen without it."""
    outcomes = _Outcomes(rehearsal, method)
    labels, rows = outcomes.labels, np.arange(len(outcomes.labels))
    own, left_out = np.zeros((2, len(rows)), dtype=np.int64)
    for fold in rehearsal.folds:
        own[fold] = outcomes.best(~np.isin(rows, fold))
    for label in set(labels):
        left_out[labels == label] = outcomes.best(labels != label)
    seconds, right = outcomes.seconds[own, rows], outcomes.right[own, rows]
    named = outcomes.named[own, rows]
    return {
        "n": len(rows),
        "accuracy": float(right.mean()),
        "error_rate": float(outcomes.errs[own, rows].mean()),
        "identified_rightly": float((named & right).mean()),
        "identified_wrongly": float((named & ~right).mean()),
        "stopped": float((seconds < rehearsal.seconds[-1]).mean()),
        "ends": dict(sorted(Counter(seconds.tolist()).items())),
        "untaught": float(outcomes.foreign[left_out, rows] @ outcomes.class_weights),
        "untaught_in_full": float(outcomes.foreign[0] @ outcomes.class_weights),
    }


class _Outcomes:
    """What each rule makes of each sample, as (rules, samples). Row 0 is never to stop."""

    def __init__(self, rehearsal: Rehearsal, method: Method) -> None:
        seconds, genuine, foreign = rehearsal.seconds, rehearsal.genuine, rehearsal.foreign
        self._level, self.labels = method.significance, np.array(rehearsal.samples.labels)
        _, codes, counts = np.unique(self.labels, return_inverse=True, return_counts=True)
        self.class_weights = 1 / counts[codes] / len(counts)
        typical, not_before_s = atypical(method.novelty), rehearsal.amounts_settled_s()
        self.rules = [
            Rule(float(seconds[-1]), rival, typical, caution, not_before_s)
            for rival, caution in product(_RIVALS.tolist(), _CAUTIONS.tolist())
        ]
        last, rows = np.full(len(codes), len(seconds) - 1), np.arange(len(codes))
        ends, foreign_ends = (
            np.array([last, *(_ends(rule, seconds, answers) for rule in self.rules)])
            for answers in (genuine, foreign)
        )
        self.seconds, self.right = seconds[ends], genuine.labels[ends, rows] == self.labels
        self.named, self.errs = genuine.named[ends, rows], genuine.errs[ends, rows]
        self.foreign = foreign.named[foreign_ends, rows]

    def best(self, tried: Bools) -> int:
        """The row of the quickest safe rule, by the evidence of these samples."""
        spare = 0.5 / tried.sum()  # to have seen no harm in a few samples proves little

        def rate(events: Bools) -> Floats:
            return np.asarray(events[:, tried].mean(axis=1))

        errors, accuracy, wrong = map(rate, (self.errs, self.right, self.named & ~self.right))
        passing = np.average(self.foreign[:, tried], axis=1, weights=self.class_weights[tried])
        safe = (
            (errors <= max(self._level - spare, errors[0]))
            & (accuracy >= accuracy[0] - _LESS_ACCURATE)
            & (wrong + spare <= wrong[0] + _MORE_WRONG)
            & (passing + spare <= passing[0] + _MORE_FOREIGN)
        )
        return int(np.where(safe, self.seconds[:, tried].mean(axis=1), np.inf).argmin())

    def by_class(self, passed: Bools) -> dict[str, dict[str, Any]]:
        return {
            label: {"n": count, "identified": float(passed[self.labels == label].mean())}
            for label, count in Counter(self.labels.tolist()).items()
        }


def _ends(rule: Rule, seconds: Floats, answers: Answers) -> Ints:
    """The look at which each sample ends."""
    sure = rule.holds(seconds, answers)
    sure[-1] = True
    return np.asarray(sure.argmax(axis=0))
