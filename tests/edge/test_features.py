import numpy as np
import pytest
from scipy.signal import lfilter

from edge.features import extract_each, paper_features
from edge.records import Method
from edge.traces import Trace
from edge.traces.onset import onset_s
from tests.support import synthetic


def with_scipy(resistance):
    response = resistance / resistance[:200].mean(axis=0) - 1
    steps = np.diff(response[199:600], axis=0)
    emas = [np.abs(lfilter([a], [1, a - 1], steps, axis=0)).max(axis=0) for a in (0.005, 0.05, 0.5)]
    return np.column_stack(
        [np.abs(response).max(axis=0), np.trapezoid(response, dx=0.1, axis=0), *emas]
    )


def smooth(time_s):
    return 1e4 * (
        1 - np.outer(np.sin(np.clip(time_s - 22, 0, 300) / 300 * np.pi) ** 2, [0.3, -0.2])
    )


def test_equals_the_formulas_written_with_scipy():
    resistance = np.random.default_rng(0).uniform(1e3, 1e5, (3400, 16))
    np.testing.assert_allclose(paper_features(resistance), with_scipy(resistance), rtol=1e-9)


@pytest.mark.parametrize("rate_hz", [1, 3.7, 25, 100])
def test_other_rates_give_the_same_features(rate_hz):
    features = paper_features(smooth(np.arange(0, 340, 1 / rate_hz)), rate_hz)
    np.testing.assert_allclose(features, with_scipy(smooth(np.arange(3400) / 10)), rtol=0.01)


def test_uneven_times_give_the_same_features():
    time_s = np.r_[0, np.sort(np.random.default_rng(0).uniform(0, 339.9, 3000)), 339.9]
    features = paper_features(smooth(time_s), time_s=time_s)
    np.testing.assert_allclose(features, with_scipy(smooth(np.arange(3400) / 10)), rtol=0.01)


def test_takes_any_array_layout():
    resistance = np.random.default_rng(0).integers(1000, 2000, (4, 700)).T[:, ::2]
    resistance.flags.writeable = False
    np.testing.assert_allclose(paper_features(resistance), with_scipy(resistance))


@pytest.mark.parametrize(
    ("resistance", "message"),
    [
        (np.ones((100, 2)), "baseline of 20 s does not fit"),
        (np.ones(400), "samples, channels"),
        (np.tile([1.0, 0.0], (400, 1)), "channel 2"),
        (np.r_[np.ones((399, 1)), [[np.nan]]], "channel 1"),
    ],
)
def test_bad_traces_are_refused(resistance, message):
    with pytest.raises(ValueError, match=message):
        paper_features(resistance)


def test_bins_are_means_of_the_line_through_uneven_readings_and_level_after_the_last():
    whole, setup = synthetic()
    rows = np.flatnonzero(np.random.default_rng(0).random(len(whole.time_s)) < 0.6)
    trace, windows = Trace(whole.time_s[rows], whole.values[rows]), (30, 100)
    start_s = onset_s(trace, setup)
    levels = trace.log_ratio(setup, start_s - 2)
    for window, found in zip(windows, extract_each(trace, setup, Method(), windows), strict=True):
        edges = start_s + window * (np.arange(11) / 10) ** 2
        times = edges[:-1, None] + np.diff(edges)[:, None] * (np.arange(4000) + 0.5) / 4000
        expected = [np.interp(times, trace.time_s, level).mean(axis=1) for level in levels.T]
        np.testing.assert_allclose(found, np.ravel(expected), atol=1e-6)
