"""What each of a recording's columns is: a sensor, a clock, or something to leave out."""

import re
from collections.abc import Sequence
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from edge.arrays import Floats
from edge.errors import EnoseError
from edge.files.cells import CLOCK, FAILED, NUMBER, unit_of
from edge.files.clock import read_clock
from edge.files.sheet import Sheet

# A short word counts only where it stands alone, for MS1100, H2 and TGS-P are sensors.
_ROLES = {
    "time": r"time|elapsed|millis|micros|uptime|时间|時間|时刻|время|\b(date|datum|fecha|日期"
    r"|(uhr)?zeit|temps|tiempo|tempo|hora|heure|waktu|tijd|czas)\b"
    r"|^(t )?(ms|secs?|seconds?|min|mins|minutes?)$|^t s$",
    "index": r"^(#|n|nr|id|idx|index|row|line|samples?|count|frame|scan|unnamed 0)$|序号",
    "temperature": r"\btemp|°|℃|温度|溫度|온도|температ|\b(suhu|tmp|degc|celsius)\b|^t [cfk]$",
    "humidity": r"humid|humed|umid|feucht|kelemba|vocht|wilgot|vlhk|fukt|kosteus|влажн|湿|濕|습도"
    r"|\b(humi?|hmd|r ?h|r ?f|h ?r|u ?r|nem|độ ẩm)\d?\b|^%$|^(h %|(dht|sht|aht|bme)\d* h)",
    "pressure": r"pressur|\bpress?\b|pres+i[oó]n|druck|давлен|气压|気圧|\b([hk]pa|mbar)\b",
    "label": r"^(label|class|phase|notes?|comments?|status|errors?)$",
}
# Numbers that cannot be read, which must be refused and not passed over as text.
_MISSPELT = re.compile(r"\([\d.,]+\)|[\d.,]+-|[<>~][\d.,]+|-?\d+([ '\u2019]\d{3})+([.,]\d+)?")
_TIME_OF_DAY, _T = "time of day", "time or temperature"
_LETTERS = {"t": _T, "h": "humidity"}
_MAY_COUNT = (None, _T, "time", "index")
_REGULAR = 0.93  # of a counter's steps, which leaves room for a few repeats and restarts


class Columns(NamedTuple):
    sensors: list[int]
    clock: int | None
    counter: int | None  # of rows
    numbers: dict[int, Floats]  # of each of those
    words: list[str]  # each column's name and unit


def choose_columns(
    sheet: Sheet,
    units: dict[int, str],
    channels: str | None,
    decimal: str | None,
    remarks: list[str],
) -> Columns:
    chosen = _parse_columns(sheet, channels) if channels else []
    roles, words = _roles(sheet, units)
    numbers = {c: read_clock(sheet, c) for c, role in enumerate(roles) if role == _TIME_OF_DAY}
    numeric = [c for c, role in enumerate(roles) if c in chosen or role in _MAY_COUNT]
    if numeric:
        numbers.update(zip(numeric, sheet.numbers(numeric, decimal).T, strict=True))
    for column in numeric:
        if roles[column] in (None, _T):
            by_values = _counting_role(numbers[column])
            if roles[column] == _T:
                by_values = "time" if by_values else "temperature"
            roles[column] = by_values

    sensors = chosen or [column for column, role in enumerate(roles) if role is None]
    others = [
        f"column {column + 1} ({role}) is {'used as a sensor' if column in sensors else 'left out'}"
        for column, role in enumerate(roles)
        if role
    ]
    if not sensors:
        raise sheet.error(f"no column looks like a sensor: {'; '.join(others[:5])}; set --channels")
    remarks += [f"columns {spell_columns(sensors)} are the sensors", *others]
    if not (channels or any(sheet.header)):
        remarks.append("there is no header, so set --channels if some of these are not sensors")

    def finest(*wanted: str) -> int | None:
        found = [c for c, role in enumerate(roles) if role in wanted and c not in sensors]
        return max(found, key=lambda c: np.sum(np.abs(np.diff(numbers[c])) > 0), default=None)

    return Columns(sensors, finest("time", _TIME_OF_DAY), finest("index"), numbers, words)


def _roles(sheet: Sheet, units: dict[int, str]) -> tuple[list[str | None], list[str]]:
    """What names and a few cells show, with None for a likely sensor; and each column's words."""
    roles, words = list[str | None](), []
    for column, name in enumerate(sheet.header):
        cells = [row[column] for row in sheet.sample if column < len(row) and row[column]]
        is_note = any(sheet.header) and not name and 2 * len(cells) < len(sheet.sample)
        cells = cells or list(islice(filter(None, sheet.cells(column)), 12))
        unit, held = unit_of(cells[0]) if cells else "", _role_of_cells(cells)
        if held == _TIME_OF_DAY:
            roles.append(held)
            words.append("s")
        else:
            words.append(_words(f"{name} {unit or units.get(column, '')}"))
            named = _named_role(words[-1], name, sheet.header)
            roles.append(named or held or ("notes" if is_note else None))
    return roles, words


def _words(name: str) -> str:
    """A name such as "relHum_1 (%)" as "rel hum 1 %"."""
    name = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name.strip())
    return " ".join(re.findall(r"[^\W_]+|^#$|[%°℃]", name.casefold()))


def _named_role(words: str, name: str, header: Sequence[str]) -> str | None:
    if not words:
        return None
    for role, pattern in _ROLES.items():
        if re.search(pattern, words) or re.fullmatch(pattern, _words(name)):
            return role
    if name.lower() in _LETTERS and chr(ord(name) - 1) not in header:  # sensors may be A to H
        return _LETTERS[name.lower()]
    return None


def _role_of_cells(cells: list[str]) -> str | None:
    if not cells:
        return "empty"
    numbers = [c for c in cells if any(kind.fullmatch(c) for kind in (NUMBER, FAILED, _MISSPELT))]
    if 4 * len(numbers) > len(cells):
        return None
    return _TIME_OF_DAY if any(map(CLOCK.fullmatch, cells)) else "text"


def _counting_role(values: Floats) -> str | None:
    """Only a clock or a counter moves so regularly."""
    steps = np.diff(values[np.isfinite(values)])
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if len(steps) < 10 or max(rises, falls) < max(5, _REGULAR * (rises + falls)):
        return None
    ticks = np.flatnonzero(steps)
    step, waits = np.median(steps[ticks]), np.diff(ticks)  # a coarse clock waits between ticks
    wait = np.median(waits)
    even_steps = np.abs(steps[ticks[1:]] - step) <= abs(step) / 4
    even_waits = np.abs(waits - wait) <= max(1, wait / 4)
    throughout = max(ticks[0], len(steps) - ticks[-1], waits.max()) <= 2 * wait + 3
    misses = np.count_nonzero(~(even_steps & even_waits))
    if not throughout or misses > (1 - _REGULAR) * len(ticks):
        return None
    return "index" if abs(step) == wait == 1 and np.nanmax(values) < 1e9 else "time"


def spell_columns(columns: Sequence[int]) -> str:
    """[2, 3, 4, 7] as "3-5,8"."""
    runs = [
        [c + 1 for _, c in run] for _, run in groupby(enumerate(columns), lambda p: p[1] - p[0])
    ]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _parse_columns(sheet: Sheet, channels: str) -> list[int]:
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
    if max(columns) >= (width := len(sheet.header)):
        raise sheet.error(f"it has {width} columns, so --channels {channels} does not fit")
    return columns
