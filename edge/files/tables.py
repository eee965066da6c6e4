"""Tables of features."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.arrays import Floats
from edge.conformal.model import Samples
from edge.files.amounts import amounts_in, is_amount
from edge.files.cells import DIGIT
from edge.files.lists import names_in, read_headed
from edge.files.opening import read_sheet
from edge.files.sheet import Sheet

# "" heads the index that pandas writes.
NOT_FEATURES = ("label", "id", "specimen", "unit", "amount", "index", "")


class Row(NamedTuple):
    id: str
    unit: str
    features: Floats


def read_table(path: Path) -> Samples:
    sheet = read_headed(path, "label")
    names = [
        name
        for column, name in enumerate(sheet.header)
        if name.casefold() not in NOT_FEATURES
        and not is_amount(name)
        and _holds_digits(sheet, column)
    ]
    if not names:
        raise sheet.error("there are no feature columns beside label, id and specimen")
    labels = names_in(sheet, "label", required=True)
    # A sample with no specimen is its own. The line break keeps it apart from any typed name.
    specimens = [name or f"\n{row}" for row, name in enumerate(names_in(sheet, "specimen"))]
    units = names_in(sheet, "unit")
    if any(units):
        units = names_in(sheet, "unit", required=True)
    amounts, amount_unit = amounts_in(sheet)
    return Samples(
        _features(sheet, names),
        labels,
        _ids(sheet),
        specimens,
        names,
        periods=units if any(units) else (),
        amounts=amounts if any(amount is not None for amount in amounts) else (),
        amount_unit=amount_unit,
    )


def read_rows(path: Path, names: Sequence[str]) -> list[Row] | None:
    """A table's rows, with the named features, or None if the file is no table."""
    if path.suffix.lower() in (".osmell", ".nos"):
        return None
    whole = read_sheet(path, names[0].casefold() if names else "label")
    if names and (sheet := whole.headed(names)):
        return list(map(Row, _ids(sheet), names_in(sheet, "unit"), _features(sheet, names)))
    if sheet := whole.headed(names[:1] or ["label"]) or whole.headed(["label"]):
        missing = [name for name in names if sheet.find(name) is None]
        if missing:
            raise sheet.error(
                f"it lacks {len(missing)} of the library's features, like {missing[0]}"
            )
        raise sheet.error("there is no library to compare its rows with: set --library")
    return None


def _holds_digits(sheet: Sheet, column: int) -> bool:
    """A column of remarks does not."""
    return any(map(DIGIT.search, sheet.cells(column)))


def _ids(sheet: Sheet) -> list[str]:
    return [id or f"row-{n}" for n, id in enumerate(sheet.cells(sheet.find("id")), 1)]


def _features(sheet: Sheet, names: Sequence[str]) -> Floats:
    values = sheet.numbers([sheet.find(name) or 0 for name in names])
    for row, column in np.argwhere(~(np.abs(values) < 1e100))[:1]:
        cell = sheet.cell(row, sheet.find(names[column]))[:40]
        raise sheet.error(f"{names[column]} is missing or not a finite number: {cell!r}", row)
    return values
