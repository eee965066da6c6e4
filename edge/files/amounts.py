"""The `amount` column of a table, a manifest or a worklist."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import chain
from typing import NamedTuple

from edge.errors import EnoseError
from edge.files.cells import NUMBER, decimal_mark
from edge.files.sheet import Sheet
from edge.records import clean_label, parse_amount, same_unit

_HEADER = re.compile(
    r"amount(?:\s*[(\[](.+)[)\]]|(?:\s+in\s+|\s*[/_]\s*|\s+)(.+)|(%))?", re.IGNORECASE
)
_THOUSANDS = re.compile(r"^[1-9]\d{0,2}\.\d{3}(?!\d)")
_NOT_KNOWN = ("", "-", "–", "?", "na", "n/a", "#n/a", "nan", "none", "null")
_USUAL_UNITS = re.compile(r"%.*|pp[mbt]v?|[mµμun]?(g|l|mol)(/.+)?|days?|hours?", re.IGNORECASE)


class Amounts(NamedTuple):
    values: list[float | None]
    unit: str | None


def is_amount(header: str) -> bool:
    """Such as "amount", "Amount (ppm)" or "amount_ppm"."""
    match = _HEADER.fullmatch(header)
    return bool(match and (not match[2] or _USUAL_UNITS.fullmatch(match[2])))


def amounts_in(sheet: Sheet, wanted: Sequence[bool] | None = None) -> Amounts:
    """For each row. Only the rows that teach are `wanted`: in others it is the lab's own."""
    values: list[float | None] = [None] * len(sheet.rows)
    if (wanted and not any(wanted)) or (column := _column(sheet)) is None:
        return Amounts(values, None)
    named = next(filter(None, _HEADER.split(sheet.header[column])), None)
    cells, unit = list(sheet.cells(column)), named and clean_label(named, "unit")
    decimal = _decimal(sheet, cells)
    for row, cell in enumerate(cells):
        if cell.casefold() in _NOT_KNOWN or (wanted and not wanted[row]):
            continue
        try:
            values[row], own = parse_amount(cell, decimal)
        except EnoseError as error:
            raise sheet.error(str(error), row) from error
        if not same_unit(own, unit):
            raise sheet.error(f"this amount is in {own}, and others are in {unit}", row)
        unit = unit or own
    return Amounts(values, unit)


def _column(sheet: Sheet) -> int | None:
    """A misspelt one would be passed over or, in a table, be taken for a feature."""
    found = [column for column, name in enumerate(sheet.header) if is_amount(name)]
    if len(found) > 1:
        raise sheet.error("two columns are called amount: rename one")
    if not found:
        for near in get_close_matches("amount", map(str.casefold, sheet.header), 1, 0.8):
            raise sheet.error(f"the column {near!r} may be meant as amount: rename it")
        return None
    if _USUAL_UNITS.fullmatch(cell := sheet.cell(0, sheet.find("unit"))):
        raise sheet.error(
            "the column `unit` names the instrument that a row came from: remove it, and "
            f"head the amounts `amount ({cell})`"
        )
    return found[0]


def _decimal(sheet: Sheet, cells: Sequence[str]) -> str | None:
    """The other columns may show what 1,500 means."""
    numbers = [cell for cell in chain(cells, *sheet.sample) if NUMBER.fullmatch(cell)]
    if sheet.separator == ";" and all(_THOUSANDS.search(n) for n in numbers if "." in n):
        return ","  # spreadsheets choose semicolons where the point groups thousands
    try:
        return decimal_mark(numbers, sheet.separator)
    except ValueError:
        return None
