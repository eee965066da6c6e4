"""One class alone, beside DD-SIMCA, the chemometric standard for that question."""

import numpy as np
import pandas as pd
import pytest
from ddsimca import ddsimca

from tests import real


def distances(train, test, components):
    """DD-SIMCA's full distance, over its own limit."""
    frame = pd.DataFrame(train)
    frame.insert(0, "class", "own")
    model = ddsimca(frame, components, scale=True)
    found = model.predict(pd.DataFrame(test))
    return found.F[:, -1] / found.outcomes["eCrit"].iloc[-1]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # its summary of a single sample
@pytest.mark.parametrize("name", ["ginseng", "dendrobium", "wine"])
def test_foreign_samples_refused_at_equal_acceptance(data, name):
    samples = real.samples(name)
    accepted, refused = real.one_class_rates(samples)
    labels, theirs = np.array(samples.labels), {}
    for components in (2, 4, 6, 8):
        rates = []
        for label, acceptance in zip(sorted(set(samples.labels)), accepted, strict=True):
            own = samples.take(np.flatnonzero(labels == label))
            genuine = [
                distances(np.delete(own.features, rows, axis=0), own.features[rows], components)
                for rows in own.by_specimen()
            ]
            limit = np.quantile(np.concatenate(genuine), acceptance)
            foreign = distances(own.features, samples.features[labels != label], components)
            rates.append(np.mean(foreign > limit))
        theirs[components] = round(100 * float(np.mean(rates)), 1)
    print(f"\n{name}: accepting {np.mean(accepted):.1%}, we refuse {np.mean(refused):.1%}", end="")
    print(f"; ddsimca, by its number of components, {theirs}", end="")
    assert 100 * np.mean(refused) > max(theirs.values())
