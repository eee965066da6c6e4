import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    cross_val_predict,
    cross_val_score,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from edge.conformal.amounts import AmountModel
from edge.errors import EnoseError
from edge.estimators import ConformalClassifier, ConformalRegressor, FeatureExtractor
from tests.support import blobs, enose, synthetic, write_recording

pytestmark = pytest.mark.filterwarnings("ignore:the classifier is not fit")
TEA, COFFEE = (0.5, 0.3, 0.8, 0.4), (0.8, 0.6, 0.3, 0.4)


def bottles(each=6, repeats=2, seed=0):
    """A table in which the repeats of a bottle are much alike."""
    samples, rng = blobs(each=each, spread=0.8, seed=seed), np.random.default_rng(seed)
    values = samples.features.repeat(repeats, axis=0)
    table = pd.DataFrame(values + rng.normal(0, 0.02, values.shape), columns=samples.names)
    return table.assign(
        label=np.repeat(samples.labels, repeats), specimen=np.repeat(samples.ids, repeats)
    )


def forced_by_evaluate(path, *options):
    (report,) = enose("evaluate", path, "--samples", "--json", *options)
    return report, {row["id"]: row["label"] for row in report["samples"]}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [ConformalClassifier(), ConformalClassifier(method="paper"), ConformalRegressor()],
    ids=repr,
)
def test_scikit_learn_s_own_checks_pass(estimator):
    checks = check_estimator(estimator, on_fail=None)
    assert {c["check_name"]: c["exception"] for c in checks if c["status"] == "failed"} == {}
    assert sum(c["status"] == "passed" for c in checks) > 45


@pytest.mark.parametrize("every", [13, pytest.param(1, marks=pytest.mark.slow)])
def test_cross_validation_on_ginseng_agrees_with_evaluate(data, tmp_path, every):
    table = pd.read_csv(data / "ginseng/features.csv")[::every]
    table.to_csv(tmp_path / "table.csv", index=False)
    report, forced = forced_by_evaluate(tmp_path / "table.csv")
    scores = cross_val_score(ConformalClassifier(), table, table["label"], cv=LeaveOneOut())
    assert report["study"] == "leave-one-out"
    assert scores.tolist() == [forced[row.id] == row.label for row in table.itertuples()]
    assert scores.mean() == pytest.approx(report["accuracy"])


@pytest.mark.parametrize("method", ["learned", "paper"])
def test_with_specimens_and_units_it_agrees_with_evaluate(tmp_path, method):
    table = bottles().assign(unit=np.repeat(["a", "b"], 18))
    table.loc[table["unit"] == "b", "f0"] += 1
    table.to_csv(tmp_path / "table.csv", index=False)
    _, forced = forced_by_evaluate(tmp_path / "table.csv", "--method", method)
    ours = cross_val_predict(
        ConformalClassifier(method=method),
        table,
        table["label"],
        groups=table["specimen"],
        cv=LeaveOneGroupOut(),
    )
    assert ours.tolist() == [forced[f"row-{n + 1}"] for n in range(len(table))]


@pytest.mark.parametrize("units", ["a", "ab"])
def test_verdicts_are_those_of_classify(tmp_path, units):
    table = bottles(each=10).assign(unit=np.repeat(list(units), 60 // len(units)))
    new = bottles(each=12, repeats=1)[-9:].assign(unit=list("abc") * 3)
    new.loc[new.index[0], "f1"] = 99
    table.to_csv(tmp_path / "table.csv", index=False)
    new.to_csv(tmp_path / "new.csv", index=False)
    theirs = enose("classify", tmp_path / "new.csv", "--library", tmp_path / "table.csv", "--json")

    model = ConformalClassifier().fit(table, table["label"])
    ours = model.assess(new)
    assert ours.index.equals(new.index)
    assert ours["verdict"].tolist() == [result["verdict"] for result in theirs]
    assert ours["notes"].map(list).tolist() == [result["notes"] for result in theirs]
    assert ours["verdict"].iloc[0] == "unknown"
    assert ours["label"].notna().equals(ours["verdict"] == "identified")
    assert model.predict_set(new) == [result["prediction_set"] for result in theirs]
    p_values = [[result["p_values"][label] for label in model.classes_] for result in theirs]
    assert model.predict_p(new) == pytest.approx(np.array(p_values))


def test_specimens_arrive_by_argument_column_index_or_routing():
    table = bottles()
    X, y, groups = table.filter(like="f"), table["label"], table["specimen"]
    pipeline = make_pipeline(StandardScaler(), ConformalClassifier())

    def counted(estimator, X, **more):
        done = cross_validate(estimator, X, y, cv=GroupKFold(2), return_estimator=True, **more)
        last = done["estimator"][0]
        samples = (last[-1] if hasattr(last, "steps") else last).classifier_.samples
        return len(set(samples.specimens))

    assert counted(ConformalClassifier(), X, groups=groups) == 18
    assert counted(ConformalClassifier(), X, groups=groups, params={"groups": groups}) == 9
    assert counted(ConformalClassifier(), table, groups=groups) == 9
    named = {"conformalclassifier__groups": groups}
    assert counted(pipeline, X, groups=groups, params=named) == 9
    framed = clone(pipeline).set_output(transform="pandas")
    assert counted(framed, X.set_index(groups), groups=groups) == 9
    with sklearn.config_context(enable_metadata_routing=True):
        assert counted(pipeline, X, params={"groups": groups}) == 9


def test_a_grid_search_routes_groups_and_periods_and_can_be_pickled():
    table = bottles()
    X, y, periods = table.filter(like="f").to_numpy(), table["label"], np.repeat(["a", "b"], 18)
    grid = {"conformalclassifier__k": np.arange(1, 3)}
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), ConformalClassifier())
        search = GridSearchCV(pipeline, grid, cv=GroupKFold(2), error_score="raise")
        best = search.fit(X, y, groups=table["specimen"], periods=periods).best_estimator_
        again = pickle.loads(pickle.dumps(best))
        assert again.predict(X, periods=periods).tolist() == y.tolist()
    samples = again[-1].classifier_.samples
    assert (len(set(samples.specimens)), set(samples.periods)) == (18, {"a", "b"})


def test_p_values_follow_classes_that_sort_otherwise_as_text():
    samples = blobs(spread=0.05)
    y = np.array([{"c0": 2, "c1": 10, "c2": -1}[label] for label in samples.labels])
    model = ConformalClassifier().fit(samples.features, y)
    assert model.classes_[model.predict_p(samples.features).argmax(axis=1)].tolist() == y.tolist()
    assert model.predict_set(samples.features[:2]) == [[2], [10]]
    assert sorted(model.predict_set(samples.features[:1], significance=0.001)[0]) == [-1, 2, 10]


@pytest.mark.parametrize(
    ("settings", "said", "message"),
    [
        ({"k": 0}, {}, r"\$\.k"),
        ({"significance": 90}, {}, "significance"),
        ({"method": "svm"}, {}, "svm"),
        ({}, {"groups": [1, 2]}, "one specimen for each of 30 rows"),
        ({}, {"periods": [None] + ["a"] * 29}, "no unit"),
    ],
)
def test_bad_input_is_named(settings, said, message):
    with pytest.raises(ValueError, match=message):
        ConformalClassifier(**settings).fit(blobs().features, blobs().labels, **said)


def test_the_regressor_is_the_unit_s_model_and_warns_beyond_its_range():
    rng, amounts = np.random.default_rng(0), np.repeat([0.0, 10, 20, 40, 60, 80], 6)
    X = np.outer(amounts, [1, 2, 0.5]) + 50 + rng.normal(0, 0.3, (36, 3))
    groups, new = np.arange(36) // 2, np.array([[80, 110, 65.0]])
    model = pickle.loads(pickle.dumps(ConformalRegressor().fit(X, amounts, groups=groups)))
    ((low, high),) = model.predict_interval(new)
    assert 25 < low < 30 < high < 35
    same = AmountModel(X, amounts, [str(group) for group in groups])
    assert model.model_.specimens == 18
    assert model.predict_interval(new, 0.3) == pytest.approx(same.interval(new, 0.3))
    with pytest.warns(UserWarning, match="beyond"):
        model.predict(3 * new)


def test_the_extractor_gives_what_the_command_does_from_files_frames_and_arrays(tmp_path):
    files = [write_recording(tmp_path / f"{n}.csv", TEA, n) for n in range(3)]
    theirs = pd.DataFrame(r["features"] for r in enose("features", *files, "--json"))
    extractor = FeatureExtractor().set_output(transform="pandas")
    pd.testing.assert_frame_equal(extractor.fit_transform(files), theirs)
    frames = [pd.read_csv(file) for file in files]
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(extractor)).transform(frames), theirs)
    arrays = np.array([frame.drop(columns="time_s") for frame in frames])
    assert FeatureExtractor(rate_hz=5).fit_transform(arrays) == pytest.approx(theirs.to_numpy())
    with pytest.raises(ValueError, match="set rate_hz"):
        FeatureExtractor().fit(arrays)


def test_recordings_go_through_a_pipeline():
    X = np.array([synthetic((TEA, COFFEE)[n % 2], n)[0].values for n in range(12)])
    pipeline = make_pipeline(FeatureExtractor(rate_hz=5, window_s=30), ConformalClassifier())
    assert cross_val_score(pipeline, X, ["tea", "coffee"] * 6, cv=2).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("odd", "message"),
    [({"seconds": 45}, "ends too soon"), ({"heights": (0.5, 0.3, 0.8)}, "number of sensors")],
)
def test_the_extractor_refuses_a_recording_that_it_would_have_to_pad(tmp_path, odd, message):
    extractor = FeatureExtractor().fit([write_recording(tmp_path / "usual.csv")])
    with pytest.raises(EnoseError, match=f"odd.csv: .*{message}"):
        extractor.transform([write_recording(tmp_path / "odd.csv", **odd)])
