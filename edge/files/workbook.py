"""The main sheet of an Excel workbook."""

import warnings
from contextlib import closing
from pathlib import Path

from openpyxl import load_workbook

from edge.errors import EnoseError
from edge.files.sheet import MAX_CELLS, Sheet, join


def read_workbook(path: Path) -> Sheet:
    try:
        # It warns of styles and other things that do not bear on the values.
        with warnings.catch_warnings(action="ignore"):
            sheets = _sheets(path)
    except EnoseError:
        raise
    except Exception as error:  # openpyxl passes on whatever its XML parser raised
        raise EnoseError(f"{path} is not a sound workbook: {error!r}") from error
    sizes = {name: sum(row.count(",") + 1 for row in sheets[name].values()) for name in sheets}
    main, *others = sorted(sizes, key=lambda name: -sizes[name]) or [""]
    if not sizes.get(main):
        raise EnoseError(f"{path} is empty")
    if others and 2 * sizes[others[0]] > sizes[main]:
        raise EnoseError(
            f"{path} has data on both {main} and {others[0]}: save the one you want alone"
        )
    return Sheet(path, list(sheets[main].values()), list(sheets[main]), ",")


def _sheets(path: Path) -> dict[str, dict[int, str]]:
    """Each sheet's rows as lines of CSV, by their numbers."""
    sheets: dict[str, dict[int, str]] = {}
    cells = 0
    with closing(load_workbook(path, read_only=True, data_only=True)) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # many programs misstate them
            rows = sheets[sheet.title] = {}
            for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
                if (cells := cells + len(values)) > MAX_CELLS:  # a far-away cell brings empty ones
                    raise EnoseError(f"{path} is over the limit of {MAX_CELLS:,} cells")
                texts = ["" if value is None else " ".join(str(value).split()) for value in values]
                if any(texts):
                    rows[number] = join(texts, ",")
    return sheets
