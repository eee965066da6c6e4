"""What ending runs early would give, on stored recordings or a table whose features have times."""

import dataclasses
from contextlib import suppress
from typing import Any

import numpy as np

from edge.conformal import rehearsal, stopping, untaught
from edge.conformal.model import Samples
from edge.errors import EnoseError
from edge.features import time_of
from edge.library import Library, early
from edge.library.cache import samples_of
from edge.records import Method
from edge.traces import Trace
from edge.traces.onset import onset_s

_MOST_LOOKS, _LATEST, _TIMED_RUNS = 6, 0.6, 40


def study(data: Samples | Library, method: Method) -> dict[str, Any] | None:
    """None where no run could end early. Times count from the injection."""
    if not method.traits.timed:
        return None
    looks = _of_library(data) if isinstance(data, Library) else _of_table(data)
    if not stopping.can_stop(looks):
        return None
    whole_s = max(looks)
    found = stopping.study(rehearsal.Rehearsal(looks, method, looks[whole_s].period(-1)), method)
    late_s, full_s = _times_s(data) if isinstance(data, Library) else (0.0, whole_s)
    ends = found.pop("ends")
    seconds = [full_s if end == whole_s else min(end + late_s, full_s) for end in ends]
    return found | {
        "mean_s": float(np.average(seconds, weights=[*ends.values()])),
        "full_s": full_s,
    }


def _of_library(library: Library) -> dict[float, Samples]:
    reactions = [setup.reaction_s for setup in library.setups() if setup.reaction_s]
    window = library.window()
    looks = early.looks_s(min(reactions, default=None), window)
    return early.cut_short(library, samples_of(library, [window])[0], window, looks)


def _of_table(table: Samples) -> dict[float, Samples]:
    times = [time for name in table.names if (time := time_of(name)) is not None]
    if not times or len(times) < len(table.names):
        return {}
    table = table.thinned(untaught.MOST_SAMPLES, table.period(-1))
    looks = sorted({time for time in times if 0 < time <= _LATEST * max(times)})
    return {
        limit: dataclasses.replace(table, features=table.features[:, np.array(times) <= limit])
        for limit in [*looks[:: 1 + max(0, len(looks) - 1) // _MOST_LOOKS], max(times)]
    }


def _times_s(library: Library) -> tuple[float, float]:
    """From the injection to the onset, which looks count from, and to the end of a full run."""
    records, times = library.store.records, []
    rows = [row for row in library.members.rows() if not row.stopped]
    for row in rows[:: 1 + len(rows) // _TIMED_RUNS]:
        if (result := records.get(row.id, row.unit)) and result.setup:
            with suppress(EnoseError):  # a damaged one is not among the samples either
                trace, setup = Trace.unpack(records.trace_of(result)), library.as_used(result.setup)
                times.append(
                    np.subtract([onset_s(trace, setup), setup.duration_s], setup.baseline_s)
                )
    late_s, full_s = np.mean(times, axis=0).tolist()
    return max(0.0, late_s), full_s
