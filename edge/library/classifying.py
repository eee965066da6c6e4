"""Say what files are, and store nothing."""

import dataclasses
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from edge.conformal.classifier import Classifier
from edge.errors import EnoseError
from edge.features import extract, feature_names, time_of
from edge.files.recordings import ImportOptions, read_recording
from edge.files.tables import Row, read_rows, read_table
from edge.library.assessor import Assessor, too_short
from edge.provenance import stamp
from edge.records import (
    Assessment,
    Cause,
    Doubt,
    Result,
    Setup,
    Verdict,
    covers,
    new_id,
    shortened_s,
    unit_of,
)
from edge.traces import Trace
from edge.traces.onset import onset_s


class FileClassifier:
    """By a stored library, or by a table in its place."""

    def __init__(self, assessor: Assessor, unit: str, table: Path | None = None) -> None:
        self._assessor, self._unit, self._table = assessor, unit, table
        if table:
            self._classifier = Classifier(read_table(table), assessor.library.method)
        else:
            self._classifier = assessor.classifier(assessor.window())
        self._names = list(self._classifier.samples.names)
        self._by_unit: dict[str, tuple[Classifier, str]] = {}
        self._shortened: dict[tuple[bool, ...], Classifier] = {}

    def classify(self, path: Path, options: ImportOptions) -> Iterator[Result]:
        """A recording, or each row of a table."""
        if rows := read_rows(path, self._names):
            for row, answer in zip(rows, self._answers(rows), strict=True):
                yield stamp(answer, row.id, self._unit, None, source=f"{path.name}:{row.id}")
            return
        trace, setup, _ = read_recording(path, options)
        if self._table:
            answer = self._by_table(path, trace, setup)
        else:
            setup = self._assessor.library.as_used(setup)
            answer = self._assessor.qualify(self._assessor.assess(trace, setup))
        yield stamp(answer, new_id(), self._unit, setup, source=path.name)

    def _answers(self, rows: list[Row]) -> Iterator[Assessment]:
        level = None if self._table else self._assessor.guarantee.level
        for unit, run in groupby(rows, key=lambda row: row.unit):
            classifier, unfit = self._for_unit(unit)
            for answer in classifier.answer_many(np.array([row.features for row in run]), level):
                yield answer.unfit_as(unfit) if unfit else answer

    def _for_unit(self, unit: str) -> tuple[Classifier, str]:
        """With why it is not fit for that unit or sensor period, if it is not."""
        if (key := unit.casefold()) in self._by_unit:
            return self._by_unit[key]
        if not self._table and unit_of(key) in ("", self._unit.casefold()):
            period = key.removeprefix(self._unit.casefold()) if key else self._assessor.period
        else:
            period = _spelled(self._classifier, unit)
        if self._table:
            found = for_period(self._classifier, unit)
        else:
            found = (
                self._assessor.classifier(self._assessor.window(), period),
                self._assessor.unfit(period),
            )
        return self._by_unit.setdefault(key, found)

    def _by_table(self, path: Path, trace: Trace, setup: Setup) -> Assessment:
        if problem := self._assessor.problem(trace, setup):
            return self._classifier.declined(Verdict.INVALID, problem)
        names, method = self._names, self._classifier.method
        window = max((time_of(name) or 0.0 for name in names), default=0.0)
        if (own := feature_names(setup, method, window)) != names:
            raise EnoseError(
                f"{path} gives {len(own)} features like {own[0]}, but {self._table} has "
                f"{len(names)} like {names[0]}: make it with `enose features` and the same --method"
            )
        x, span_s = extract(trace, setup, method, window), trace.time_s[-1] - onset_s(trace, setup)
        covered = tuple(covers(span_s, time_of(name) or 0.0) for name in names)
        if all(covered):
            return self._classifier.answer(x)
        if shortened_s(window, span_s) is None:
            return self._classifier.declined(Verdict.INVALID, too_short(window))
        if covered not in self._shortened:
            samples = self._classifier.samples
            cut = dataclasses.replace(samples, features=samples.features[:, list(covered)])
            self._shortened[covered] = Classifier(cut, method)
        answer = self._shortened[covered].answer(x[list(covered)])
        return answer.doubting(Doubt(Cause.CUT_SHORT, {"seconds": round(span_s)}))


def for_period(usual: Classifier, unit: str) -> tuple[Classifier, str]:
    """A table's classifier for rows of that unit or sensor period, and why it is unfit for them."""
    if not (unit and (periods := usual.samples.periods)):
        return usual, ""
    period = _spelled(usual, unit)
    classifier = Classifier(usual.samples, usual.method, period=period)
    is_alien = period not in periods and len(set(map(unit_of, periods))) == 1
    return classifier, f"it has no row of {unit}" if is_alien else classifier.unfit()


def _spelled(classifier: Classifier, period: str) -> str:
    """As the library spells it, if it has it."""
    known = {name.casefold(): name for name in set(classifier.samples.periods)}
    return known.get(period.casefold(), period)
