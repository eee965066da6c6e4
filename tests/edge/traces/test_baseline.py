from functools import cache

import numpy as np
import pytest
from msgspec.structs import replace

from edge.config import Config
from edge.conformal import studies
from edge.conformal.model import Samples
from edge.features import extract
from edge.files.lists import Listed, read_manifest
from edge.files.recordings import ImportOptions, read_recording
from edge.records import Method
from edge.traces import Trace, checks
from edge.traces.baseline import find_baseline_s, find_differences
from edge.traces.onset import onset_s
from tests.support import synthetic, write_recording


@cache
def noise(rows):
    return np.random.default_rng(0).normal(size=(rows, 4))


def pulse(clean_s, seconds=120, rate_hz=5, rise_s=4, recovery_s=8):
    """Four raw signals that respond for 30 s, one of them downwards."""
    time_s = np.arange(seconds * rate_hz) / rate_hz
    shape = 1 - np.exp(-np.clip(time_s - clean_s, 0, 30) / rise_s)
    shape *= np.exp(-np.maximum(time_s - clean_s - 30, 0) / recovery_s)
    return Trace(time_s, 500 + np.outer(shape, [300, 90, -150, 200]) + noise(len(time_s)))


@pytest.mark.parametrize("rate_hz", [1, 20])
@pytest.mark.parametrize("rise_s", [1, 20])
@pytest.mark.parametrize(("clean_s", "seconds"), [(5, 60), (5, 3000), (36, 90), (400, 600)])
def test_the_baseline_ends_shortly_before_the_response(clean_s, seconds, rise_s, rate_hz):
    found_s = find_baseline_s(pulse(clean_s, seconds, rate_hz, rise_s))
    assert clean_s - 3 <= found_s <= clean_s


FLAWS = {
    "a wild first row": lambda t, v: np.where(t == 0, 0, v),
    "a dropout": lambda t, v: np.where(t == 9, 0, v),
    "lost readings": lambda t, v: np.where(t % 7 == 0, np.nan, v),
    "drift": lambda t, v: v + t * [1, -1, 0.5, 0],
    "a silent sensor": lambda t, v: v * [1, np.nan, 1, 1],
    "a dead sensor": lambda t, v: v * [1, 0, 1, 1],
    "a floating input": lambda t, v: v + noise(len(t)) * [0, 5000, 0, 0],
}


@pytest.mark.parametrize("flaw", FLAWS)
def test_flaws_do_not_move_it(flaw):
    trace = pulse(25)
    flawed = Trace(trace.time_s, FLAWS[flaw](trace.time_s[:, None], trace.values))
    assert find_baseline_s(flawed) == pytest.approx(23, abs=1)


def test_a_sharper_recovery_is_not_the_onset():
    assert find_baseline_s(pulse(25, rise_s=8, recovery_s=0.5)) == pytest.approx(23, abs=1)


def test_nothing_is_found_without_clean_air_and_then_a_response():
    time_s = np.arange(600) / 5
    for values in (np.ones((600, 4)), noise(600), noise(600) + time_s[:, None], pulse(-2).values):
        assert find_baseline_s(Trace(time_s, values)) is None


def read(path, **options):
    return read_recording(path, ImportOptions(Config().setup(), **options))


def test_only_an_unstated_baseline_is_found(tmp_path):
    path = write_recording(tmp_path / "a.csv")
    trace, found, _ = read(path)
    stated = read(path, baseline_s=12).setup
    assert (found.baseline_s, found.baseline_found, found.allowance_s) == (20, True, 4)
    assert (stated.baseline_s, stated.baseline_found, stated.allowance_s) == (12, False, 20)
    assert onset_s(trace, found) == pytest.approx(onset_s(trace, stated), abs=0.05)


@pytest.mark.parametrize("seconds", [15, 100])
def test_a_blank_is_read_and_has_no_response(tmp_path, seconds):
    trace, setup, understood = read(write_recording(tmp_path / "a.csv", [0] * 4, seconds=seconds))
    assert not setup.baseline_found
    assert "no response" in understood
    assert "no sensor responded" in checks.problem(trace, setup)
    assert checks.problem(trace, setup, blank=True) is None


@pytest.mark.parametrize(("drift", "sound"), [(0.004, True), (0.1, False)])
def test_a_found_baseline_may_wander_within_reason(drift, sound):
    trace, setup = synthetic(heights=(0.5, 0.3, 0.8, 0.1))
    trace.values[:, 3] *= 1 + drift * np.minimum(trace.time_s, 20)
    assert "unsteady" in checks.problem(trace, setup)
    assert (checks.problem(trace, replace(setup, baseline_found=True)) is None) == sound


def test_differences_are_the_signals_that_rest_at_zero():
    trace = pulse(25)
    assert find_differences(trace, 23) == ()
    assert find_differences(Trace(trace.time_s, trace.values - [0, 500, 0, 0]), 23) == (2,)
    assert find_differences(Trace(trace.time_s, trace.values * [1, 0, 1, np.nan]), 23) == ()
    offset = Trace(trace.time_s, trace.values - [500, 500, 500, 490])
    assert find_differences(offset, 23) == (1, 2, 3, 4)


@pytest.mark.parametrize(
    ("name", "options", "valid", "accuracy"),
    [
        ("drinks", {}, 36, 0.84),
        ("wine", {"rate_hz": 3.7, "channels": "3-8", "signal": "ohms"}, 300, 0.933),
        ("vanilla", {}, 70, 0.823),
    ],
)
def test_real_recordings_need_no_stated_baseline(data, name, options, valid, accuracy):
    if name == "drinks":
        listed = [Listed(path, path.parent.name, None) for path in sorted(data.glob("drinks/*/*"))]
    else:
        listed = read_manifest(data / name / "manifest.csv")
    sound = {row: read(row.path, **options)[:2] for row in listed}
    sound = {row: pair for row, pair in sound.items() if not checks.problem(*pair)}
    assert len(sound) >= valid
    window = min(s.duration_s - s.baseline_s - s.allowance_s for _, s in sound.values())
    samples = Samples(
        np.array([extract(*pair, Method(), window) for pair in sound.values()]),
        [row.label for row in sound],
        [str(row.path) for row in sound],
        [row.specimen or str(row.path) for row in sound],
    )
    correct = [trial.label == trial.truth for trial in studies.leave_one_out(samples, Method())]
    print(f"{name}: {len(sound)} valid, {np.mean(correct):.1%} correct over {window:.1f} s")
    assert np.mean(correct) >= accuracy
