import numpy as np
import pytest

from edge.conformal.classifier import Classifier
from edge.records import Method
from tests.benchmarks.bench_kernels import online_cp
from tests.benchmarks.timing import best, once, report
from tests.support import blobs


@pytest.mark.parametrize("n", [315, 3150, 10_000])
def test_a_default_prediction(n):
    samples = blobs(classes=9, each=n // 9 + 1, width=160, spread=2.5)
    library, x = Classifier(samples.take(range(n)), Method()), samples.features[n]
    report(f"default method, fit, n = {n}", once(lambda: library.model))
    assert library.assess(x).label == samples.labels[n]
    what, ours = f"default method, verdict, n = {n}", best(lambda: library.assess(x))
    if n < 10_000:  # beyond that, the peer's distance matrices take gigabytes
        peer = online_cp(
            samples.features[:n], np.unique(samples.labels[:n], return_inverse=True)[1]
        )
        report(what, ours, "online-cp", best(lambda: peer.predict(x)))
    else:
        report(what, ours, "X @ x", best(lambda: samples.features @ x))
