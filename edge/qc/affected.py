"""What each failed control puts in doubt."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from edge.qc import controls
from edge.records import Lot, Result
from edge.store import Store

_LAPSES, _RESULTS = 10, 20  # that are given in full


class Affected(NamedTuple):
    control: Result
    is_open: bool  # no control has passed since, so the next run will be in doubt too
    total: int
    results: list[Result]  # the newest of them
    lots: list[Lot]


def affected(store: Store, runs: Sequence[Result], unit: str | None) -> list[Affected]:
    lapses = sorted(controls.lapses(runs), key=lambda lapse: -lapse.control.sequence)
    found = []
    for n, lapse in enumerate(lapses):
        is_open = lapse.before == math.inf
        if n < _LAPSES or is_open:
            rows = store.records.between(lapse.after, lapse.before, unit)
            newest = store.records.some([row.id for row in rows[-_RESULTS:]], unit)[::-1]
            names = sorted({row.lot for row in rows if row.lot})
            held = store.lots.named(names)
            lots = [held[name] for name in names if name in held]
            found.append(Affected(lapse.control, is_open, len(rows), newest, lots))
    return found


def failing(runs: Sequence[Result]) -> list[Result]:
    """The failed controls that no pass has followed."""
    return [lapse.control for lapse in controls.lapses(runs) if lapse.before == math.inf]
