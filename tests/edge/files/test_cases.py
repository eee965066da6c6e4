"""Invented files that are awkward in the ways that real loggers' files are."""

from pathlib import Path

import numpy as np
import pytest

from edge.config import Config
from edge.errors import EnoseError
from edge.features import extract
from edge.files.recordings import ImportOptions, read_recording
from edge.records import Method
from edge.traces import Trace, checks

CASES = Path(__file__).parent / "cases"
MQ = ("MQ2", "MQ3", "MQ135")


def read(name, **options):
    return read_recording(CASES / name, ImportOptions(Config().setup(), **options))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("01-comment-lines.csv", {"baseline_s": 30}),
        ("01-comment-lines.xlsx", {"baseline_s": 30}),
        ("02-newest-first.csv", {}),
        ("02-newest-first.csv", {"rate_hz": 1}),
        ("04-note-in-margin.csv", {"baseline_s": 30}),
        ("05-repeated-timestamp.csv", {"baseline_s": 30}),
        ("06-three-header-rows.csv", {"rate_hz": 1, "baseline_s": 30}),
    ],
)
def test_three_sensors_that_rise_over_ninety_seconds(name, options):
    trace, setup, _ = read(name, **options)
    assert (setup.sensors, len(trace.values)) == (MQ, 90)
    assert trace.values[[0, -1], 0] == pytest.approx([310, 497], abs=1)
    assert (setup.rate_hz, setup.duration_s) == pytest.approx((1, 90), rel=0.03)
    assert setup.baseline_s == options.get("baseline_s", 19)  # 02 rises after 20 s
    assert checks.problem(trace, setup) is None


@pytest.mark.parametrize(
    ("name", "cause"), [("07-json-per-row.csv", "JSON"), ("08-devkit.bmerawdata", "Bosch BME")]
)
def test_another_format_is_named(name, cause):
    with pytest.raises(EnoseError, match=cause):
        read(name, baseline_s=30)


def test_a_whole_day():
    trace, setup, _ = read("09-one-whole-day.csv", baseline_s=12_000)
    assert trace.time_s[-1] == pytest.approx(23 * 3600 + 40 * 60, abs=1)
    assert checks.problem(trace, setup) is None


def test_numbers_with_a_unit():
    trace, setup, _ = read("10-units-in-cells.csv", baseline_s=30)
    assert setup.sensors == ("MQ2", "MQ3", "Gas Resistance")
    assert trace.values[[0, -1], 2] == pytest.approx([62_470, 48_140])


def test_a_column_of_inf_is_an_open_sensor():
    trace, setup, _ = read("13-open-sensor-inf.csv", baseline_s=30)
    assert (setup.sensors, checks.broken_sensors(trace, setup)) == (MQ, {2})
    assert "(MQ3): it gave no readings at all, so it is open" in checks.problem(trace, setup)


@pytest.mark.parametrize("options", [{"baseline_s": 5}, {}])
def test_shifts_from_zero_are_used_as_they_are(options):
    trace, setup, _ = read("16-qcm-shift-from-zero.csv", **options)
    assert checks.problem(trace, setup) is None
    assert trace.response(setup)[-1] == pytest.approx([30, 12, 45], abs=1)
    features = extract(trace, setup, Method(), 40).reshape(3, -1)
    assert features[:, -1] == pytest.approx(trace.values[38:47].mean(axis=0), abs=1.5)
    shifted = Trace(trace.time_s, trace.values + 0.3)
    for method in (Method(), Method("paper")):
        assert np.allclose(extract(shifted, setup, method, 40), extract(trace, setup, method, 40))
