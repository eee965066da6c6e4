"""Gather the studies of a table, or of the stored library, into one report."""

import dataclasses
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec.structs import replace

from edge.conformal import amount_study, sensors, studies, timing, transfer, untaught
from edge.conformal.advice import survey
from edge.conformal.classifier import Classifier
from edge.conformal.model import Samples
from edge.conformal.studies import Trial
from edge.errors import EnoseError
from edge.features import time_of
from edge.library import Library, early_study
from edge.library.cache import samples_of
from edge.library.pictures import pictures
from edge.records import Method, unit_of
from edge.reports import figures, study_figures
from edge.reports.drawing import Figure

_LEVELS = (0.2, 0.15, 0.1)
_WINDOWS_S = (15, 30, 45, 60, 90, 120, 180, 300, 600)
_MOST_TIMED = 1500  # samples; the study refits many times for each window
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]


@dataclass(frozen=True)
class Study:
    online: bool = False
    seed: int = 0
    initial: int | None = None
    label_every: int = 1
    ignore_specimens: bool = False
    compare: bool = False
    sensors: bool = False
    most: int | None = None  # samples, where memory is short
    threads: int = min(4, os.cpu_count() or 1)


def _quietly(items: Iterable[Any], total: int, what: str) -> Iterable[Any]:
    return items


class Validation:
    """The one study behind `enose evaluate`, the page and the library's report."""

    def __init__(
        self,
        data: Samples | Library,
        method: Method,
        study: Study | None = None,
        progress: Progress = _quietly,
    ) -> None:
        self._method, self._progress = method, progress
        self._study = study or Study()
        self._library = data if isinstance(data, Library) else None
        if isinstance(data, Library):
            self._window = data.window()
            (data,) = samples_of(data, [self._window])
        if not len(data):
            raise EnoseError(
                "the library is empty: give a table, or `enose teach` or `enose import`"
            )
        whole = self._regrouped(data)
        self.samples = whole.thinned(self._study.most or len(whole), whole.period(-1))
        self._whole: dict[str, Any] = {
            "library": Classifier(whole, method).fingerprint,
            "size": len(whole),
            "specimens": whole.specimen_counts(),
        }

    @cached_property
    def trials(self) -> list[Trial]:
        return self._run(self._method)

    @cached_property
    def sensors(self) -> dict[str, Any]:
        """Accuracy as sensors are dropped, and the smallest array that does as well."""
        return sensors.study(self.samples, self._method, self._study.threads)

    @cached_property
    def amounts(self) -> dict[str, dict[str, Any]]:
        """For each class that was taught at several amounts: how well they are estimated."""
        return amount_study.study(self.samples, self._method.significance)

    def figures(self) -> dict[str, Figure]:
        """By name. Each is there if the samples allow it."""
        drawn = pictures(self.samples, self._library)
        if estimated := {label: row for label, row in self.amounts.items() if row["points"]}:
            drawn = {"amounts": study_figures.amounts(estimated, self.samples.amount_unit)} | drawn
        if self._study.sensors:
            drawn["sensors"] = study_figures.sensors(self.sensors)
        return drawn

    def summary(self) -> dict[str, Any]:
        method, trials = self._method, self.trials
        summary = {
            "study": self._name(),
            "method": method.name,
            "k": method.neighbours,
            **studies.summarise(trials, method.significance),
            "verdicts": Counter(trial.verdict for trial in trials),
            "by_class": studies.by_class(trials, method.significance),
            "confusion": studies.confusion(trials),
            "notes": studies.caveats(self.samples),
        }
        if len(self.samples) < (size := self._whole["size"]):
            summary["notes"].insert(
                0,
                f"this is from {len(self.samples):,} of the library's {size:,} samples: "
                "`enose evaluate` and `enose report library` use them all",
            )
        if not self._study.online:
            summary["untaught"] = untaught.study(self.samples, method, self.samples.period(-1))
            summary["notes"] += untaught.caveats(self.samples)
        if not self._study.online and self.samples.amounts:
            summary |= {"amounts": self.amounts, "amount_unit": self.samples.amount_unit}
            summary["notes"] += amount_study.caveats(self.samples, method.significance)
        return summary

    def survey(self) -> dict[str, Any]:
        """The summary, with what the page and the report add."""
        summary, (advice, plane) = self.summary(), survey(self.samples)
        levels = sorted({0.05, 0.1, 0.2, self._method.significance})
        return summary | {
            **self._whole,
            "levels": [studies.summarise(self.trials, level) for level in levels],
            "advice": advice,
            "amount_table": study_figures.amount_table(summary),
            "figures": self.figures() | {"map": figures.learned_map(self.samples, plane)},
        }

    def report(self) -> dict[str, Any]:
        """The summary, with other values of k, and accuracy against time or the drift alarm."""
        # This comes first, as it may refuse the samples.
        report: dict[str, Any] = {"sensors": self.sensors} if self._study.sensors else {}
        method, report = self._method, self.summary() | report
        ks = {method.neighbours, *((1, 3) if self._study.compare else method.traits.reported_ks)}
        report["by_k"] = []
        for k in sorted(ks):
            trials = self.trials if k == method.neighbours else self._run(replace(method, k=k))
            report["by_k"] += [{"k": k, **studies.summarise(trials, level)} for level in _LEVELS]
        if not self._study.online and len(set(map(unit_of, self.samples.periods))) > 1:
            report["transfer"] = transfer.study(self.samples, method, self._study.threads)
            report["notes"] += report["transfer"]["notes"]
        if self._study.online and method.traits.adapts:
            alarm = next((n for n, trial in enumerate(self.trials, 1) if trial.drift), None)
            report["notes"].append(
                f"the drift alarm fired at sample {alarm}" if alarm else "no drift"
            )
            report["drift_alarm_at"] = alarm
        if not self._study.online and method.traits.timed and studies.has_choice(self.trials):
            self._add_times(report)
            self._add_early(report)
        return report

    def online(self, method: Method) -> list[Trial]:
        samples, initial = studies.online_order(self.samples, self._study.seed, self._study.initial)
        trials = studies.online(samples, initial, method, self._study.label_every)
        return list(self._progress(trials, len(samples) - initial, f"online, {method}"))

    def _run(self, method: Method) -> list[Trial]:
        if self._study.online:
            return self.online(method)
        groups = studies.held_out(self.samples, method)
        trials = studies.leave_one_out(self.samples, method, groups, self._study.threads)
        return list(self._progress(trials, sum(map(len, groups)), str(method)))

    def _add_times(self, report: dict[str, Any]) -> None:
        cut = dict(self._cut_short(self.samples.thinned(_MOST_TIMED)))
        if len(cut) < 2:
            return
        report["by_time"] = [
            timing.row(seconds, samples, self._method, self._study.threads)
            for seconds, samples in self._progress(cut.items(), len(cut), "by time")
        ]
        whole = cut[max(cut)]
        report["shortest_s"] = timing.shortest(report["by_time"], len(set(whole.specimens)))
        report["notes"] += self._only_part("accuracy against time", len(whole))

    def _add_early(self, report: dict[str, Any]) -> None:
        if self._library and self._study.ignore_specimens:  # the unit's rule always heeds them
            return
        if early := early_study.study(self._library or self.samples, self._method):
            report["early"] = early
            report["notes"] += self._only_part("stopping early", early["n"])

    def _only_part(self, study: str, count: int) -> list[str]:
        note = f"{study} was tried on {count:,} of the {len(self.samples):,} samples"
        return [note] if count < len(self.samples) else []

    def _name(self) -> str:
        if self._study.online:
            return "online"
        return studies.describe(self.samples, studies.held_out(self.samples, self._method))

    def _regrouped(self, samples: Samples) -> Samples:
        if self._study.ignore_specimens:
            return dataclasses.replace(samples, specimens=[str(n) for n in range(len(samples))])
        return samples

    def _cut_short(self, part: Samples) -> Iterator[tuple[float, Samples]]:
        """Those samples as ever longer recordings. A table's names must give the times."""
        if library := self._library:
            reactions = [setup.reaction_s for setup in library.setups() if setup.reaction_s]
            whole = self._window
            windows = [s for s in _WINDOWS_S if s < whole and s <= min(reactions, default=whole)]
            cut = samples_of(library, windows, keep=False, only=set(part.ids))
            yield from zip(windows, map(self._regrouped, cut), strict=True)
            yield whole, part
            return
        times = [time for name in part.names if (time := time_of(name)) is not None]
        if len(times) == len(part.names):
            distinct = sorted(set(times))
            for limit in distinct[:: -(1 + len(distinct) // 7)][::-1]:
                kept = part.features[:, [time <= limit for time in times]]
                yield limit, dataclasses.replace(part, features=kept)
