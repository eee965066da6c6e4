"""The cells of an Excel workbook, as text."""

import warnings
from contextlib import closing
from pathlib import Path

from openpyxl import load_workbook

from edge.errors import EnoseError

_MAX_CELLS = 8_000_000  # empty ones count, since a stray far-away cell brings them all


def read_workbook(path: Path) -> dict[int, list[str]]:
    """The non-empty rows of its main sheet, by row number."""
    try:
        # It warns of styles and other things that do not bear on the values.
        with warnings.catch_warnings(action="ignore"):
            sheets = _sheets(path)
    except EnoseError:
        raise
    except Exception as error:  # openpyxl passes on whatever its XML parser raised
        raise EnoseError(f"{path} is not a sound workbook: {error!r}") from error
    sizes = {name: sum(map(len, rows.values())) for name, rows in sheets.items()}
    main, *others = sorted(sizes, key=lambda name: -sizes[name]) or [""]
    if not sizes.get(main):
        raise EnoseError(f"{path} is empty")
    if others and 2 * sizes[others[0]] > sizes[main]:
        raise EnoseError(
            f"{path} has data on both {main} and {others[0]}: save the one you want alone"
        )
    return sheets[main]


def _sheets(path: Path) -> dict[str, dict[int, list[str]]]:
    sheets: dict[str, dict[int, list[str]]] = {}
    cells = 0
    with closing(load_workbook(path, read_only=True, data_only=True)) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # many programs misstate them
            rows = sheets[sheet.title] = {}
            for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
                if (cells := cells + len(values)) > _MAX_CELLS:
                    raise EnoseError(f"{path} is over the limit of {_MAX_CELLS:,} cells")
                row = ["" if value is None else str(value).strip() for value in values]
                while row and not row[-1]:
                    row.pop()
                if row:
                    rows[number] = row
    return sheets
