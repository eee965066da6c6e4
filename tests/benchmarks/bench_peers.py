"""The default method, beside scikit-learn's SVM under MAPIE and under crepes."""

import numpy as np
import pytest
from crepes import WrapClassifier
from mapie.classification import SplitConformalClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from edge.conformal.methods import fit
from edge.records import Method
from tests import real
from tests.benchmarks.timing import best, report
from tests.support import blobs

pytestmark = pytest.mark.filterwarnings("ignore:The `probability` parameter:FutureWarning")
C = 1000  # the most accurate of 1, 10, 100 and 1,000 on the two real sets together
SVMS = {
    "calibrated SVM": lambda: CalibratedClassifierCV(SVC(C=C), ensemble=False),
    "SVC(probability=True)": lambda: SVC(C=C, probability=True, random_state=0),  # deprecated
}


def ours(samples):
    """Like each of the peers, it gives a function from rows to forced labels and sets."""
    model = fit(samples, Method())

    def predict(X):
        found = list(model.predict_many(X))
        return np.array([p.forced for p in found]), np.array([p.p_values for p in found]) > 0.1

    return predict


def parts(samples):
    """The peers' quickest form: fit on three quarters, and calibrate on the rest."""
    classes, codes = np.unique(samples.labels, return_inverse=True)
    X, X_rest, y, y_rest = train_test_split(samples.features, codes, stratify=codes, random_state=0)
    return classes, (X, y), (X_rest, y_rest)


def mapie(samples, svm):
    classes, fitting, calibrating = parts(samples)
    peer = SplitConformalClassifier(make_pipeline(StandardScaler(), svm()), 0.9, prefit=False)
    peer.fit(*fitting).conformalize(*calibrating)

    def predict(X):
        codes, sets = peer.predict_set(X)
        return classes[codes], sets[:, :, 0]

    return predict


def crepes(samples, svm):
    classes, fitting, calibrating = parts(samples)
    peer = WrapClassifier(make_pipeline(StandardScaler(), svm()))
    peer.fit(*fitting)
    peer.calibrate(*calibrating, seed=0)

    def predict(X):
        p_values = peer.predict_p(X, smoothing=False)
        return classes[p_values.argmax(axis=1)], p_values > 0.1

    return predict


def timed(fitting, X):
    latest = {}
    fit_s = best(lambda: latest.update(predict=fitting()), 15)
    one_s, all_s = best(lambda: latest["predict"](X[:1])), best(lambda: latest["predict"](X))
    many = f"predict {len(X)}"
    return {"fit": fit_s, "predict 1": one_s, many: all_s, f"fit and {many}": fit_s + all_s}


@pytest.mark.parametrize("n", [315, 10_000])
def test_fit_and_predict(n):
    samples = blobs(classes=9, each=n // 9 + 13, width=160, spread=2.5)
    library, X = samples.take(range(n)), samples.features[n : n + 100]
    assert np.mean(ours(library)(X)[0] == samples.labels[n : n + 100]) > 0.8
    own = timed(lambda: ours(library), X)
    for name, svm in SVMS.items():
        theirs = {p.__name__: timed(lambda p=p, s=svm: p(library, s), X) for p in (mapie, crepes)}
        for what, seconds in own.items():
            least, peer = min((times[what], peer) for peer, times in theirs.items())
            report(f"{what}, n = {n}", seconds, f"{name} under {peer}", least)


@pytest.mark.parametrize("name", ["ginseng", "dendrobium"])
def test_accuracy_and_set_size(data, name):
    """Over the same ten folds, at a significance of 0.1."""
    samples, svm = real.samples(name), SVMS["calibrated SVM"]
    classes, codes = np.unique(samples.labels, return_inverse=True)
    folds = list(StratifiedKFold(10, shuffle=True, random_state=0).split(codes, codes))
    truth = codes[np.concatenate([tried for _, tried in folds])]
    methods = {"enose": ours, "MAPIE": lambda s: mapie(s, svm), "crepes": lambda s: crepes(s, svm)}
    for method, fitting in methods.items():
        answers = [fitting(samples.take(known))(samples.features[tried]) for known, tried in folds]
        labels, sets = (np.concatenate(part) for part in zip(*answers, strict=True))
        error = 1 - sets[np.arange(len(truth)), truth].mean()
        print(f"\n{name}, {method}: {np.mean(labels == classes[truth]):.1%} correct", end="")
        print(f", error {error:.1%}, mean set size {sets.sum(axis=1).mean():.2f}", end="")
        assert error < 0.15
