"""What to do about a library: samples to check, classes that blur, and what to teach next."""

from collections import Counter

import numpy as np
from msgspec import Struct

from edge.arrays import Floats
from edge.conformal.folds import FoldedModel
from edge.conformal.methods import fit_learned
from edge.conformal.model import Samples
from edge.records import Method

_ODD, _AT_HOME = 0.05, 0.2  # p-values under a sample's own label, and under another
_CONFUSED = 0.1


class Suspect(Struct, frozen=True):
    id: str
    label: str
    resembles: str


class Confusable(Struct, frozen=True):
    labels: tuple[str, str]
    rate: float  # of the two classes' samples, taken for the other


class Advice(Struct, frozen=True):
    suspects: list[Suspect]
    confusable: list[Confusable]
    teach_next: str


def survey(samples: Samples) -> tuple[Advice, Floats]:
    """Advice, and each sample's place on a map. Both use the learned distance."""
    model = fit_learned(samples, Method(), samples.period(-1))
    return advise(samples, model), model.plane()


def advise(samples: Samples, model: FoldedModel) -> Advice:
    """Each sample was scored by a metric and neighbours that never saw its specimen."""
    own = np.searchsorted(model.classes, samples.labels)
    rows, best, p = np.arange(len(own)), model.scores.argmin(axis=1), model.library_p_values()
    sizes, wrong = Counter(samples.labels), best != own
    # A class's only sample has nothing to resemble, which is not its label's fault.
    wrong &= np.array([sizes[label] > 1 for label in samples.labels])
    odd = wrong & (p[rows, own] <= max(_ODD, 1 / len(own))) & (p[rows, best] > _AT_HOME)
    suspects = [
        Suspect(samples.ids[row], samples.labels[row], model.classes[best[row]])
        for row in sorted(
            np.flatnonzero(odd).tolist(), key=lambda row: -model.scores[row, own[row]]
        )
    ]

    swaps = Counter((min(pair), max(pair)) for pair in zip(own[wrong], best[wrong], strict=True))
    pairs = [((model.classes[a], model.classes[b]), n) for (a, b), n in swaps.items() if n > 1]
    confusable = [Confusable(pair, n / (sizes[pair[0]] + sizes[pair[1]])) for pair, n in pairs]
    confusable = sorted((c for c in confusable if c.rate >= _CONFUSED), key=lambda c: -c.rate)

    # What one more specimen would gain: much where errors are many and specimens few.
    errors, specimens = Counter(np.array(samples.labels)[wrong].tolist()), samples.specimen_counts()
    need = {c: (errors[c] + 1) / (sizes[c] + 2) / specimens[c] for c in model.classes}
    return Advice(suspects, confusable, max(need, key=need.__getitem__))
