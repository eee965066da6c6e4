"""A logger's file, understood as a trace."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from edge.errors import EnoseError
from edge.files.clock import runs_backwards, seconds_of
from edge.files.columns import choose_columns, spell_columns
from edge.files.layout import find_readings
from edge.files.lists import unguarded
from edge.files.opening import read_sheet
from edge.files.osmell import read_osmell
from edge.files.pen3 import read_pen3
from edge.files.sheet import Sheet
from edge.records import UNITS, Setup, SignalKind
from edge.traces import MAX_VALUES, Trace
from edge.traces.baseline import find_baseline_s, find_differences

_FEATURE = re.compile(r"ch\d+_(t[\d.]+s|max|sum|integral|ema_[\d.]+)")
_MAX_SECONDS = 86_400


@dataclass(frozen=True)
class ImportOptions:
    """What the user says about a file. What they leave out comes from the file, then `usual`."""

    usual: Setup
    rate_hz: float | None = None
    baseline_s: float | None = None
    channels: str | None = None
    signal: SignalKind | None = None
    decimal: str | None = None
    transpose: bool = False
    unchecked: bool = False


class Recording(NamedTuple):
    trace: Trace
    setup: Setup
    understood: str  # in words, for the user to check


def read_recording(path: Path, reading: ImportOptions) -> Recording:
    remarks = list[str]()
    if path.suffix.lower() == ".osmell":
        if reading.channels or reading.rate_hz:
            remarks.append("it gives its own channels and times, so those options do not apply")
        trace, known = read_osmell(path)
    else:
        trace, known = _from_sheet(path, reading, remarks)
    return as_recording(path, trace, known, reading, remarks)


def as_recording(
    path: Path | str,
    trace: Trace,
    known: dict[str, Any],
    reading: ImportOptions,
    remarks: list[str],
) -> Recording:
    """`known` holds the fields of a setup that the source gave: at least sensors and rate_hz."""
    if trace.values.size > MAX_VALUES or not 0 < trace.time_s[-1] < _MAX_SECONDS:
        raise EnoseError(f"{path}: a recording may hold {MAX_VALUES:,} readings and last a day")
    trace.values[np.isinf(trace.values)] = np.nan
    if np.isnan(trace.values).all():
        raise EnoseError(f"{path}: the sensor columns hold no numbers: set --channels")

    if reading.signal:
        known["signal"] = reading.signal
    if reading.baseline_s:
        known |= {"baseline_s": reading.baseline_s, "baseline_found": False}
    if reading.unchecked:
        known["checked"] = False
    try:
        setup = msgspec.convert(_completed(known, trace, reading.usual, remarks), Setup)
    except msgspec.ValidationError as error:
        raise EnoseError(f"{path}: {error}") from error
    understood = (
        f"{len(setup.sensors)} sensors, {setup.signal}, {setup.rate_hz:g} Hz, "
        f"baseline {setup.baseline_s:g} s of {setup.duration_s:.0f} s"
    )
    return Recording(trace, setup, "; ".join([understood, *remarks]))


def _completed(
    known: dict[str, Any], trace: Trace, usual: Setup, remarks: list[str]
) -> dict[str, Any]:
    """The fields of a setup. Those that neither the user nor the file gives are worked out."""
    like_library = usual.origin == "file"
    duration_s = min(round(float(trace.time_s[-1]) + 1 / known["rate_hz"], 6), _MAX_SECONDS)
    fields: dict[str, Any] = {
        "origin": "file",
        "duration_s": duration_s,
        "circuit_v": usual.circuit_v,
        "ceiling_v": usual.circuit_v,
        "checked": usual.checked or not like_library,
    } | known

    if "baseline_s" not in known:
        if found_s := find_baseline_s(trace):
            fields |= {"baseline_s": found_s, "baseline_found": True}
            remarks.append("the baseline is found from the response's onset")
        else:
            fields["baseline_s"] = min(usual.baseline_s, round(duration_s / 2, 6))
            remarks.append("no response follows clean air, so assumed what --baseline would set")

    differences = find_differences(trace, fields["baseline_s"])
    if like_library and usual.sensors == tuple(known["sensors"]):
        differences = usual.differences
    if "signal" not in known:
        remarks.append("assumed what --signal would set")
        level = np.nanmedian(trace.values[:: 1 + len(trace.values) // 100])
        if like_library:
            fields["signal"] = usual.signal
        elif 0 < level <= usual.circuit_v and len(differences) < len(known["sensors"]):
            fields["signal"] = "volts"
        else:
            fields["signal"] = "raw"
    if fields["signal"] != "raw":
        fields["differences"] = ()
    elif fields.setdefault("differences", differences):
        remarks.append("signals that rest at zero are taken as differences from the baseline")
    return fields


def _from_sheet(
    path: Path, reading: ImportOptions, remarks: list[str]
) -> tuple[Trace, dict[str, Any]]:
    known: dict[str, Any] = {}
    if path.suffix.lower() == ".nos":
        (sheet, known), units = read_pen3(path), dict[int, str]()
    else:
        sheet, units = find_readings(read_sheet(path), reading.transpose, remarks)
    channels = reading.channels or (None if any(sheet.header) else reading.usual.columns)
    if numbered := _numbered_names(sheet):  # all are sensors, whatever they are called
        sheet = replace(sheet, header=numbered)
        channels = channels or f"2-{len(numbered)}"
    columns = choose_columns(sheet, units, channels, reading.decimal, remarks)
    values = np.column_stack([columns.numbers[column] for column in columns.sensors])
    if words := sheet.lost_words(columns.sensors, values):
        remarks.append(f"cells with {', '.join(map(repr, words[:3]))} are lost readings")

    rate_hz, time_s = reading.rate_hz or known.get("rate_hz"), None
    counter = columns.counter if columns.clock is None else columns.clock
    if counter is not None:
        times = columns.numbers[counter]
        if runs_backwards(times):
            remarks.append("the newest row is first, so it is read from the bottom up")
            sheet, times, values = sheet.part(slice(None, None, -1)), times[::-1], values[::-1]
        if columns.clock is not None:
            time_s = seconds_of(sheet, counter, times, columns.words[counter], rate_hz, remarks)
    if time_s is None:
        if not rate_hz:
            remarks.append("assumed what --rate would set")
        rate_hz = rate_hz or reading.usual.rate_hz
        time_s = np.arange(len(values)) / rate_hz
    elif time_s[0] < 0 < time_s[-1]:  # counted from the injection
        known["baseline_s"] = -float(time_s[0])
    known["rate_hz"] = rate_hz or float(f"{1 / np.median(np.diff(time_s)):.6g}")

    names = [_name(sheet, column) for column in columns.sensors]
    if all(_FEATURE.fullmatch(name) for name in names):
        raise sheet.error("it is a table of features: use `enose evaluate` or `enose classify`")
    for signal, unit in UNITS.items():
        if all(name.casefold().endswith(f" ({unit.casefold()})") for name in names):
            known["signal"], names = signal, [name[: -len(unit) - 3] for name in names]
    known["sensors"] = [name[:200] for name in names]
    known["columns"] = None if any(sheet.header) else spell_columns(columns.sensors)
    return Trace(np.round(time_s - time_s[0], 6), np.ascontiguousarray(values)), known


def _numbered_names(sheet: Sheet) -> list[str] | None:
    """The header without the numbers that our export puts before its sensors, if it has them."""
    clock, *names = sheet.header
    if names and all(name.startswith(f"{n}: ") for n, name in enumerate(names, 1)):
        return [clock, *(name.split(" ", 1)[1] for name in names)]
    return None


def _name(sheet: Sheet, column: int) -> str:
    name = re.sub(r"[\x00-\x20\x7f]+", " ", unguarded(sheet.header[column]))
    return name or f"column{column + 1}"
