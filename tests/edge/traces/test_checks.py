import numpy as np
import pytest
from msgspec.structs import replace

from edge.config import Config
from edge.files.recordings import ImportOptions, read_recording
from edge.traces import Trace, checks
from tests.support import synthetic


@pytest.fixture(params=["synthetic", "ginseng"])
def sound(request):
    if request.param == "synthetic":
        return synthetic(seconds=200)
    setup = Config().setup()
    file = request.getfixturevalue("data") / "ginseng/trace_volts.csv"
    return read_recording(file, ImportOptions(setup)).trace, setup


def noise(volts):
    return np.random.default_rng(0).normal(0, 0.0005, volts.shape)


ONE_SENSOR = {
    "open": lambda t, v: v * 0,
    "saturated at 5 V": lambda t, v: np.where(t > 60, 5.0, v),
    "stuck": lambda t, v: np.full_like(v, 0.7),
    "stuck or": lambda t, v: np.where(t > 40, v[t <= 40][-1], v),
    "dead": lambda t, v: v[0] + noise(v),
    "gap": lambda t, v: np.where((t > 50) & (t < 52), np.nan, v),
    "unsteady baseline": lambda t, v: v * (1 + 0.02 * np.minimum(t, 20)),
}


@pytest.mark.parametrize("cause", ONE_SENSOR)
def test_a_bad_sensor_is_named_with_the_cause(sound, cause):
    trace, setup = sound
    trace.values[:, 2] = ONE_SENSOR[cause](trace.time_s, trace.values[:, 2])
    problem = checks.problem(trace, setup)
    assert problem.startswith(f"{setup.sensor(2)}: ")
    assert cause in problem


@pytest.mark.parametrize(("shift_s", "cause"), [(-12, "early"), (30, "late"), (999, "missed")])
def test_a_mistimed_injection_is_named(sound, shift_s, cause):
    trace, setup = sound
    rows = np.arange(len(trace.time_s)) - round(shift_s * setup.rate_hz)
    values = trace.values[np.clip(rows, 0, len(rows) - 1)] + noise(trace.values)
    assert cause in checks.problem(Trace(trace.time_s, values), setup)


def test_a_gap_is_invalid_but_one_lost_reading_is_bridged(sound):
    trace, setup = sound
    kept = (trace.time_s < 50) | (trace.time_s > 52)
    assert "gap of 2" in checks.problem(Trace(trace.time_s[kept], trace.values[kept]), setup)
    trace.values[300, :2] = np.nan
    assert checks.problem(trace, setup) is None
    assert np.isfinite(trace.resistance(setup)).all()


@pytest.mark.parametrize("cause", ONE_SENSOR)
def test_broken_sensors_are_those_with_a_fault_of_their_own(sound, cause):
    trace, setup = sound
    trace.values[:, 2] = ONE_SENSOR[cause](trace.time_s, trace.values[:, 2])
    expected = set() if cause in ("gap", "unsteady baseline") else {3}
    assert checks.broken_sensors(trace, setup) == expected


def test_one_broken_sensor_does_not_hide_another():
    trace, setup = synthetic(heights=[0.5] * 9)
    for column, cause in enumerate(["open", "saturated at 5 V", "stuck", "dead"]):
        trace.values[:, column] = ONE_SENSOR[cause](trace.time_s, trace.values[:, column])
    trace.values[:, 8] = np.nan
    assert checks.broken_sensors(trace, replace(setup, without=(1,))) == {1, 2, 3, 4, 9}
    assert checks.broken_sensors(trace.until(10), setup) == {1, 9}
    trace.values[:] = 0
    assert checks.broken_sensors(trace, setup) == set(range(1, 10))


def converted(signal, rate_hz, ceiling, noise_steps, rise_s=8):
    """Three sensors that rise and recover, through a converter of 10 bits and 3.3 V."""
    time_s = np.arange(100 * rate_hz) / rate_hz
    rise = 1 - np.exp(-np.clip(time_s - 21, 0, 40) / rise_s)
    shape = rise * np.exp(-np.maximum(time_s - 61, 0) / 15)
    jitter = np.random.default_rng(0).normal(0, noise_steps, (len(time_s), 3))
    counts = np.minimum(np.round(200 + np.outer(shape, [300, 700, 400]) + jitter), ceiling)
    volts = counts * 3.3 / 1023
    values = {"raw": counts, "volts": volts, "ohms": 1e4 * (5 / volts - 1)}[signal]
    setup = replace(synthetic(heights=[1] * 3)[1], signal=signal, rate_hz=rate_hz)
    return Trace(time_s, values), setup


@pytest.mark.parametrize("noise_steps", [0, 0.4, 3])
@pytest.mark.parametrize("rate_hz", [1, 10])
@pytest.mark.parametrize("signal", ["volts", "ohms", "raw"])
def test_a_flat_top_is_saturation_at_any_level_but_a_plateau_is_not(signal, rate_hz, noise_steps):
    trace, setup = converted(signal, rate_hz, 800, noise_steps)
    assert "saturated" in checks.problem(trace, setup)
    assert checks.broken_sensors(trace, setup) == {2}
    for rise_s in (3, 8):
        trace, setup = converted(signal, rate_hz, 1023, noise_steps, rise_s)
        assert checks.broken_sensors(trace, setup) == set()


def test_a_logger_that_repeats_its_readings_is_not_saturated():
    trace, setup = synthetic()
    held = Trace(trace.time_s, np.repeat(trace.values[::20], 20, axis=0))
    assert checks.broken_sensors(held, setup) == set()


@pytest.mark.parametrize(("height", "broken"), [(0, {3}), (0.003, set())])
def test_a_file_s_noisy_sensor_is_dead_only_if_nothing_shows_through(height, broken):
    trace, setup = synthetic(heights=(0.5, 0.3, height, 0.4))
    assert checks.broken_sensors(trace, replace(setup, origin="file")) == broken


def test_a_smooth_peak_that_is_read_slowly_is_not_taken_for_a_flat_top():
    below_top = [800] * 13 + [568, 298, 145, 72, 27, 12, 0, 0, 0, 0, 1, 0, 0, 7, 8, 11, 14, 17, 19]
    trace, setup = synthetic(rate_hz=1, seconds=60)
    trace.values[:, 0] = 1 - 1e-4 * np.r_[[801, 799] * 4, below_top, range(22, 102, 4)]
    assert checks.broken_sensors(trace, setup) == set()
