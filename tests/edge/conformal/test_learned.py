from dataclasses import replace

import numpy as np
import pytest

from edge.conformal import studies
from edge.conformal.advice import advise
from edge.conformal.classifier import Classifier
from edge.conformal.learned import LearnedModel
from edge.conformal.metric import Metric
from edge.files.tables import read_table
from edge.records import Method
from tests.support import blobs


def errors(train, test, levels=(0.05, 0.1, 0.2), **options):
    model = LearnedModel(train, 2, **options)
    p = [
        found.p_values[model.classes.index(c)]
        for found, c in zip(model.predict_many(test.features), test.labels, strict=True)
    ]
    return [np.mean(np.array(p) <= level) for level in levels]


def test_scores_equal_those_of_an_explicit_metric_that_never_saw_the_sample():
    samples = blobs(each=10, spread=1)
    model, X = LearnedModel(samples, 2), samples.features
    codes = np.unique(samples.labels, return_inverse=True)[1]
    order = np.argsort(codes, kind="stable")
    seen = np.delete(order, np.s_[::20])  # all but the first of 20 folds
    metric = Metric(X[seen], codes[seen], seen)
    for row in order[::20]:
        steps, same = np.delete(X - X[row], row, axis=0), np.delete(codes == codes[row], row)
        distances = np.sqrt((metric.weigh(steps) * steps).sum(axis=1))
        expected = np.sort(distances[same])[:2].sum() / np.sort(distances[~same])[:2].sum()
        assert model.scores[row, codes[row]] == pytest.approx(expected)


def test_valid_with_more_features_than_samples():
    rates = []
    for seed in range(30):
        samples = blobs(each=33, width=200, spread=4, seed=seed)
        rates.append(errors(samples.take(range(39)), samples.take(range(39, 99))))
    print(f"\nerrors: {np.mean(rates, axis=0).round(3)}")
    for rate, level in zip(np.mean(rates, axis=0), [0.05, 0.1, 0.2], strict=True):
        assert level / 2 < rate < level + 0.01


def test_valid_with_shuffled_labels(data):
    samples = read_table(data / "ginseng/features_first_70s.csv")
    shuffled = replace(
        samples, labels=np.random.default_rng(0).permutation(samples.labels).tolist()
    )
    trials = list(studies.leave_one_out(shuffled, Method(), studies.folds(shuffled, 30)))
    for level in (0.05, 0.1, 0.2):
        summary = studies.summarise(trials, level)
        print(f"\nerror at {level}: {summary['error_rate']:.3f}")
        assert level / 4 < summary["error_rate"] < level + 2 * (level * (1 - level) / 315) ** 0.5
    assert summary["accuracy"] < 0.17


def test_repeats_of_a_specimen_do_not_void_the_guarantee():
    aware, naive = [], []
    for seed in range(10):
        bottles = blobs(each=20, spread=1.2, seed=seed)
        repeats = bottles.take(list(range(30)) * 6)
        noise = np.random.default_rng(seed).normal(0, 0.03, repeats.features.shape)
        repeats = replace(repeats, features=repeats.features + noise)
        aware += errors(repeats, bottles.take(range(30, 60)), [0.1])
        naive += errors(
            replace(repeats, specimens=list(map(str, range(180)))),
            bottles.take(range(30, 60)),
            [0.1],
        )
    assert np.mean(aware) < 0.12 < 0.3 < np.mean(naive)


def test_per_class_calibration_protects_a_rare_class():
    overall, per_class = [], []
    for seed in range(8):
        samples = blobs(classes=2, each=300, width=2, spread=1.5, seed=seed)
        train, rare = (
            samples.take([*range(0, 600, 2), *range(1, 40, 2)]),
            samples.take(range(401, 600, 2)),
        )
        overall += errors(train, rare, [0.1])
        per_class += errors(train, rare, [0.1], per_class=True)
    assert np.mean(per_class) < 0.14 < 0.4 < np.mean(overall)


@pytest.mark.parametrize(
    ("classes", "each", "width"), [(9, 3, 160), (50, 4, 20), (2, 20, 1), (1, 25, 4), (3, 7, 3000)]
)
def test_copes_with_awkward_libraries(classes, each, width):
    samples = blobs(classes, each + 1, width, spread=0.02)
    samples = replace(
        samples, features=np.c_[samples.features, np.full(len(samples), 0.1)]
    )  # a constant
    library = Classifier(samples.take(range(classes, len(samples))), Method())
    assert [library.assess(x).label for x in samples.features[:classes]] == samples.labels[:classes]
    assert library.assess(samples.features[0] + 1e6).verdict == "unknown"


@pytest.mark.parametrize("size", range(1, 6))
def test_identical_samples_and_tiny_libraries_give_sound_p_values(size):
    samples = replace(blobs(classes=2).take(range(size)), features=np.ones((size, 4)))
    assessment = Classifier(samples, Method()).assess(np.ones(4))
    assert assessment.verdict == "unclassified"
    assert all(0 < p <= 1 for p in assessment.p_values.values())


def test_a_class_of_one_specimen_is_answered_without_a_promise():
    samples = blobs(spread=0.05)
    assessment = Classifier(replace(samples, specimens=samples.labels), Method()).assess(
        samples.features[1]
    )
    assert (assessment.verdict, assessment.label) == ("identified", "c1")
    assert "a class needs 3, and c1 has 1" in assessment.notes[-1]


def test_advice_names_the_mislabelled_the_confusable_and_the_needy():
    samples = blobs(classes=4, each=20, width=6, spread=0.1)
    samples.features[3::4] += samples.features[2::4].mean(axis=0) - samples.features[3::4].mean(
        axis=0
    )
    samples.labels[0] = "c1"
    samples = samples.take([row for row in range(80) if row % 4 != 3 or row < 32])
    advice = advise(samples, LearnedModel(samples, 2))
    assert (advice.suspects[0].id, advice.suspects[0].resembles) == ("s0", "c0")
    assert ([pair.labels for pair in advice.confusable], advice.teach_next) == (
        [("c2", "c3")],
        "c3",
    )


@pytest.mark.parametrize("per_class", [False, True])
def test_many_predictions_at_once_equal_single_ones(per_class):
    samples = blobs(each=20, spread=1)
    model, X = LearnedModel(samples.take(range(45)), 2, per_class), samples.features[45:]
    for together, alone in zip(model.predict_many(X), map(model.predict, X), strict=True):
        assert together.p_values == pytest.approx(alone.p_values)
        assert together.typicality == pytest.approx(alone.typicality)
        assert together.nearest(5) == alone.nearest(5)


def test_the_metric_equals_its_definition_with_more_classes_than_features():
    samples = blobs(classes=40, each=2, width=30)
    X, codes = samples.features[np.arange(80).reshape(2, 40).T.ravel()], np.arange(80) // 2
    z = (X - X.mean(axis=0)) / X.std(axis=0)
    steps = z[::2] - z[1::2]  # each is the other's only neighbour, and both scatters are this one
    scatter = steps.T @ steps / 80 + 0.005 * 30 / 80 * np.eye(30)
    expected = z @ np.linalg.inv(scatter) / X.std(axis=0)
    assert Metric(X, codes, np.arange(80)).weigh(X - X.mean(axis=0)) == pytest.approx(expected)


@pytest.mark.parametrize("offset", [0, 500, 1e8])
def test_features_far_from_zero_lose_no_digits_and_a_duplicate_is_at_no_distance(offset):
    samples = blobs(each=15, spread=1)
    usual = LearnedModel(samples, 2).predict(samples.features[7])
    moved = replace(samples, features=samples.features + offset)
    found = LearnedModel(moved, 2).predict(moved.features[7])
    assert found.distances[7] == 0
    assert found.distances == pytest.approx(usual.distances, rel=1e-5)
