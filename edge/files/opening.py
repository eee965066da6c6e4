"""Open a text file or a workbook as a sheet, within limits."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from edge.errors import EnoseError
from edge.files.sheet import Sheet, is_number, joined

MAX_BYTES, MAX_LINES = 64_000_000, 1_000_000
_GLUED = re.compile(r"[\t;]|\d +\d(?!\d?:)|,.*,|,$|\D,")
_SPACED = re.compile(r"[-+\d.,e]+( +[-+\d.,e]+)+|.*\d[,;]", re.IGNORECASE)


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
        return Sheet.of(path, read_workbook(path).items())
    if path.suffix.lower() in (".xls", ".ods"):
        raise EnoseError(f"{path}: save it as .xlsx or CSV")
    return parse_sheet(path, read_text(path))


def parse_sheet(path: Path, text: str) -> Sheet:
    if text.count("\n") > MAX_LINES:
        raise EnoseError(f"{path} is over the limit of {MAX_LINES:,} lines")
    if not text.isascii():  # spreadsheets group thousands with these spaces
        text = re.sub(r"(?<=\d)[\xa0\u202f](?=\d{3})", "", text)
    lines = [line[:2000] for line in text.split("\n", 400)[:400] if line.strip()]
    try:
        separator = max("\t;, ", key=lambda candidate: _fit("\n".join(lines[-12:]), candidate))
        return Sheet.of(path, _split(text, separator), separator)
    except csv.Error as error:
        raise EnoseError(f"{path} is not a table of values: {error}") from error


def _split(text: str, separator: str) -> Iterable[tuple[int, str]]:
    if separator != "\t":
        text = text.replace("\t", " ")
    if separator == " ":
        text = re.sub(r"(?m)^ +|(?<= ) +", "", text)
    if '"' not in text:
        return enumerate(text.replace(separator, "\t").split("\n"), 1)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, joined(row)) for row in reader)


def _fit(sample: str, separator: str) -> tuple[bool, float]:
    """Does this separator give columns, and how little of them is left unexplained?"""
    rows = [row.rstrip().split("\t") for _, row in _split(sample, separator) if row.strip()]
    if not rows or Counter(map(len, rows)).most_common(1)[0][0] < 2:
        return False, separator == ";"  # one column: it must not be split at a decimal comma
    cells = [cell for row in rows for typed in row if (cell := typed.strip())]
    glued = sum(bool(_GLUED.search(cell)) for cell in cells)
    if separator == "\t" and not any(_SPACED.fullmatch(cell) for cell in cells):
        return True, 2.0  # nobody types a tab into every row for any other reason
    return True, round((sum(map(is_number, cells)) - glued) / len(cells), 1)
