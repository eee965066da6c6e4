import numpy as np
import pytest

from edge.conformal import drift, studies
from edge.conformal.learned import LearnedModel
from edge.files.tables import read_table
from edge.records import Method, Watch
from tests.support import blobs


def alarm(samples, library, stream):
    model, watch = LearnedModel(samples.take(library), 2), Watch()
    for row in stream:
        drift.observe(watch, model, "", samples.features[row], samples.specimens[row])
    return watch.alarm_at


def test_the_alarm_fires_early_in_the_second_batch(data):
    assert alarm(read_table(data / "drift/features.csv"), range(445), range(445, 500)) <= 30


@pytest.mark.parametrize("runs", [5, pytest.param(500, marks=pytest.mark.slow)])
def test_stable_streams_rarely_raise_it(data, runs):
    samples = read_table(data / "drift/features.csv")
    orders = (np.random.default_rng(seed).permutation(len(samples)) for seed in range(runs))
    alarms = sum(alarm(samples, order[:445], order[445:1445]) is not None for order in orders)
    print(f"\n{alarms} false alarms in {runs} streams of 1,000")
    assert alarms <= runs / 100


def test_slow_ageing_raises_it_too():
    samples = blobs(each=700, width=8)
    samples.features[300:] += np.linspace(0, 0.2, 1800)[:, None]
    assert alarm(samples, range(300), range(300, 2100))


def test_a_day_on_one_class_is_not_drift():
    samples = blobs(each=300)
    samples.features[::3] *= 5  # this class is always far more scattered than the others
    assert alarm(samples, range(90), range(90, 900, 3)) is None
    assert alarm(samples, range(90), [90] * 200) is None  # nor are repeats of one bottle
    samples.features[90:] += 4
    assert alarm(samples, range(90), range(91, 900, 3)) < 30


def test_labels_keep_the_long_run_error_even_when_classes_swap():
    samples = blobs(each=400, spread=0.6)
    samples.features[300:] = np.roll(samples.features[300:], 1, axis=0)
    trials = list(studies.online(samples, 300, Method(), label_every=4))
    assert np.mean([trial.errs(0.1) for trial in trials]) > 0.25
    assert studies.summarise(trials, 0.1)["error_rate"] < 0.14
