"""The paper's studies on any samples: leave-one-out, and the online protocol."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from edge.arrays import Floats
from edge.conformal.library import fit, judge
from edge.conformal.model import Prediction, Samples
from edge.errors import EnoseError
from edge.records import Method, Verdict

FIRST_PER_CLASS = 5


class Trial(Struct, frozen=True):
    """One prediction for a sample whose label is known: a row of the paper's Table 3."""

    id: str
    truth: str
    label: str
    confidence: float
    credibility: float
    simple: str
    verdict: Verdict
    p_values: dict[str, float]

    def errs(self, significance: float) -> bool:
        return self.p_values.get(self.truth, 0.0) <= significance

    def set_size(self, significance: float) -> int:
        return sum(p > significance for p in self.p_values.values())


def leave_one_out(samples: Samples, method: Method) -> Iterator[Trial]:
    """Predict each specimen's samples from all the other specimens."""
    groups = samples.by_specimen()
    if len(groups) < 2:
        raise EnoseError(f"an evaluation needs at least 2 specimens, but there are {len(groups)}")
    model = fit(samples.take([row for rows in groups for row in rows]), method)
    for rows in groups:
        for _ in rows:
            model.forget(0)  # each specimen is at the front when its turn comes
        for row in rows:
            yield _trial(samples, row, model.predict(samples.features[row]), method)
        for row in rows:
            model.learn(samples.features[row], samples.labels[row], samples.specimens[row])


def online_order(samples: Samples, seed: int, initial: int | None) -> tuple[Samples, Samples]:
    """The first library and the stream: five a class at random, or the first `initial` rows."""
    if initial is None:
        seen: Counter[str] = Counter()
        first: list[int] = []
        rest: list[int] = []
        for row in np.random.default_rng(seed).permutation(len(samples)).tolist():
            seen[samples.labels[row]] += 1
            (first if seen[samples.labels[row]] <= FIRST_PER_CLASS else rest).append(row)
        rest = np.random.default_rng(seed + 1).permutation(rest).tolist()
    else:
        rows = list(range(len(samples)))
        first, rest = rows[:initial], rows[initial:]
    if not rest:
        raise EnoseError(f"all {len(first)} samples start in the library: set a lower --initial")
    return samples.take(first), samples.take(rest)


def online(
    first: Samples, stream: Samples, method: Method, label_every: int = 1
) -> Iterator[Trial]:
    """Section 2.3: predict each sample in turn, then learn it if its label is told."""
    model = fit(first, method)
    for row, x in enumerate(stream.features):
        yield _trial(stream, row, model.predict(x), method)
        if (row + 1) % label_every == 0:
            model.learn(x, stream.labels[row], stream.specimens[row])


def summarise(trials: Sequence[Trial], significance: float) -> dict[str, Any]:
    n = len(trials)
    sizes = np.array([trial.set_size(significance) for trial in trials])
    correct = sum(trial.label == trial.truth for trial in trials)
    return {
        "n": n,
        "correct": correct,
        "accuracy": correct / n,
        "simple_accuracy": sum(trial.simple == trial.truth for trial in trials) / n,
        "significance": significance,
        "error_rate": sum(trial.errs(significance) for trial in trials) / n,
        "multiple_rate": float(np.mean(sizes > 1)),
        "empty_rate": float(np.mean(sizes == 0)),
        "mean_set_size": float(sizes.mean()),
    }


def confusion(trials: Sequence[Trial]) -> dict[str, dict[str, int]]:
    """Counts by true label, then by forced label."""
    counts = Counter((trial.truth, trial.label) for trial in trials)
    labels = sorted({label for pair in counts for label in pair})
    return {truth: {label: counts[truth, label] for label in labels} for truth in labels}


def plane(samples: Samples) -> Floats:
    """Each sample on the first two principal components of the standardised features."""
    centred = samples.features - samples.features.mean(axis=0)
    spread = centred.std(axis=0)
    scaled = centred / np.where(spread > 0, spread, 1)
    return np.asarray(scaled @ np.linalg.eigh(scaled.T @ scaled)[1][:, [-1, -2]])


def _trial(samples: Samples, row: int, prediction: Prediction, method: Method) -> Trial:
    return Trial(
        id=samples.ids[row],
        truth=samples.labels[row],
        label=prediction.forced,
        confidence=prediction.confidence,
        credibility=prediction.credibility,
        simple=prediction.simple(method.k),
        verdict=judge(prediction, method)[0],
        p_values=dict(zip(prediction.classes, prediction.p_values.tolist(), strict=True)),
    )
