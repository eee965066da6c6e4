"""The one place that picks a method's model."""

from edge.conformal.learned import LearnedModel
from edge.conformal.model import Model, Samples
from edge.conformal.paper import PaperModel
from edge.records import Method


def fit(samples: Samples, method: Method) -> Model:
    if method.traits.incremental or len(samples) < 2:  # one sample cannot teach a distance
        return PaperModel(samples, method.neighbours)
    return LearnedModel(samples, method.neighbours, method.per_class)
