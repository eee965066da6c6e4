"""Rows of cells, and the numbers in them as people spell them."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Self

import numpy as np

from edge.arrays import Floats
from edge.errors import EnoseError

MAX_CELLS, MAX_COLUMNS, _MOST_TITLES = 8_000_000, 20_000, 100
_NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|nan", re.IGNORECASE)
_GROUPED = {mark: re.compile(rf"-?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_BLANK = ("", "na", "n/a", "#n/a", "null", "-")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


@dataclass(frozen=True)
class Sheet:
    """A row is one string, with tabs between its cells. So few cells ever become objects."""

    path: Path
    rows: Sequence[str]  # none is empty, and none ends in an empty cell
    lines: Sequence[int]  # where each row is in the file
    separator: str = ","
    header: Sequence[str] = ()

    @classmethod
    def of(cls, path: Path, rows: Iterable[tuple[int, str]], separator: str = ",") -> Self:
        """From numbered rows, which may be empty."""
        kept = {line: row for line, whole in rows if (row := whole.rstrip())}
        if not kept:
            raise EnoseError(f"{path} is empty")
        return cls(path, list(kept.values()), list(kept), separator)

    @cached_property
    def widths(self) -> list[int]:
        return [row.count("\t") + 1 for row in self.rows]

    def row(self, n: int) -> list[str]:
        return [cell.strip() for cell in self.rows[n].split("\t")]

    def error(self, message: str, row: int | None = None) -> EnoseError:
        place = "" if row is None else f", line {self.lines[row]}"
        return EnoseError(f"{self.path}{place}: {message}")

    def part(self, rows: slice, header: Sequence[str] = ()) -> Self:
        return replace(self, rows=self.rows[rows], lines=self.lines[rows], header=header)

    def headed(self, names: Collection[str]) -> Self | None:
        """The rows under the first one that holds all of `names`, in any letter case."""
        for n, row in enumerate(map(self.row, range(min(len(self.rows), _MOST_TITLES)))):
            if {name.casefold() for name in names} <= {cell.casefold() for cell in row}:
                sheet = self.part(slice(n + 1, None), row)
                sheet.check_width(len(row))
                return sheet
        return None

    def check_width(self, width: int) -> None:
        if width > MAX_COLUMNS or width * len(self.rows) > MAX_CELLS:
            raise self.error(
                f"it is over the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"
            )
        for n, found in enumerate(self.widths):
            if found > width:
                raise self.error(f"{found} cells, where {width} are expected", n)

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

    def cells(self, column: int | None) -> Iterator[str]:
        for row, width in zip(self.rows, self.widths, strict=True):
            yield (
                ""
                if column is None or column >= width
                else row.split("\t", column + 1)[column].strip()
            )

    def columns(self) -> list[Sequence[str]]:
        return list(zip_longest(*map(self.row, range(len(self.rows))), fillvalue=""))

    def numbers(self, columns: Sequence[int], decimal: str | None = None) -> Floats:
        """(rows, columns), with NaN for an empty cell."""
        if self.rows and decimal != ",":
            with suppress(ValueError):
                return np.loadtxt(
                    self.rows, delimiter="\t", comments=None, usecols=columns, ndmin=2
                )
        every = self.columns() if columns[1:] else []
        cells = [every[n] if n < len(every) else list(self.cells(n)) for n in columns]
        decimal = decimal or self._decimal_mark(cells)
        values = np.empty((len(self.rows), len(columns)))
        for n, column in enumerate(columns):
            try:  # a converter repeats its few values, so each is parsed once
                known = {(last := cell): _parse(cell, decimal) for cell in dict.fromkeys(cells[n])}
            except ValueError:
                message = f"{last[:40]!r} in column {column + 1} is not a number"
                raise self.error(message, cells[n].index(last)) from None
            values[:, n] = list(map(known.__getitem__, cells[n]))
        return values

    def _decimal_mark(self, columns: list[Sequence[str]]) -> str:
        commas = [
            cell
            for cells in columns
            for cell in dict.fromkeys(cells)
            if "," in cell and is_number(cell)
        ]
        if not commas:
            return "."
        for cell in commas:
            if "." in cell:
                return max(".,", key=cell.rfind)
        if not all(_GROUPED[","].fullmatch(cell) for cell in commas):
            return ","
        if any("." in cell for cells in columns for cell in cells):
            return "."
        if self.separator == ";":  # spreadsheets choose it where the comma is the decimal mark
            return ","
        raise self.error(
            f"{commas[0]} may have a decimal comma or a thousands separator: "
            "save it without either or, for a recording, set --decimal"
        )


def _parse(cell: str, decimal: str) -> float:
    if cell.casefold() in _BLANK:
        return np.nan
    whole, _, fraction = cell.replace("−", "-").partition(decimal)
    group = "." if decimal == "," else ","
    if _GROUPED[group].fullmatch(whole):
        whole = whole.replace(group, "")
    elif group in whole:
        raise ValueError(cell)
    return float(f"{whole}.{fraction}" if fraction else whole)


def joined(cells: Iterable[str]) -> str:
    """Cells as one of a sheet's rows."""
    return "\t".join(" ".join(cell.split()) for cell in cells)
