"""Nothing becomes a sensor or stops being one by mistake, and time only runs forwards."""

import numpy as np
import pytest

from edge.config import Config
from edge.errors import EnoseError
from edge.files.recordings import ImportOptions, read_recording
from tests.support import synthetic

A, B = synthetic(heights=(0.5, 0.3), rate_hz=1, seconds=60)[0].values.T.tolist()
N = range(60)


@pytest.fixture
def read(tmp_path):
    def read(columns, lines=lambda lines: lines, **options):
        rows = [",".join(map(str, row)) for row in zip(*columns.values(), strict=True)]
        (tmp_path / "a.csv").write_text("\n".join(lines([",".join(columns), *rows])), "utf-8")
        return read_recording(tmp_path / "a.csv", ImportOptions(Config().setup(), **options))

    return read


@pytest.mark.parametrize(
    "name",
    "H|RH|%RH|rH1|Hum|relHum|H (%)|HR|rF|DHT22_H|Humedad|Luftfeuchte|Umidità|Влажность|湿度|"  # noqa: SIM905
    "T|T_C|Temp2|ambientTemp|Température|Suhu|P (hPa)|Luftdruck".split("|"),
)
def test_the_climate_is_no_sensor(read, name):
    assert read({"A": A, name: B}).setup.sensors == ("A",)


@pytest.mark.parametrize(
    "name", ["MS1100", "MS-1100", "MiCS5524", "SEC1", "H2", "H2S", "NO", "S", "T1", "O2 (%)", "P"]
)
def test_a_sensor_s_name_is_not_taken_for_something_else(read, name):
    assert read({"time": N, "A": A, name: B}).setup.sensors == ("A", name)


def test_sensors_may_be_lettered(read):
    assert read(dict.fromkeys("ABCDEFGH", A)).setup.sensors == tuple("ABCDEFGH")


def test_sensors_may_be_named_by_type_number(read):
    trace, setup, _ = read({"time": N, "2600": A, "2602": B})
    assert (setup.sensors, trace.values[:, 0].tolist()) == (("2600", "2602"), A)


def test_a_unit_in_cells_or_in_a_row_of_its_own_says_what_a_column_is(read):
    columns = {"time": [f"{500 * n} ms" for n in N], "A": A, "x": [f"{b} %RH" for b in B]}
    inside = read(columns)
    columns = {"time": [500 * n for n in N], "A": A, "x": B}
    above = read(columns, lambda lines: [lines[0], "ms,V,°C", *lines[1:]])
    for setup in (inside.setup, above.setup):
        assert (setup.sensors, setup.rate_hz) == (("A",), 2)


def test_a_meter_may_change_its_prefix_but_not_its_unit(read):
    ohms = [f"{1000 * a:.1f} Ω" if a < 0.6 else f"{a}kΩ" for a in A]
    assert read({"R": ohms, "B": B}).trace.values[:, 0] == pytest.approx(1000 * np.array(A))
    with pytest.raises(EnoseError, match="line 61: '3 ppb' in column 1"):
        read({"C": [*(f"{a} ppm" for a in A[:-1]), "3 ppb"], "B": B})


@pytest.mark.parametrize("spelling", ["({})", "{}-", "1 00{}"])
def test_numbers_that_cannot_be_read_are_not_passed_over_as_text(read, spelling):
    with pytest.raises(EnoseError, match=r"line 2: .* in column 3 is not a number"):
        read({"time": N, "A": A, "B": [spelling.format(b) for b in B]})


COUNTERS = {
    "a repeat": [*range(30), *range(29, 59)],
    "a restart": [*range(35), *range(25)],
    "wrapping": [n % 25 for n in N],
    "milliseconds with a restart": [1003 * (n % 40) + n % 3 for n in N],
    "whole seconds at 5 Hz": [1_900_000_000 + (n + 2) // 5 for n in N],
    "a lost cell": [n if n != 7 else "" for n in N],
}


@pytest.mark.parametrize("kind", COUNTERS)
def test_a_counter_is_no_sensor_whatever_its_name(read, kind):
    trace, setup, _ = read({"x": COUNTERS[kind], "A": A, "B": B}, rate_hz=5)
    assert (setup.sensors, trace.values[:, 0].tolist()) == (("A", "B"), A)
    assert trace.time_s[-1] == pytest.approx(59 / 5, abs=0.25)


def test_a_coarse_clock_gives_the_rate(read):
    trace, _, _ = read({"at": [f"09:00:{(n + 3) // 4:02}" for n in N], "A": A})
    assert trace.time_s.tolist() == [n / 4 for n in N]


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        ([*range(35), *range(25)], {}, "line 37: the time '0' is before .* set --rate"),
        ([*range(30), *range(59, 29, -1)], {"rate_hz": 1}, "back and forth"),
        ([f"09:{n // 20:02}" for n in N], {}, "too coarse"),
        (["2030-03-14"] * 60, {}, "not a time"),
    ],
)
def test_a_clock_that_cannot_be_followed_is_refused(read, times, options, message):
    with pytest.raises(EnoseError, match=message):
        read({"time": times, "A": A}, **options)


@pytest.mark.parametrize("rate_hz", [None, 1])
@pytest.mark.parametrize(
    "clock",
    [
        {"time": N},
        {"x": [2 * n for n in N]},
        {"index": N},
        {"x": N},
        {"when": [f"23:59:{30 + n}" if n < 30 else f"00:00:{n - 30:02}" for n in N]},
        {"time": [n // 3 for n in N]},
    ],
)
def test_the_newest_row_may_come_first(read, clock, rate_hz):
    forwards = read(clock | {"A": A}, rate_hz=rate_hz)
    backwards = read(clock | {"A": A}, lambda lines: [lines[0], *lines[:0:-1]], rate_hz=rate_hz)
    assert backwards.trace.pack() == forwards.trace.pack()
    assert backwards.trace.values[:, 0].tolist() == A


@pytest.mark.parametrize(
    "word", ["ovf", "ERR", "Err2", "-nan(ind)", "1.#QNAN", "#DIV/0!", "--", "Fehler", "no data"]
)
@pytest.mark.parametrize("row", [0, 30, 59])
def test_a_word_is_a_lost_reading(read, word, row):
    failing = [*A[:row], word, *A[row + 1 :]]
    trace, setup, understood = read({"time": N, "A": failing, "B": B})
    assert (setup.sensors, np.argwhere(np.isnan(trace.values)).tolist()) == (("A", "B"), [[row, 0]])
    assert repr(word) in understood


def test_a_row_of_lost_readings_keeps_its_place(read):
    trace, _, _ = read({"A": [*A[:9], "n/a", *A[10:]], "B": [*B[:9], "n/a", *B[10:]]})
    assert np.flatnonzero(np.isnan(trace.values[:, 0])).tolist() == [9]


def test_a_sensor_that_always_fails_is_still_a_sensor(read):
    columns = {"A": A, "B": ["ovf"] * 60, "state": ["ok"] * 60, "day": ["14.03.2030"] * 60}
    assert read(columns).setup.sensors == ("A", "B")


@pytest.mark.parametrize(
    "line",
    ["# pump on, 2", "// 30,1,2", "Failed to read from the sensor!", "time,A,B", "Total,9,9"],
)
@pytest.mark.parametrize("at", [3, 20, 61])
def test_text_among_the_readings_is_left_out(read, line, at):
    trace, _, understood = read(
        {"time": N, "A": A, "B": B}, lambda lines: [*lines[:at], line, *lines[at:]]
    )
    assert trace.values.T.tolist() == [A, B]
    assert "lines of text" in understood


@pytest.mark.parametrize("order", ["time,A,", ",time,A"])
def test_notes_in_an_unnamed_column_are_left_out(read, order):
    columns = {"time": N, "A": A, "": ["5 ml" if n == 20 else "" for n in N]}
    trace, _, _ = read({name: columns[name] for name in order.split(",")})
    assert trace.values.T.tolist() == [A]
