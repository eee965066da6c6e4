"""Which of a recording's columns are sensors, and which one is its clock."""

import re
from collections.abc import Sequence
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from edge.arrays import Floats
from edge.errors import EnoseError
from edge.files.sheet import Sheet, is_number

_END = r"(?![a-z])"
_ROLES = {
    "time": rf"time|elapsed|millis|^(date|secs?|seconds?|minutes?|ms|zeit|temps|waktu){_END}"
    r"|时间|^t([ _(\[]+(m?s|sec|min)\W*)?$",
    "index": r"^(#|n|nr|no|id|idx|index|row|line|samples?|count|frame|scan|unnamed: 0)\.?$|序号",
    "temperature": rf"^temp|[ _]temp|°|^(t_c|suhu){_END}|温度",
    "humidity": rf"humid|^(hum|kelembaban){_END}|(?<![a-z])rh{_END}|湿度",
    "pressure": r"pressure",
    "label": r"^(label|class|phase|note|notes|comment)$",
}
_TIME_UNITS_S = {r"(?<![a-z])ms|milli": 1e-3, r"(?<![a-z])min": 60.0, r"(?<![a-z])s(ec|\b)": 1.0}
_CLOCK = re.compile(
    r"(?:(.+?)[ T])?(\d+):(\d\d)(?::(\d\d))?([.,]\d+)?(?: ?[ap]m|Z|[+-][\d:]+)?", re.I
)


class Columns(NamedTuple):
    sensors: list[int]
    time: int | None
    remarks: list[str]


def is_reading(row: Sequence[str]) -> bool:
    """Is at least half of this row numbers or times?"""
    return 2 * sum(bool(is_number(cell) or _CLOCK.fullmatch(cell)) for cell in row) >= len(row)


def choose_columns(
    sheet: Sheet, channels: str | None, usual: str | None, decimal: str | None
) -> Columns:
    width = max(len(sheet.header), *sheet.widths)
    roles = {column: _role(sheet, column, decimal) for column in range(width)}
    channels = channels or (None if sheet.header else usual)
    sensors = _parse_columns(sheet, channels, width) if channels else []
    sensors = sensors or [column for column, role in roles.items() if role is None]
    if not sensors:
        raise sheet.error("no column looks like a sensor: set --channels")
    remarks = [
        f"column {column + 1} ({role}) is {'used as a sensor' if column in sensors else 'left out'}"
        for column, role in roles.items()
        if role
    ]
    if not (channels or sheet.header):
        remarks.append("there is no header, so set --channels if some of these are not sensors")
    clocks = [c for c, role in roles.items() if role == "time" and c not in sensors]
    return Columns(
        sensors,
        max(clocks, key=lambda c: len(set(islice(sheet.cells(c), 400))), default=None),
        remarks,
    )


def spell_columns(columns: Sequence[int]) -> str:
    """[2, 3, 4, 7] as "3-5,8"."""
    runs = [
        [c + 1 for _, c in run] for _, run in groupby(enumerate(columns), lambda p: p[1] - p[0])
    ]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def times_of(
    sheet: Sheet, column: int | None, rate_hz: float | None, decimal: str | None
) -> Floats | None:
    """In seconds, or None if rows are to be taken as evenly spaced."""
    if column is None:
        return None
    cells = list(sheet.cells(column))
    name = sheet.header[column].casefold() if column < len(sheet.header) else ""
    unit_s = next((s for pattern, s in _TIME_UNITS_S.items() if re.search(pattern, name)), None)
    if is_number(cells[0]):
        times = sheet.numbers([column], decimal)[:, 0]
    else:
        times, unit_s = np.unwrap([_seconds(cell) for cell in cells], period=86_400), 1.0
    if unit_s is None and 25_000 < times[0] < 80_000 and 0 < times[1] - times[0] < 0.001:
        times, unit_s = np.round((times - times[0]) * 86_400, 3), 1.0  # a spreadsheet's days
    steps = np.diff(times)
    if not (steps > 0).all():
        if rate_hz:
            return None
        for row in np.flatnonzero(~np.isfinite(times))[:1].tolist():
            raise sheet.error(f"{cells[row][:40]!r} is not a time: mend it, or set --rate", row)
        row = int(np.argmin(steps > 0)) + 1
        raise sheet.error(
            f"the time {cells[row]!r} does not follow the one before: set --rate", row
        )
    step = float(np.median(steps))
    if rate_hz and abs(step * (unit_s or 1) * rate_hz - 1) > 0.05:
        unit_s = 1 / (rate_hz * step)  # the user's rate sets the scale, and gaps stay gaps
    elif not rate_hz and unit_s is None and step > 5:
        raise sheet.error(f"its times step by {step:g}, in seconds or milliseconds: set --rate")
    return np.asarray(times * (unit_s or 1))


def _seconds(cell: str) -> float:
    """The time of day. A recording is short, so the date and its spelling do not matter."""
    match = _CLOCK.fullmatch(cell)
    if not match:
        return np.nan
    date, first, second, third, fraction = match.groups()
    hours, minutes, seconds = (first, second, third or 0) if third or date else (0, first, second)
    hours = int(hours) % 12 + 12 * (cell[-2] in "pP") if cell[-1] in "mM" else int(hours)
    return (
        hours * 3600 + int(minutes) * 60 + int(seconds) + float((fraction or "0").replace(",", "."))
    )


def _role(sheet: Sheet, column: int, decimal: str | None) -> str | None:
    name = sheet.header[column].casefold() if column < len(sheet.header) else ""
    cells = list(islice(sheet.cells(column), 11))
    role = next((role for role, pattern in _ROLES.items() if re.search(pattern, name)), None)
    if role and name not in ("t", "no"):  # these may be temperature, or nitric oxide
        return role
    if not any(map(is_number, sheet.cells(column))):
        return "time" if _CLOCK.fullmatch(cells[0]) else "text" if any(cells) else "empty"
    if len(cells) > 10 and all(map(is_number, cells[:10])):
        last = sheet.part(slice(-10, None)).numbers([column], decimal)[:, 0]
        if (np.diff(last) > 0).all():
            steps = np.diff(sheet.numbers([column], decimal)[:, 0])
            usual = np.median(steps)
            if (steps > 0).all() and np.mean(np.abs(steps - usual) <= 0.2 * usual) > 0.9:
                return "index" if (steps == 1).all() and role != "time" else "time"
    return "temperature" if name == "t" else None


def _parse_columns(sheet: Sheet, channels: str, width: int) -> list[int]:
    columns: list[int] = []
    for part in channels.split(","):
        match = re.fullmatch(r" *(\d{1,6})(?: *- *(\d{1,6}))? *", part)
        if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]):
            raise EnoseError(
                f"--channels takes columns from 1, like 3-8 or 1,4-6, not {channels!r}"
            )
        columns += range(int(match[1]) - 1, int(match[2] or match[1]))
    if len(set(columns)) < len(columns):
        raise EnoseError(f"--channels {channels} names a column twice")
    if max(columns) >= width:
        raise sheet.error(f"it has {width} columns, so --channels {channels} does not fit")
    return columns
