"""A library's own samples, tried at every look: as new ones, and with their class left out."""

from collections.abc import Mapping, Sequence

import numpy as np

from edge.conformal import studies
from edge.conformal.classifier import Classifier
from edge.conformal.model import Samples
from edge.conformal.untaught import MOST_FITS, MOST_SAMPLES
from edge.records import Assessment, Method, Verdict

MOST_SHORT, _FOLDS = 200, 20
_NEARLY_AS_NARROW = 1.15


class Answers:
    """What a stopping rule asks of an assessment, as (looks, samples)."""

    def __init__(self, looks: Sequence[Sequence[Assessment]], truths: Sequence[str]) -> None:
        rows = [[_facts(*pair) for pair in zip(look, truths, strict=True)] for look in looks]
        named, errs, self.rival, self.typical, self.width = np.moveaxis(np.array(rows), 2, 0)
        self.named, self.errs = named > 0, errs > 0
        self.labels = np.array([[answer.label or "" for answer in look] for look in looks])


class Rehearsal:
    """A run that itself ended early serves the looks that it covers, but is never tried.

    Only easy samples end early, so it would flatter any rule.
    """

    def __init__(self, looks: Mapping[float, Samples], method: Method, period: str | None) -> None:
        """The last of `looks` is the whole recording, which such runs are absent from."""
        self._method, self._period = method, period
        self.seconds, whole = np.array(list(looks), dtype=float), looks[max(looks)]
        self.samples = whole.thinned(MOST_SAMPLES, period)
        passed_over = set(whole.ids) - set(self.samples.ids)
        libraries = [self._library(samples, passed_over) for samples in looks.values()]

        labels, classes = self.samples.labels, sorted(set(self.samples.labels))
        self.folds = studies.folds(self.samples, _FOLDS)
        left_out = [
            np.flatnonzero(np.isin(labels, classes[first::MOST_FITS])).tolist()
            for first in range(min(len(classes), MOST_FITS))
        ]
        self.genuine = Answers(
            [self._tried(one, self.folds, "specimens") for one in libraries], labels
        )
        self.foreign = Answers([self._tried(one, left_out, "labels") for one in libraries], labels)

    def amounts_settled_s(self) -> dict[str, float]:
        """By class: the look from which on its interval is nearly as narrow as it will get."""
        settled, labels = {}, np.array(self.samples.labels)
        for label in set(labels[np.isfinite(self.genuine.width[-1])].tolist()):
            widths = np.median(self.genuine.width[:, labels == label], axis=1)
            wider = np.flatnonzero(~(widths <= _NEARLY_AS_NARROW * widths[-1]))
            settled[label] = float(self.seconds[wider.max(initial=-1) + 1])
        return settled

    def _library(self, samples: Samples, passed_over: set[str]) -> Samples:
        """The samples to try, in their order, and then the short runs."""
        rows = {id: row for row, id in enumerate(samples.ids) if id not in passed_over}
        tried = [rows.pop(id) for id in self.samples.ids]
        return samples.take([*tried, *list(rows.values())[:MOST_SHORT]])

    def _tried(self, library: Samples, groups: list[list[int]], kin: str) -> list[Assessment]:
        """Each group by the rest, without the short runs of its own specimens, or its classes."""
        names, answers = np.array(getattr(library, kin)), dict[int, Assessment]()
        is_short = np.arange(len(library)) >= len(self.samples)
        for rows in groups:
            known = ~(is_short & np.isin(names, names[rows]))
            known[rows] = False
            rest = library.take(np.flatnonzero(known))
            classifier = Classifier(rest, self._method, period=self._period)
            answers.update(zip(rows, classifier.assess_many(library.features[rows]), strict=True))
        return [answers[row] for row in range(len(self.samples))]


def _facts(answer: Assessment, truth: str) -> tuple[float, ...]:
    low, high = answer.amount_interval or (0, np.inf)
    return (
        answer.verdict is Verdict.IDENTIFIED,
        truth not in answer.prediction_set,
        max((p for label, p in answer.p_values.items() if label != answer.label), default=0),
        answer.novelty_p or 0,
        high - low,
    )
