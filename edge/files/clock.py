"""A recording's column of times, as seconds that only ever increase."""

import re

import numpy as np

from edge.arrays import Floats, Ints
from edge.files.cells import FAILED, parse_clock
from edge.files.sheet import Sheet

_UNITS_S = {
    r"\b(ms|msecs?)\b|milli|毫秒": 1e-3,
    r"\b[uμ]s\b|micro": 1e-6,
    r"\bmin": 60.0,
    r"\b(h|hours?)$": 3600.0,
    r"\bs(ec|\b)|秒": 1.0,
}


def read_clock(sheet: Sheet, column: int) -> Floats:
    """Times of day, as seconds that run on past midnight."""
    times = np.array([parse_clock(cell) for cell in sheet.cells(column)])
    known = ~np.isnan(times)
    times[known] = np.unwrap(times[known], period=86_400)
    return times


def runs_backwards(times: Floats) -> bool:
    return bool(np.sign(np.diff(times[np.isfinite(times)])).sum() < 0)


def seconds_of(
    sheet: Sheet, column: int, times: Floats, words: str, rate_hz: float | None, remarks: list[str]
) -> Floats | None:
    """`words` may name the unit. None if only the given rate can say when each row was taken."""
    known = np.flatnonzero(np.isfinite(times))
    steps = np.diff(times[known])
    back, ticks = known[1:][steps < 0], known[1:][steps > 0]
    if len(back) > max(1, len(ticks) / 20):
        raise sheet.error("its times go back and forth: sort its rows by time", back[0])
    if fault := _fault(sheet, column, times, back, ticks):
        if rate_hz:
            remarks.append(f"its times are not used, because {fault[0]}")
            return None
        raise sheet.error(f"{fault[0]}: mend it, or set --rate", fault[1])

    if len(ticks) < len(times) - 1:
        # A time that is repeated or lost is placed between the rows at which the clock ticked.
        rows, pace = np.arange(len(times)), np.ptp(times[ticks]) / np.ptp(ticks)
        beyond = rows - np.clip(rows, ticks[0], ticks[-1])
        times = np.interp(rows, ticks, times[ticks]) + pace * beyond
    step = float(np.median(np.diff(times)))
    unit_s = _unit_s(words, times[0], step)
    if unit_s == 86_400:
        return np.asarray(np.round((times - times[0]) * unit_s, 3))
    if rate_hz and abs(step * (unit_s or 1) * rate_hz - 1) > 0.05:
        unit_s = 1 / (rate_hz * step)  # the user's rate sets the scale, and gaps stay gaps
    elif not rate_hz and unit_s is None and step > 5:
        raise sheet.error(f"its times step by {step:g}, in seconds or milliseconds: set --rate")
    return times * (unit_s or 1)


def _fault(
    sheet: Sheet, column: int, times: Floats, back: Ints, ticks: Ints
) -> tuple[str, int] | None:
    """Why these times cannot be used, and the row that shows it."""
    for row in np.flatnonzero(~np.isfinite(times)).tolist():
        cell = sheet.cell(row, column)
        if cell and not FAILED.fullmatch(cell):
            return f"{cell[:40]!r} is not a time", row
    if len(back):
        return f"the time {sheet.cell(back[0], column)!r} is before the one above it", back[0]
    first = sheet.cell(0, column)
    if len(ticks) < 2 or (first.count(":") == 1 and 2 * len(ticks) < len(times)):
        return f"times like {first!r} are too coarse to give the rate", 0
    return None


def _unit_s(words: str, first: float, step: float) -> float | None:
    for pattern, unit_s in _UNITS_S.items():
        if re.search(pattern, words):
            return unit_s
    for unit_s in (1.0, 1e-3, 1e-6, 1e-9):
        if 1e9 < first * unit_s < 4e9:  # counted from 1970
            return unit_s
    if 25_000 < first < 80_000 and step < 0.001:  # a spreadsheet's days
        return 86_400
    return None
