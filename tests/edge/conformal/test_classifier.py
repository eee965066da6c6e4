import numpy as np
import pytest

from edge.conformal import ConformalKNN, studies
from edge.conformal.classifier import Classifier
from edge.conformal.paper import PaperModel
from edge.files.tables import read_table
from edge.records import Method
from tests.support import blobs

PAPER = Method(name="paper")


def test_paper_scaling_includes_the_new_sample_whatever_came_before():
    samples, rng = blobs(each=8), np.random.default_rng(1)
    model, rows, labels = PaperModel(samples, 2), samples.features, list(samples.labels)
    for step in range(30):
        x = rng.normal(0, 1 + step % 3, 4)
        both = np.vstack([rows, x])
        both = (both - both.min(axis=0)) / np.ptp(both, axis=0)
        expected = ConformalKNN(2).fit(both[:-1], labels).p_values(both[-1])
        gaps = np.linalg.norm(both[:, None] - both, axis=2) + np.diag([np.inf] * len(both))
        prediction = model.predict(x)
        assert prediction.p_values == expected.tolist()
        assert prediction.novelty_p == np.mean(gaps.min(axis=1) >= gaps[-1].min())
        model.learn(x, "c1")
        model.forget(step % 5)
        rows = np.delete(np.vstack([rows, x]), step % 5, axis=0)
        labels.append("c1")
        del labels[step % 5]


@pytest.mark.parametrize("method", [PAPER, Method()], ids=str)
def test_far_away_samples_are_always_unknown(data, method):
    library = Classifier(read_table(data / "ginseng/features.csv"), method)
    noise = np.random.default_rng(0).uniform(-10, 10, (100, 160))
    assert {library.assess(x).verdict for x in noise} == {"unknown"}


def test_an_empty_set_is_not_an_unknown_odour():
    trials = list(studies.leave_one_out(blobs(each=40, spread=0.05), PAPER))
    assert any(t.verdict == "identified" for t in trials if t.set_size(0.1) == 0)
    assert np.mean([t.verdict == "identified" for t in trials]) >= 0.94


def test_a_tie_goes_to_the_lower_score_and_not_to_label_order():
    samples = blobs(classes=2, spread=0.01)
    for centre, label in zip(samples.features[:2], samples.labels[:2], strict=True):
        assessment = Classifier(samples, PAPER).assess(
            centre * 0.7 + samples.features.mean(axis=0) * 0.3
        )
        assert len(set(assessment.p_values.values())) == 1
        assert assessment.label == label


def test_a_small_library_says_how_many_samples_it_needs():
    samples = blobs(each=5)
    assert "at least 19" in Classifier(samples.take([]), PAPER).assess(samples.features[0]).reason
    tiny = Classifier(samples.take(range(6)), PAPER).assess(samples.features[0])
    assert (tiny.verdict, tiny.reason[-12:]) == ("unclassified", "teach 3 more")
    far = Classifier(samples, PAPER).assess(np.full(4, 99.0))
    assert (far.verdict, far.reason[-12:]) == ("unclassified", "teach 4 more")
    assert "needs 19" in Classifier(samples, PAPER).assess(samples.features[0]).notes[-1]


def test_an_updated_library_equals_a_new_one():
    samples = blobs(each=20)
    library = Classifier(samples.take(range(57)), PAPER)
    assert library.model
    for rows in (range(60), range(1, 60)):
        library = library.updated(samples.take(rows))
        assert library.assess(np.ones(4)) == Classifier(samples.take(rows), PAPER).assess(
            np.ones(4)
        )


def test_the_online_protocol_starts_from_five_a_class_and_is_valid():
    samples, initial = studies.online_order(blobs(each=200, spread=1), seed=3, initial=None)
    assert sorted(samples.labels[:initial]) == ["c0"] * 5 + ["c1"] * 5 + ["c2"] * 5
    trials = list(studies.online(samples, initial, PAPER))
    assert studies.summarise(trials, 0.2)["error_rate"] == pytest.approx(0.2, abs=0.05)


@pytest.mark.parametrize("k", [1, 3])
def test_the_leave_one_out_short_cut_equals_fitting_anew(k):
    samples, method = blobs(each=7, spread=0.8), Method("paper", k)
    for row, trial in enumerate(studies.leave_one_out(samples, method)):
        rest = samples.take(np.delete(np.arange(21), row))
        fresh = Classifier(rest, method).assess(samples.features[row])
        assert (trial.p_values, trial.verdict, trial.label) == (
            fresh.p_values,
            fresh.verdict,
            fresh.label,
        )
