"""The one place that picks a method's model."""

from edge.conformal.folds import FoldedModel
from edge.conformal.learned import LearnedModel, LoneModel
from edge.conformal.mixed import MixedModel
from edge.conformal.model import Model, Samples
from edge.conformal.paper import PaperModel
from edge.records import Method


def fit(samples: Samples, method: Method, period: str | None = None) -> Model:
    """For new samples from that sensor period."""
    if method.traits.incremental:
        return PaperModel(samples, method.neighbours)
    if len(samples) < 2:  # one sample cannot teach a distance
        return LoneModel(samples)
    return fit_learned(samples, method, period)


def fit_learned(samples: Samples, method: Method, period: str | None) -> FoldedModel:
    samples = samples.by_level()
    if len(set(samples.periods)) > 1:
        return MixedModel(samples, method.neighbours, method.per_class, period)
    return LearnedModel(samples, method.neighbours, method.per_class)
