"""A library's validation, for the page and for a report."""

from edge.analyst.evaluation import THREADS
from edge.analyst.shelf import Shelf
from edge.conformal import studies, untaught
from edge.conformal.care import advise
from edge.conformal.learned import LearnedModel
from edge.errors import EnoseError
from edge.files import charts
from edge.files.reports import Survey
from edge.records import Method
from edge.store import Store

_LEVELS = (0.05, 0.1, 0.2)


def survey(
    store: Store, method: Method, unit: str | None = None, folds: int | None = None
) -> Survey:
    """Without `folds`, the specimens are left out as `enose evaluate` does it."""
    shelf = Shelf(store, method, unit)
    library = shelf.library(shelf.window())
    if len(samples := library.samples) < 2:
        raise EnoseError("the library needs more samples to be evaluated")
    groups = studies.folds(samples, folds) if folds else studies.held_out(samples, method)
    trials = list(studies.leave_one_out(samples, method, groups, 1 if folds else THREADS))
    model = LearnedModel(samples, method.neighbours)
    return Survey(
        library=library.fingerprint,
        method=str(method),
        setup=shelf.setups[0],
        study=studies.describe(samples, groups),
        notes=studies.caveats(samples) + untaught.caveats(samples),
        untaught=untaught.study(samples, method),
        specimens=samples.specimen_counts(),
        summary=studies.summarise(trials, method.significance),
        levels=[studies.summarise(trials, e) for e in sorted({*_LEVELS, method.significance})],
        by_class=studies.by_class(trials, method.significance),
        confusion=studies.confusion(trials),
        map=charts.scatter(model.plane(), samples.labels),
        advice=advise(samples, model),
    )
