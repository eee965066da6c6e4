import numpy as np
import pytest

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
