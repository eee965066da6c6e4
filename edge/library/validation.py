"""Gather the studies of a table, or of the stored library, into one report."""

import dataclasses
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from edge.conformal import studies, timing, untaught
from edge.conformal.model import Samples
from edge.conformal.studies import Trial
from edge.errors import EnoseError
from edge.features import time_of
from edge.library.cache import FeatureCache
from edge.records import Method

THREADS = min(4, os.cpu_count() or 1)
_LEVELS = (0.2, 0.15, 0.1)
_WINDOWS_S = (15, 30, 45, 60, 90, 120, 180, 300, 600)
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]


@dataclass(frozen=True)
class Study:
    online: bool = False
    seed: int = 0
    initial: int | None = None
    label_every: int = 1
    ignore_specimens: bool = False
    compare: bool = False


class Evaluation:
    def __init__(
        self, data: Samples | FeatureCache, method: Method, study: Study, progress: Progress
    ) -> None:
        self._data, self._method, self._study, self._progress = data, method, study, progress
        samples = data if isinstance(data, Samples) else data.samples([data.window()])[0]
        if not len(samples):
            raise EnoseError(
                "the library is empty: give a table, or `enose teach` or `enose import`"
            )
        self.samples = self._regrouped(samples)
        self.trials = self._run(method)

    def report(self) -> dict[str, Any]:
        method, trials = self._method, self.trials
        # The published method is reported as it was published: for both values of k.
        ks = {method.neighbours, *((1, 3) if self._study.compare else method.traits.reported_ks)}
        by_k = {
            k: trials if k == method.neighbours else self._run(replace(method, k=k))
            for k in sorted(ks)
        }
        report = {
            "study": self._name(),
            "method": method.name,
            "k": method.neighbours,
            **studies.summarise(trials, method.significance),
            "verdicts": Counter(trial.verdict for trial in trials),
            "by_k": [{"k": k, **studies.summarise(t, e)} for k, t in by_k.items() for e in _LEVELS],
            "by_class": studies.by_class(trials, method.significance),
            "confusion": studies.confusion(trials),
            "notes": studies.caveats(self.samples),
        }
        if not self._study.online:
            report["untaught"] = untaught.study(self.samples, method)
            report["notes"] += untaught.caveats(self.samples)
        if method.name == "paper":
            return report
        if self._study.online:
            alarm = next((n for n, trial in enumerate(trials, 1) if trial.drift), None)
            report["notes"].append(
                f"the drift alarm fired at sample {alarm}" if alarm else "no drift"
            )
            return report | {"drift_alarm_at": alarm}
        cut = dict(self._cut_short()) if studies.has_choice(trials) else {}
        rows = [
            timing.row(s, samples, method, THREADS)
            for s, samples in self._progress(cut.items(), len(cut), "by time")
        ]
        if len(rows) > 1:
            report["by_time"] = rows
            report["shortest_s"] = timing.shortest(rows, len(set(self.samples.specimens)))
        return report

    def online(self, method: Method) -> list[Trial]:
        samples, initial = studies.online_order(self.samples, self._study.seed, self._study.initial)
        trials = studies.online(samples, initial, method, self._study.label_every)
        return list(self._progress(trials, len(samples) - initial, f"online, {method}"))

    def _run(self, method: Method) -> list[Trial]:
        if self._study.online:
            return self.online(method)
        trials = studies.leave_one_out(self.samples, method, threads=THREADS)
        return list(self._progress(trials, len(self.samples), str(method)))

    def _name(self) -> str:
        if self._study.online:
            return "online"
        return studies.describe(self.samples, studies.held_out(self.samples, self._method))

    def _regrouped(self, samples: Samples) -> Samples:
        if self._study.ignore_specimens:
            return dataclasses.replace(samples, specimens=[str(n) for n in range(len(samples))])
        return samples

    def _cut_short(self) -> Iterator[tuple[float, Samples]]:
        """The same samples as ever longer recordings. A table's names must give the times."""
        if isinstance(cache := self._data, FeatureCache):
            reactions = [setup.reaction_s for setup in cache.setups if setup.reaction_s]
            whole = cache.window()
            windows = [s for s in _WINDOWS_S if s < whole and s <= min(reactions, default=whole)]
            for seconds, samples in zip(
                windows, cache.samples(windows, keep=False) if windows else [], strict=True
            ):
                yield seconds, self._regrouped(samples)
            yield whole, self.samples
            return
        times = [time for name in self.samples.names if (time := time_of(name)) is not None]
        if len(times) == len(self.samples.names):
            distinct = sorted(set(times))
            for limit in distinct[:: -(1 + len(distinct) // 7)][::-1]:
                kept = self.samples.features[:, [time <= limit for time in times]]
                yield limit, dataclasses.replace(self.samples, features=kept)
