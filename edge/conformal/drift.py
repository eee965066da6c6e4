"""Notice that a library has gone stale."""

import numpy as np

from edge.arrays import Floats
from edge.conformal.folds import FoldedModel
from edge.records import Watch

# Without drift, the chance of an alarm within n samples is at most n over this.
_THRESHOLD = 200_000.0
# Each bet puts its stake on p falling below its mark. Sudden drift pays the bold ones, and slow
# ageing the last two.
_BETS = np.array([0.03, 0.1, 0.25, 0.5, 0.5, 0.12])
_STAKE = np.array([0.9, 0.9, 0.9, 0.9, 0.62, 0.22])
_KEPT = 2000


def observe(
    watch: Watch, model: FoldedModel, library: str, x: Floats, specimen: str | None
) -> None:
    """A Shiryaev-Roberts conformal test martingale (Vovk 2021). It needs no labels.

    Each sample's distance to the library is ranked only among samples that were given the same
    label, so that a day spent on one class is not drift.
    """
    watch.count += 1
    if watch.alarm_at is not None or specimen in watch.specimens:  # a repeat is no new evidence
        return
    if specimen:
        watch.specimens = [*watch.specimens[-49:], specimen]
    if library != watch.library:
        watch.library, watch.seen = library, {}
    rng = np.random.default_rng(watch.count)
    scores, distances = model.by_metric(x)
    fold = rng.integers(len(scores))  # one fold, as each library sample was scored by one
    code, distance = scores[fold].argmin(), float(distances[fold].min())
    seen = watch.seen.setdefault(model.classes[code], [])
    alike = model.peers & (model.scores.argmin(axis=1) == code)
    bag = np.r_[model.nearest[alike], seen, distance]
    p = ((bag > distance).sum() + (1 - rng.random()) * (bag == distance).sum()) / len(bag)
    seen[:] = [*seen[-_KEPT:], distance]
    payout = np.where(p <= _BETS, _STAKE / _BETS, (1 - _STAKE) / (1 - _BETS))
    evidence = np.pad(watch.evidence, (0, len(_BETS) - len(watch.evidence)))  # 0.1.0 stored four
    watch.evidence = ((evidence + 1) * payout).tolist()
    if np.mean(watch.evidence) >= _THRESHOLD:
        watch.alarm_at = watch.count
