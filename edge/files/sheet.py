"""The rows of a table. The csv module splits them into text, and NumPy into numbers."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, zip_longest
from pathlib import Path
from typing import Self

import numpy as np

from edge.arrays import Floats
from edge.errors import EnoseError
from edge.files.cells import decimal_mark, is_lost, parse_number

MAX_CELLS, MAX_COLUMNS = 8_000_000, 20_000


def check_size(path: Path, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise EnoseError(
            f"{path} is over the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"
        )


def split(row: str, separator: str, needed: int = -1) -> list[str]:
    """Its cells. What follows the first so many that are `needed` may be left in one."""
    if '"' not in row:
        return row.split(separator, needed)
    return next(csv.reader([row], delimiter=separator, skipinitialspace=True))


def join(cells: Iterable[str], separator: str) -> str:
    csv.writer(row := io.StringIO(), delimiter=separator).writerow(cells)
    return row.getvalue().rstrip(f"{separator}\r\n")


@dataclass(frozen=True)
class Sheet:
    """Rows stay as the file has them, so that millions of readings need not become objects."""

    path: Path
    rows: Sequence[str]  # none is empty, and none ends in a separator
    lines: Sequence[int]  # where each row is in the file
    separator: str
    header: Sequence[str] = ()  # "" for a column with no name

    def row(self, n: int) -> list[str]:
        return [cell.strip() for cell in split(self.rows[n], self.separator)]

    def cell(self, row: int, column: int | None) -> str:
        if column is None:
            return ""
        cells = split(self.rows[row], self.separator, column + 1)
        return cells[column].strip() if column < len(cells) else ""

    def cells(self, column: int | None) -> Iterator[str]:
        return (self.cell(row, column) for row in range(len(self.rows)))

    @cached_property
    def sample(self) -> list[list[str]]:
        """About a dozen rows, from all over."""
        step = max(1, len(self.rows) // 12)
        return [self.row(n) for n in range(step // 2, len(self.rows), step)]

    def columns(self) -> list[Sequence[str]]:
        width = len(self.header)
        rows = (tuple(split(row, self.separator)[:width]) for row in self.rows)
        return [column[1:] for column in zip_longest(self.header, *rows, fillvalue="")]

    def error(self, message: str, row: int | None = None) -> EnoseError:
        place = "" if row is None else f", line {self.lines[row]}"
        return EnoseError(f"{self.path}{place}: {message}")

    def part(self, rows: slice) -> Self:
        return replace(self, rows=self.rows[rows], lines=self.lines[rows])

    def headed(self, names: Collection[str]) -> Self | None:
        """The rows under the first one that holds all of `names`, in any letter case."""
        wanted = {name.casefold() for name in names}
        for n, header in enumerate(map(self.row, range(min(len(self.rows), 100)))):
            if wanted <= {cell.casefold() for cell in header}:
                sheet = replace(self.part(slice(n + 1, None)), header=header)
                for row, extra in sheet.margin():
                    message = f"{len(header) + len(extra)} cells, where {len(header)} are expected"
                    raise sheet.error(message, row)
                return sheet
        return None

    def margin(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that goes on past the header's last column, and its cells there."""
        width, separator = len(self.header), self.separator
        check_size(self.path, len(self.rows), width)
        for n in [n for n, row in enumerate(self.rows) if row.count(separator) >= width]:
            if any(extra := self.row(n)[width:]):
                yield n, extra

    def find(self, name: str) -> int | None:
        found = self._places.get(name.casefold(), [])
        if len(found) > 1:
            raise self.error(f"two columns are called {name}: rename one")
        return found[0] if found else None

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for column, name in enumerate(self.header):
            places.setdefault(name.casefold(), []).append(column)
        return places

    def numbers(self, columns: Sequence[int], decimal: str | None = None) -> Floats:
        """(rows, columns). NaN where a cell holds no number, or one in a unit of its own."""
        padded_quote = f'{self.separator} "'  # NumPy would split inside it
        if self.rows and decimal != "," and not any(padded_quote in row for row in self.rows):
            with suppress(ValueError):
                return np.loadtxt(
                    self.rows,
                    delimiter=self.separator,
                    quotechar='"',
                    comments=None,
                    usecols=columns,
                    ndmin=2,
                )
        every = self.columns()
        # A converter repeats its few values, so each is parsed once.
        distinct = [dict.fromkeys(every[column]) for column in columns]
        try:
            decimal = decimal or decimal_mark([c.strip() for c in chain(*distinct)], self.separator)
        except ValueError as example:
            raise self.error(
                f"{example} may have a decimal comma or a thousands separator: "
                "save it without either or, for a recording, set --decimal"
            ) from None
        values = np.empty((len(self.rows), len(columns)))
        for n, column in enumerate(columns):
            parsed = {cell: parse_number(cell, decimal) for cell in distinct[n]}
            units = Counter(unit for number, unit in parsed.values() if number == number)
            usual = max(units, key=units.__getitem__, default="")
            known = {cell: x if unit == usual else np.nan for cell, (x, unit) in parsed.items()}
            values[:, n] = list(map(known.__getitem__, every[column]))
        return values

    def lost_words(self, columns: Sequence[int], numbers: Floats) -> list[str]:
        """The words that stand where `numbers` has none. A damaged number there is an error."""
        words = set()
        for row, n in np.argwhere(~np.isfinite(numbers)).tolist():
            cell = self.cell(row, columns[n])
            if not is_lost(cell):
                message = f"{cell[:40]!r} in column {columns[n] + 1} is not a number like the rest"
                raise self.error(message, row)
            words.add(cell[:20])
        return sorted(words - {""})
