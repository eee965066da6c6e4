"""The paper's studies on any samples: leave-one-out, and the online protocol."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any

import numpy as np
from msgspec import Struct

from edge.conformal import drift, levels
from edge.conformal.folds import FoldedModel
from edge.conformal.methods import fit
from edge.conformal.model import Prediction, Samples
from edge.conformal.paper import PaperModel
from edge.conformal.verdicts import judge
from edge.errors import EnoseError
from edge.records import Method, Verdict, Watch

FIRST_PER_CLASS = 5
# Learning a distance anew for each of thousands of samples would take hours and change nothing.
MOST_REFITS, LARGE_FOLDS, _GROWTH = 500, 20, 0.02
# A fit compares every pair of samples, and a trial holds a p-value for every class.
_MOST_PAIRS, _MOST_P_VALUES = 2 * 10**9, 2 * 10**6


class Trial(Struct, frozen=True):
    """One prediction for a sample whose label is known: a row of the paper's Table 3."""

    id: str
    truth: str
    label: str
    confidence: float | None
    credibility: float
    simple: str
    verdict: Verdict
    p_values: dict[str, float]
    adapts: bool = False  # its label was told, and moves the level
    drift: bool = False

    def errs(self, level: float) -> bool:
        return self.p_values.get(self.truth, 0.0) <= level

    def set_size(self, level: float) -> int:
        return sum(p > level for p in self.p_values.values())


def held_out(samples: Samples, method: Method) -> list[list[int]]:
    """The groups of rows that are left out together. Of very many, only some are tried.

    Those still face all the rest of the library.
    """
    groups = samples.separable().by_specimen()
    if len(groups) < 2:
        raise EnoseError(f"an evaluation needs at least 2 specimens, but there are {len(groups)}")
    n, dealt = len(samples), folds(samples, LARGE_FOLDS)
    # The paper's method is tried with two values of k.
    refits = _MOST_PAIRS // n**2 // len(method.traits.reported_ks or [1])
    if not method.traits.incremental and len(groups) <= min(refits, MOST_REFITS):
        return groups
    listed = len(dealt) * _MOST_P_VALUES // (n * len(set(samples.labels)))
    dealt = dealt[: max(1, min(refits, listed))]
    if not method.traits.incremental:
        return dealt
    tried = set(chain(*dealt))
    return [rows for rows in groups if rows[0] in tried]


def folds(samples: Samples, count: int) -> list[list[int]]:
    """Whole specimens, dealt out class by class."""
    groups = sorted(samples.separable().by_specimen(), key=lambda rows: samples.labels[rows[0]])
    return [
        [row for rows in groups[n::count] for row in rows] for n in range(min(count, len(groups)))
    ]


def describe(samples: Samples, groups: Sequence[Sequence[int]]) -> str:
    specimens, tried = samples.separable().specimens, sum(map(len, groups))
    if len(groups) < len({specimens[row] for row in chain(*groups)}):
        name = f"{len(groups)} folds of specimens" if len(groups) > 1 else "one fold of specimens"
    else:
        name = "leave-one-specimen-out" if len(groups) < tried else "leave-one-out"
    if tried < len(samples):
        name += f", trying {tried:,} of the {len(samples):,} samples"
    return name


def caveats(samples: Samples) -> list[str]:
    sizes = Counter(samples.labels)
    return [
        f"{label} has one specimen, so its repeats vouch for each other and flatter it"
        for label, count in sorted(samples.specimen_counts().items())
        if count == 1 and sizes[label] > 1
    ]


def leave_one_out(
    samples: Samples, method: Method, groups: list[list[int]] | None = None, threads: int = 1
) -> Iterator[Trial]:
    """Predict each specimen's samples from all the other specimens."""
    groups, level = groups or held_out(samples, method), method.significance

    def without(rows: list[int]) -> list[Trial]:
        rest = samples.take(np.delete(np.arange(len(samples)), rows))
        trials: dict[int, Trial] = {}
        for period in set(map(samples.period, rows)):
            own = [row for row in rows if samples.period(row) == period]
            found = tried_on(rest, samples.take(own), method, period)
            trials.update(zip(own, found, strict=True))
        return [trials[row] for row in rows]

    if method.traits.incremental:
        yield from (
            _trial(samples, *pair, method, level) for pair in _by_paper(samples, method, groups)
        )
        return
    with ThreadPoolExecutor(threads) as pool:
        for trials in pool.map(without, groups):
            yield from trials


def tried_on(
    library: Samples, tried: Samples, method: Method, period: str | None = None
) -> list[Trial]:
    """Samples from that sensor period or, with none, from one that the library lacks."""
    predictions = enumerate(fit(library, method, period).predict_many(tried.features))
    return [_trial(tried, *pair, method, method.significance) for pair in predictions]


def _by_paper(
    samples: Samples, method: Method, groups: list[list[int]]
) -> Iterator[tuple[int, Prediction]]:
    order = [row for rows in groups for row in rows]
    untried = np.delete(np.arange(len(samples)), order).tolist()
    model = PaperModel(samples.take(order + untried), method.neighbours)
    if len(groups) == len(order) and min(Counter(samples.labels).values()) > 1:
        yield from zip(order, model.leave_one_out(), strict=False)
        return
    for rows in groups:
        for _ in rows:
            model.forget(0)  # each specimen is at the front when its turn comes
        yield from ((row, model.predict(samples.features[row])) for row in rows)
        for row in rows:
            model.learn(samples.features[row], samples.labels[row])


def online_order(samples: Samples, seed: int, initial: int | None) -> tuple[Samples, int]:
    """The samples in order, and how many start in the library.

    Those are five specimens a class at random, or the first `initial` rows.
    """
    if initial is None:
        rng, groups = np.random.default_rng(seed), samples.separable().by_specimen()
        total, taken = Counter(samples.labels[rows[0]] for rows in groups), Counter[str]()
        first: list[int] = []
        rest: list[list[int]] = []
        for rows in (groups[n] for n in rng.permutation(len(groups))):
            taken[label := samples.labels[rows[0]]] += 1
            if taken[label] <= min(FIRST_PER_CLASS, (total[label] + 1) // 2):
                first += rows
            else:
                rest.append(rows)
        stream = [row for n in rng.permutation(len(rest)) for row in rest[n]]
        samples, initial = samples.take(first + stream), len(first)
    if initial >= len(samples):
        raise EnoseError(f"all {len(samples)} samples start in the library: set a lower --initial")
    return samples, initial


def online(samples: Samples, initial: int, method: Method, label_every: int = 1) -> Iterator[Trial]:
    """Section 2.3: predict each sample in turn, then learn it if its label is told.

    A run of repeats is predicted whole before any of it is learned.
    """
    known, told = list(range(initial)), list[int]()
    few_labels = len(samples) - initial <= MOST_REFITS * label_every
    period = samples.period(initial)
    model, watch, shift = fit(samples.take(known), method, period), Watch(), 0.0
    for row in range(initial, len(samples)):
        x, specimen = samples.features[row], samples.specimens[row]
        if samples.period(row) != period and not method.traits.incremental:
            known, told, period = known + told, [], samples.period(row)
            model = fit(samples.take(known), method, period)
        if told and specimen != samples.specimens[told[-1]]:
            if method.traits.incremental and isinstance(model, PaperModel):
                for new in told:
                    model.learn(samples.features[new], samples.labels[new])
                told.clear()
            elif few_labels or len(told) >= _GROWTH * len(known):
                known, told = known + told, []
                model = fit(samples.take(known), method, period)
        is_told = (row - initial + 1) % label_every == 0
        prediction, more = model.predict(x), {}
        if isinstance(model, FoldedModel):
            drift.observe(watch, model, str(len(known)), x, specimen)
            adapts = is_told and samples.labels[row] in prediction.classes
            more = {"adapts": adapts, "drift": watch.alarm_at is not None}
        level = levels.level(shift, method.significance)
        yield (trial := _trial(samples, row, prediction, method, level, **more))
        if trial.adapts:
            shift = levels.adapt(shift, method.significance, trial.errs(level))
        if is_told:
            told.append(row)


def outcomes(trials: Sequence[Trial], significance: float) -> tuple[list[bool], list[int]]:
    """Each trial's error and set size, at the level that labels had adapted it to by then."""
    errors, sizes, shift = [], [], 0.0
    for trial in trials:
        level = levels.level(shift, significance)
        errors.append(trial.errs(level))
        sizes.append(trial.set_size(level))
        if trial.adapts:
            shift = levels.adapt(shift, significance, errors[-1])
    return errors, sizes


def has_choice(trials: Sequence[Trial]) -> bool:
    """Among one class, every forced label is right, and accuracy means nothing."""
    return any(trial.p_values.keys() != {trial.truth} for trial in trials)


def summarise(trials: Sequence[Trial], significance: float) -> dict[str, Any]:
    n, (errors, sizes) = len(trials), outcomes(trials, significance)
    correct = sum(trial.label == trial.truth for trial in trials)
    named = [trial.label == trial.truth for trial in trials if trial.verdict is Verdict.IDENTIFIED]
    accuracies: dict[str, float | None] = {
        "correct": correct,
        "accuracy": correct / n,
        "simple_accuracy": sum(trial.simple == trial.truth for trial in trials) / n,
    }
    return {
        "n": n,
        **(accuracies if has_choice(trials) else dict.fromkeys(accuracies)),
        "identified_rightly": named.count(True) / n,
        "identified_wrongly": named.count(False) / n,
        "significance": significance,
        "error_rate": sum(errors) / n,
        "multiple_rate": sum(size > 1 for size in sizes) / n,
        "empty_rate": sizes.count(0) / n,
        "mean_set_size": sum(sizes) / n,
    }


def by_class(trials: Sequence[Trial], significance: float) -> dict[str, dict[str, Any]]:
    """The overall error rate can hide a rare class that is nearly always ruled out."""
    n = Counter(trial.truth for trial in trials)
    correct = Counter(trial.truth for trial in trials if trial.label == trial.truth)
    erred = zip(trials, outcomes(trials, significance)[0], strict=True)
    errors = Counter(trial.truth for trial, error in erred if error)
    accuracy = {c: correct[c] / n[c] for c in n} if has_choice(trials) else {}
    return {
        c: {"n": n[c], "accuracy": accuracy.get(c), "error_rate": errors[c] / n[c]}
        for c in sorted(n)
    }


def confusion(trials: Sequence[Trial]) -> dict[str, dict[str, int]]:
    """Counts by true label, then by forced label."""
    counts = Counter((trial.truth, trial.label) for trial in trials)
    labels = sorted({label for pair in counts for label in pair})
    return {truth: {label: counts[truth, label] for label in labels} for truth in labels}


def _trial(
    samples: Samples, row: int, prediction: Prediction, method: Method, level: float, **more: bool
) -> Trial:
    return Trial(
        id=samples.ids[row],
        truth=samples.labels[row],
        label=prediction.forced,
        confidence=prediction.confidence,
        credibility=prediction.credibility,
        simple=prediction.simple(method.neighbours),
        verdict=judge(prediction, method, level)[0],
        p_values=dict(zip(prediction.classes, prediction.p_values, strict=True)),
        **more,
    )
