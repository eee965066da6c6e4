"""Does a library work on a unit that it lacks? Leave each unit out, and try it."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.arrays import Bools
from edge.conformal import studies, untaught
from edge.conformal.model import Samples
from edge.records import Method, unit_of

FEWEST_UNITS = 3  # so that the rest can show how units differ
_FOLDS, _MOST_GROUPS = 10, 10
# How much worse than within one unit each share may be, and the least for any one unit.
_ALLOWED = {"identified_rightly": -0.1, "identified_wrongly": 0.05, "untaught": 0.15}
_LEAST_RIGHT = 0.5
_MOST_SAMPLES, _LEAST_SHARE = 4000, 100


def study(samples: Samples, method: Method, threads: int = 1) -> dict[str, Any]:
    """Shares by unit and for all, beside the same for a library from the unit itself."""
    notes = []
    if len(samples) > _MOST_SAMPLES:
        samples = _part_of(samples)
        notes = [f"units were left out of a part of the library, of {len(samples):,} samples"]
    units = _units(samples)
    names = sorted(set(units.tolist()))
    groups = [names[first::_MOST_GROUPS] for first in range(min(len(names), _MOST_GROUPS))]
    rows = {", ".join(g): _left_out(samples, method, np.isin(units, g)) for g in groups}
    alone = [_within(samples.take(np.flatnonzero(units == g[0])), method, threads) for g in groups]
    across, within = _mean(list(rows.values())), _mean([row for row in alone if row])
    reasons = _shortcomings(len(names), rows, across, within)
    return {
        "by_unit": rows,
        "across": across,
        "within": within,
        "passed": not reasons,
        "reasons": reasons,
        "notes": notes,
    }


def _units(samples: Samples) -> NDArray[np.str_]:
    return np.array([unit_of(period) for period in samples.periods])


def _part_of(samples: Samples) -> Samples:
    """An equal share of each unit, so that a small one is still tried."""
    units = _units(samples)
    numbered = replace(samples, ids=[str(row) for row in range(len(samples))])  # ids may repeat
    names = set(units.tolist())
    share = max(_MOST_SAMPLES // len(names), _LEAST_SHARE)
    parts = (numbered.take(np.flatnonzero(units == name)).thinned(share) for name in names)
    return samples.take(sorted(int(id) for part in parts for id in part.ids))


def _left_out(samples: Samples, method: Method, out: Bools) -> dict[str, Any]:
    library, tried = samples.take(np.flatnonzero(~out)), samples.take(np.flatnonzero(out))
    trials = studies.tried_on(library, tried, method)
    return _shares(trials, untaught.study(library, method, tried=tried), method)


def _within(samples: Samples, method: Method, threads: int) -> dict[str, Any] | None:
    samples = samples.thinned(untaught.MOST_SAMPLES)
    if len(folds := studies.folds(samples, _FOLDS)) < 2:
        return None
    trials = list(studies.leave_one_out(samples, method, folds, threads))
    return _shares(trials, untaught.study(samples, method, samples.period(-1)), method)


def _shares(
    trials: list[studies.Trial], left_out: dict[str, dict[str, Any]], method: Method
) -> dict[str, Any]:
    found = studies.summarise(trials, method.significance)
    rates = [row["identified"] for row in left_out.values()]
    kept = "n", "identified_rightly", "identified_wrongly", "error_rate"
    return {key: found[key] for key in kept} | {"untaught": sum(rates) / max(1, len(rates))}


def _mean(rows: list[dict[str, Any]]) -> dict[str, Any]:
    n = sum(row["n"] for row in rows)
    keys = [*_ALLOWED, "error_rate"]
    return {"n": n} | {key: sum(r[key] * r["n"] for r in rows) / max(1, n) for key in keys}


def _shortcomings(
    units: int, rows: dict[str, dict[str, Any]], across: dict[str, Any], within: dict[str, Any]
) -> list[str]:
    if units < FEWEST_UNITS:
        return [f"that takes {FEWEST_UNITS} units to show, and it has {units}"]
    words = {"untaught": "of untaught samples are identified"}
    reasons = [
        f"{across[key]:.0%} {words.get(key) or 'are ' + key.replace('_', ' ')}, "
        f"against {within[key]:.0%} within a unit"
        for key, allowed in _ALLOWED.items()
        if (across[key] - within[key]) / allowed > 1
    ]
    poor = [name for name, row in rows.items() if row["identified_rightly"] < _LEAST_RIGHT]
    return reasons + [f"most samples of {name} are not identified" for name in poor]
