import tracemalloc

import numpy as np
import pytest
from online_cp import ConformalNearestNeighboursClassifier

from edge.conformal import ConformalKNN, studies
from edge.features import paper_features
from edge.files.tables import read_table
from edge.records import Method
from tests.benchmarks.timing import best, once, report
from tests.edge.test_features import with_scipy
from tests.support import blobs


def library(n, width=80):
    samples = blobs(classes=9, each=n // 9 + 1, width=width, spread=2.5)
    codes = np.unique(samples.labels, return_inverse=True)[1]
    return samples.features[:n], codes[:n], samples.features[n]


def online_cp(X, y, k=1):
    peer = ConformalNearestNeighboursClassifier(k=k, label_space=np.unique(y))
    peer.learn_initial_training_set(X, y)
    return peer


def with_numpy(X, y):
    """The same incremental algorithm for k = 1, vectorised."""
    distances = np.linalg.norm(X[:, None] - X, axis=2) + np.diag([np.inf] * len(X))
    same = np.where(y[:, None] == y, distances, np.inf).min(axis=1)
    other = np.where(y[:, None] != y, distances, np.inf).min(axis=1)
    member, norms = np.unique(y)[:, None] == y, (X * X).sum(axis=1)

    def p_values(x):
        d = np.sqrt(norms - 2 * (X @ x) + x @ x)
        scores = np.where(member, np.minimum(same, d) / other, same / np.minimum(other, d))
        own = np.where(member, d, np.inf).min(axis=1) / np.where(member, np.inf, d).min(axis=1)
        return ((scores >= own[:, None]).sum(axis=1) + 1) / (len(X) + 1)

    return p_values


def test_one_prediction():
    X, y, x = library(315)
    predictor, peer, vectorised = ConformalKNN().fit(X, y), online_cp(X, y), with_numpy(X, y)
    assert np.array_equal(predictor.p_values(x), vectorised(x))
    ours = best(lambda: predictor.p_values(x))
    report("ConformalKNN.p_values, n = 315", ours, "online-cp", best(lambda: peer.predict(x)))
    report("ConformalKNN.p_values, n = 315", ours, "NumPy", best(lambda: vectorised(x)))
    ours = best(lambda: (predictor.learn(x, 0), predictor.forget(-1)))
    report(
        "learn and forget, n = 315",
        ours,
        "online-cp learn alone",
        once(lambda: peer.learn_one(x, 0)),
    )


@pytest.mark.parametrize("n", [10_000, 100_000])
def test_a_large_library(n):
    X, y, x = library(n)
    tracemalloc.start()
    predictor = ConformalKNN()
    report(f"fit, n = {n}", once(lambda: predictor.fit(X, y)))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert len(predictor.p_values(x)) == 9
    report(
        f"p_values, n = {n}",
        best(lambda: predictor.p_values(x), 15),
        "X @ x",
        best(lambda: X @ x, 15),
    )
    print(f"; {held / n:.0f} bytes a sample", end="")


@pytest.mark.parametrize("rows", [3400, 34_000])
def test_features(rows):
    resistance = np.random.default_rng(1).uniform(1e3, 1e5, (rows, 16))
    assert np.allclose(paper_features(resistance), with_scipy(resistance))
    ours, theirs = (best(lambda f=f: f(resistance)) for f in (paper_features, with_scipy))
    report(f"paper_features, {rows} × 16", ours, "NumPy and lfilter", theirs)


def test_the_leave_one_out_study(data):
    samples = read_table(data / "ginseng/features.csv")
    X, y = samples.features, np.unique(samples.labels, return_inverse=True)[1]

    def theirs():
        for k in (1, 3):
            for i in range(len(X)):
                online_cp(np.delete(X, i, axis=0), np.delete(y, i), k).predict(X[i])

    def ours():
        assert all(
            len(list(studies.leave_one_out(samples, Method("paper", k)))) == 315 for k in (1, 3)
        )

    report("the paper's leave-one-out, k = 1 and 3", best(ours), "online-cp", once(theirs))
