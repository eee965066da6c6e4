"""The stopping rule, on real recordings and on made-up ones with a trap in them."""

import dataclasses

import numpy as np
import pytest

from edge.conformal import stopping
from edge.conformal.rehearsal import Rehearsal
from edge.features import extract
from edge.library import early, early_study
from edge.records import Method
from tests import real
from tests.support import blobs

METHOD = Method()
LEVELS = [0.1, *(pytest.param(level, marks=pytest.mark.slow) for level in (0.05, 0.2))]


def check(found, level):
    print(level, found)
    assert found["error_rate"] <= level + 2 * np.sqrt(level * (1 - level) / found["n"])
    assert level != 0.1 or found["untaught"] <= found["untaught_in_full"] + 0.03


@pytest.mark.parametrize("level", LEVELS)
def test_ginseng_is_named_as_well_in_about_half_the_time(data, level):
    check(found := early_study.study(real.samples("ginseng"), Method(significance=level)), level)
    assert found["accuracy"] >= 0.92
    assert found["mean_s"] < 0.6 * found["full_s"]


@pytest.mark.parametrize("level", LEVELS)
def test_wine_is_named_as_well_within_a_minute(data, level):
    recordings, whole, method = (
        real.recordings("wine"),
        real.samples("wine"),
        Method(significance=level),
    )
    window = recordings[0].setup.span_s
    looks = {
        seconds: dataclasses.replace(
            whole, features=np.array([extract(t, s, METHOD, seconds) for t, s, _ in recordings])
        )
        for seconds in early.looks_s(None, window)
    }
    check(found := stopping.study(Rehearsal(looks | {window: whole}, method, None), method), level)
    assert found["accuracy"] >= 0.94
    assert np.average([*found["ends"]], weights=[*found["ends"].values()]) < 60


def unfolding(late_classes=(), each=20):
    """Four classes at 20 s and at 100 s. The late ones look like c0 at first."""
    whole = blobs(4, each, width=8, spread=0.15)
    first = whole.features[:, :4].copy()
    for label in late_classes:
        first[np.array(whole.labels) == label] = blobs(4, each, 8, 0.15, 0).features[::4, :4][::-1]
    whole.features[:, :4] = first
    return {20.0: dataclasses.replace(whole, features=first), 100.0: whole}


def test_classes_that_part_at_once_end_at_the_first_look():
    rule = stopping.calibrate(unfolding(), METHOD, None)
    assert rule.ended[20] > 0.7
    assert (rule.likely_end_s(0), rule.likely_end_s(20)) == (20, None)


def test_twins_that_part_only_late_are_not_let_through_early():
    found = stopping.study(Rehearsal(unfolding(["c1"]), METHOD, None), METHOD)
    assert found["untaught"] <= found["untaught_in_full"] + 0.03
    assert found["accuracy"] == 1


def test_one_class_or_a_few_samples_never_end_early():
    one = {s: samples.take(range(0, 200, 4)) for s, samples in unfolding(each=50).items()}
    assert stopping.calibrate(one, METHOD, None) is None
    assert stopping.calibrate(unfolding(each=6), METHOD, None) is None


def test_short_runs_are_never_tried():
    looks = unfolding()
    looks[100.0] = looks[100.0].take(range(40))
    rehearsal = Rehearsal(looks, METHOD, None)
    assert rehearsal.genuine.named.shape == (2, 40)


def test_a_class_with_amounts_goes_on_until_its_interval_is_narrow():
    rng, whole = np.random.default_rng(0), blobs(2, 32, width=8, spread=0.05)
    amounts = [float(10 + 10 * (n // 2 % 8)) if n % 2 else None for n in range(64)]
    shift = np.array([amount or 0 for amount in amounts]) / 100
    whole.features[:, 4:] += shift[:, None] * rng.uniform(1, 2, 4)  # it shows only late
    whole = dataclasses.replace(whole, amounts=amounts)
    looks = {
        seconds: dataclasses.replace(whole, features=whole.features[:, :width].copy())
        for seconds, width in ((20.0, 4), (50.0, 8), (100.0, 8))
    }
    assert stopping.calibrate(looks, METHOD, None).not_before_s == {"c1": 50}
