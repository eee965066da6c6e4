"""Where a recording's readings are, among its titles, header, comments and notes."""

import re
from dataclasses import replace
from statistics import median_high

from edge.files.cells import NUMBER, is_lost, is_value, unit_of
from edge.files.sheet import Sheet, join

_COMMENT = re.compile(r'"?(#(?!N/A|[A-Z/0]+[!?])|//|(total|sum|mean|average)\b)', re.IGNORECASE)
_UNIT = re.compile(r"[(\[]?([mk]?(s|sec|v|ohms?|ω)|min|%|°?c|ppm|adc|raw|-|)[)\]]?", re.IGNORECASE)
_JSON = re.compile(r'([^,;\t]*[,;\t])?\s*"?\{\s*"')  # perhaps after a time
_MOST_TITLES = 1000
_NEAR = 10  # rows between a header and its readings


def find_readings(
    sheet: Sheet, transpose: bool, remarks: list[str]
) -> tuple[Sheet, dict[int, str]]:
    """The readings under a header of their full width, and any units from a row of their own."""
    if _JSON.match(sheet.rows[len(sheet.rows) // 2]):
        raise sheet.error("its rows are JSON: save it as CSV, with a column for each sensor")
    first, width = _first_reading(sheet)
    if first is None or len(sheet.rows) - first < (1 if transpose else 3):
        hint = ": for a list of files, use --manifest" if sheet.headed(["file"]) else ""
        raise sheet.error(f"it does not hold rows of numbers{hint}")

    # The nearest row with the most names is the header. Rows of groups or units have few.
    titles = [sheet.row(n) for n in reversed(range(max(0, first - 4), first))]
    titles = [row for row in titles if len(row) >= width]
    header = max(titles, key=lambda row: _names(row[:width]), default=[""] * width)
    units = dict(enumerate(titles[0])) if titles and not _names(titles[0]) else {}
    data = _without_comments(replace(sheet.part(slice(first, None)), header=header), remarks)

    for row, extra in (margin := list(data.margin())):
        if any(NUMBER.fullmatch(cell) and not unit_of(cell) for cell in extra):
            message = f"{len(header) + len(extra)} cells, where {len(header)} are expected"
            raise data.error(message, row)
    if margin:
        remarks.append(f"notes after column {len(header)} are left out")
    if transpose:
        return _transposed(data), {}
    if width > max(len(data.rows), 32):
        raise data.error(
            f"it has {width} columns and only {len(data.rows)} rows: "
            "if each row is a sensor, add --transpose"
        )
    if len(data.rows) < 3:
        raise data.error("it does not hold rows of numbers")
    if len(data.row(-1)) < min(width, len(data.row(-2))):  # its last number may be cut, too
        remarks.append("the last line is incomplete, and is left out")
        data = data.part(slice(-1))
    return data, units


def _first_reading(sheet: Sheet) -> tuple[int | None, int]:
    """Its row, and how many columns a reading reaches over."""
    places = [[n for n, cell in enumerate(row) if is_value(cell)] for row in sheet.sample]
    places = [found for found in places if found] or [[0]]
    width, values = median_high(p[-1] + 1 for p in places), median_high(map(len, places))

    def is_reading(n: int) -> bool:
        row = sheet.row(n)[:width]
        return len(row) >= min(width, max(2, width - 2)) and 2 * sum(map(is_value, row)) >= values

    def is_header(n: int) -> bool:
        row = sheet.row(n)[:width]
        return len(row) == width and not any(map(is_value, row)) and 2 * _names(row) > width

    rows = range(min(len(sheet.rows), _MOST_TITLES))
    first = next(filter(is_reading, rows), None)
    if first is None or any(map(is_header, rows[:first])):
        return first, width
    # Numbers above a header are a logger's settings, or what was left in its buffer.
    for n in rows[first : first + _NEAR]:
        if is_header(n) and not _COMMENT.match(sheet.rows[n]):
            return next(filter(is_reading, rows[n:]), None), width
    # A header may name sensors by their type numbers, as in "time,2600,2602".
    pairs = zip(sheet.row(first), sheet.row(min(first + 1, rows[-1])), strict=False)
    if any(_names([cell]) and is_value(below) for cell, below in pairs):
        return first + 1, width
    return first, width


def _names(row: list[str]) -> int:
    return sum(not (is_value(cell) or _UNIT.fullmatch(cell)) for cell in set(row))


def _without_comments(sheet: Sheet, remarks: list[str]) -> Sheet:
    """Comments, a logger's messages and repeats of the header."""
    usual = sheet.rows[len(sheet.rows) // 2]
    all_marked, comments = _COMMENT.match(usual), set()
    start = usual[:3] if is_value(sheet.cell(len(sheet.rows) // 2, 0)) else None
    for n in [n for n, row in enumerate(sheet.rows) if not (row[0].isdigit() or row[:3] == start)]:
        row = sheet.row(n)
        all_lost = len(row) > 1 and len(set(row)) == 1 and is_lost(row[0])
        is_text = not (all_lost or any(map(is_value, row))) or row == sheet.header
        if is_text or (_COMMENT.match(sheet.rows[n]) and not all_marked):
            comments.add(n)
    if not comments:
        return sheet
    remarks.append("lines of text among the readings are left out")
    kept = [n for n in range(len(sheet.rows)) if n not in comments]
    return replace(sheet, rows=[sheet.rows[n] for n in kept], lines=[sheet.lines[n] for n in kept])


def _transposed(sheet: Sheet) -> Sheet:
    columns, header = sheet.columns(), [""] * len(sheet.rows)
    if not any(is_value(cell.strip()) for cell in columns[0]):
        header = [cell.strip() for cell in columns.pop(0)]
    rows = [row for cells in columns if (row := join(cells, sheet.separator))]
    if len(rows) < 3:
        raise sheet.error("it has too few columns for --transpose")
    return replace(sheet, rows=rows, lines=[sheet.lines[0]] * len(rows), header=header)
