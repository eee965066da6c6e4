"""Rows of cells from a file as people and loggers save them."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from edge.arrays import Floats
from edge.errors import EnoseError

MAX_BYTES = 64_000_000
_NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|nan", re.IGNORECASE)
_GROUPED = {mark: re.compile(rf"-?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_GLUED = re.compile(r"[\t;]|\d +\d(?!\d?:)|,.*,|,$|\D,")
_SPACED = re.compile(r"[-+\d.,e]+( +[-+\d.,e]+)+|.*\d[,;]", re.IGNORECASE)
_BLANK = ("", "na", "n/a", "#n/a", "null", "-")


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


@dataclass(frozen=True)
class Sheet:
    path: Path
    rows: Sequence[list[str]]  # none is empty, and none ends in an empty cell
    lines: Sequence[int]  # where each row is in the file
    separator: str = ","
    header: Sequence[str] = ()

    def error(self, message: str, row: int | None = None) -> EnoseError:
        place = "" if row is None else f", line {self.lines[row]}"
        return EnoseError(f"{self.path}{place}: {message}")

    def below(self, row: int, header: Sequence[str]) -> Self:
        return replace(self, rows=self.rows[row:], lines=self.lines[row:], header=header)

    def headed(self, names: Collection[str]) -> Self | None:
        """The rows under the first one that holds all of `names`, in any letter case."""
        for n, row in enumerate(self.rows[:100]):
            if {name.casefold() for name in names} <= {cell.casefold() for cell in row}:
                sheet = self.below(n + 1, row)
                sheet.check_width(len(row))
                return sheet
        return None

    def check_width(self, width: int) -> None:
        for n, row in enumerate(self.rows):
            if len(row) > width:
                raise self.error(f"{len(row)} cells, where {width} are expected", n)

    def find(self, name: str) -> int | None:
        found = [n for n, cell in enumerate(self.header) if cell.casefold() == name.casefold()]
        if len(found) > 1:
            raise self.error(f"two columns are called {name}: rename one")
        return found[0] if found else None

    def texts(self, column: int | None) -> list[str]:
        return [
            row[column] if column is not None and column < len(row) else "" for row in self.rows
        ]

    def numbers(self, columns: Sequence[int], decimal: str | None = None) -> Floats:
        """(rows, columns), with NaN for an empty cell."""
        cells = [self.texts(column) for column in columns]
        if decimal != ",":
            try:
                return np.ascontiguousarray(np.array(cells, dtype=np.float64).T)
            except ValueError:
                decimal = decimal or self._decimal_mark(cells)
        values = np.empty((len(self.rows), len(columns)))
        for n, column in enumerate(columns):
            for row, cell in enumerate(cells[n]):
                try:
                    values[row, n] = _parse(cell, decimal)
                except ValueError:
                    raise self.error(
                        f"{cell[:40]!r} in column {column + 1} is not a number", row
                    ) from None
        return values

    def _decimal_mark(self, columns: list[list[str]]) -> str:
        commas = [cell for cells in columns for cell in cells if "," in cell and is_number(cell)]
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


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise EnoseError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise EnoseError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from error
    except OSError as error:
        raise EnoseError(f"{path}: {error.strerror}") from error


def check_zip(path: Path) -> None:
    """Refuse an archive by its unpacked size, before any of it is unpacked."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile as error:
        raise EnoseError(f"{path} is not a sound {path.suffix} file") from error
    if size > MAX_BYTES:
        raise EnoseError(f"{path} unpacks to over the limit of {MAX_BYTES // 10**6} MB")


def read_sheet(path: Path) -> Sheet:
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        from edge.files.workbook import read_workbook  # slow to import

        check_zip(path)
        rows = read_workbook(path)
        return Sheet(path, list(rows.values()), list(rows))
    if path.suffix.lower() in (".xls", ".ods"):
        raise EnoseError(f"{path}: save it as .xlsx or CSV")
    return parse_sheet(path, read_text(path))


def parse_sheet(path: Path, text: str) -> Sheet:
    if not text.isascii():  # spreadsheets group thousands with these spaces
        text = re.sub(r"(?<=\d)[\xa0\u202f](?=\d{3})", "", text)
    sample = "\n".join([line for line in text.split("\n", 400)[:400] if line.strip()][-12:])
    try:
        separator = max("\t;, ", key=lambda candidate: _fit(sample, candidate))
        rows = _split(text, separator)
    except csv.Error as error:
        raise EnoseError(f"{path} is not a table of values: {error}") from error
    if not rows:
        raise EnoseError(f"{path} is empty")
    return Sheet(path, list(rows.values()), list(rows), separator)


def _split(text: str, separator: str) -> dict[int, list[str]]:
    if separator == " ":
        text = re.sub(r"(?m)^ +", "", text.replace("\t", " "))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = {}
    for raw in reader:
        row = [cell.strip() for cell in raw]
        while row and not row[-1]:
            row.pop()
        if row:
            rows[reader.line_num] = row
    return rows


def _fit(sample: str, separator: str) -> tuple[bool, float]:
    """Does this separator give columns, and how little of them is left unexplained?"""
    rows = list(_split(sample, separator).values())
    if not rows or Counter(map(len, rows)).most_common(1)[0][0] < 2:
        return False, separator == ";"  # one column: it must not be split at a decimal comma
    cells = [cell for row in rows for cell in row if cell]
    glued = sum(bool(_GLUED.search(cell)) for cell in cells)
    if separator == "\t" and not any(_SPACED.fullmatch(cell) for cell in cells):
        return True, 2.0  # nobody types a tab into every row for any other reason
    return True, round((sum(map(is_number, cells)) - glued) / len(cells), 1)
