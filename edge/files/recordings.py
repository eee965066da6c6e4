"""A logger's file, understood as a trace."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.files.columns import choose_columns, spell_columns, times_of
from edge.files.sheet import Sheet, is_number, read_sheet
from edge.records import Setup, SignalKind
from edge.trace import MAX_VALUES, Trace

_MAX_SENSORS, _MAX_SECONDS = 256, 86_400


@dataclass(frozen=True)
class Reading:
    """What the user says about a file. What they leave out comes from the file, then `usual`."""

    usual: Setup
    rate_hz: float | None = None
    baseline_s: float | None = None
    channels: str | None = None
    signal: SignalKind | None = None
    decimal: str | None = None


class Recording(NamedTuple):
    trace: Trace
    setup: Setup
    understood: str  # in words, for the user to check


def read_recording(path: Path, reading: Reading) -> Recording:
    sheet, usual = _data(read_sheet(path)), reading.usual
    columns = choose_columns(sheet, reading.channels, usual.columns, reading.decimal)
    if len(columns.sensors) > _MAX_SENSORS or len(columns.sensors) * len(sheet.rows) > MAX_VALUES:
        raise sheet.error(f"the limits are {_MAX_SENSORS} sensors and {MAX_VALUES:,} readings")
    values = sheet.numbers(columns.sensors, reading.decimal)
    values[np.isinf(values)] = np.nan
    if np.isnan(values).all():
        raise sheet.error("the sensor columns hold no numbers: set --channels")

    time_s = times_of(sheet, columns.time, reading.rate_hz, reading.decimal)
    rate_hz = reading.rate_hz or usual.rate_hz
    timing = "as given" if reading.rate_hz else "assumed; see --rate"
    if time_s is None:
        time_s = np.arange(len(values)) / rate_hz
    elif not reading.rate_hz:
        rate_hz, timing = float(f"{1 / np.median(np.diff(time_s)):.6g}"), "from its times"
    if time_s[-1] + 1 / rate_hz > _MAX_SECONDS:
        raise sheet.error(f"it would last over a day at {rate_hz:g} Hz: check --rate")

    could_be_volts = 0 < np.nanmedian(values) <= usual.circuit_v
    signal = reading.signal or (usual.signal if usual.origin == "file" else None)
    setup = Setup(
        origin="file",
        sensors=tuple(_name(sheet, column) for column in columns.sensors),
        signal=signal or ("volts" if could_be_volts else "raw"),
        rate_hz=rate_hz,
        baseline_s=reading.baseline_s or usual.baseline_s,
        duration_s=round(float(time_s[-1]) + 1 / rate_hz, 6),
        circuit_v=usual.circuit_v,
        ceiling_v=usual.circuit_v,
        columns=None if sheet.header else spell_columns(columns.sensors),
    )
    understood = (
        f"{len(setup.sensors)} sensors in columns {spell_columns(columns.sensors)}, "
        f"{setup.signal}, {rate_hz:g} Hz ({timing}), baseline {setup.baseline_s:g} s"
    )
    return Recording(Trace(time_s, values), setup, "; ".join([understood, *columns.remarks]))


def _data(sheet: Sheet) -> Sheet:
    """The block of readings, under whatever titles and header come first."""
    width = Counter(map(len, sheet.rows)).most_common(1)[0][0]
    readings = (
        n
        for n, row in enumerate(sheet.rows)
        if 2 * sum(map(is_number, row)) >= len(row) >= min(width, max(2, width - 2))
    )
    first = next(readings, None)
    if first is None or len(sheet.rows) - first < 3:
        raise sheet.error("it does not hold rows of numbers")
    above = [row for row in sheet.rows[max(0, first - 2) : first] if len(row) >= width]
    data = sheet.below(first, above[0] if above else ())  # a second such row gives units
    data.check_width(max(width, len(data.header)))
    return data


def _name(sheet: Sheet, column: int) -> str:
    name = sheet.header[column] if column < len(sheet.header) else ""
    return re.sub(r"[\x00-\x20\x7f]+", " ", name)[:200] or f"column{column + 1}"
