"""A library's validation, for the page and for a report."""

from edge.conformal import studies, untaught
from edge.conformal.advice import advise
from edge.conformal.learned import LearnedModel
from edge.errors import EnoseError
from edge.library.cache import FeatureCache
from edge.library.validation import THREADS
from edge.records import Method
from edge.reports import Survey, charts
from edge.store import Store

_LEVELS = (0.05, 0.1, 0.2)


def survey(
    store: Store, method: Method, unit: str | None = None, folds: int | None = None
) -> Survey:
    """Without `folds`, the specimens are left out as `enose evaluate` does it."""
    cache = FeatureCache(store, method, unit)
    library = cache.library(cache.window())
    if len(samples := library.samples) < 2:
        raise EnoseError("the library needs more samples to be evaluated")
    groups = studies.folds(samples, folds) if folds else studies.held_out(samples, method)
    trials = list(studies.leave_one_out(samples, method, groups, 1 if folds else THREADS))
    model = LearnedModel(samples, method.neighbours)
    return Survey(
        library=library.fingerprint,
        method=str(method),
        setup=cache.setups[0],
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
