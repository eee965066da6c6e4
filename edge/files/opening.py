"""Open a text file or a workbook as a sheet, within limits."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from edge.errors import EnoseError
from edge.files.cells import DIGIT, is_value
from edge.files.sheet import MAX_COLUMNS, Sheet, check_size, split

MAX_BYTES, MAX_LINES = 64_000_000, 1_000_000
# With more to choose from, a header's few letters are too often taken for another language's.
_ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be cp1252 gb18030 cp932".split()  # noqa: SIM905
_OTHER_FORMATS = {
    ".xls": "an old Excel workbook",
    ".ods": "an OpenDocument workbook",
    ".json": "JSON",
    ".bmerawdata": "a Bosch BME development kit's JSON (bmerawdata)",
    ".bmespecimen": "Bosch BME AI-Studio's JSON (bmespecimen)",
}


def read_text(path: Path) -> str:
    import chardet  # slow to import

    try:
        if path.stat().st_size > MAX_BYTES:
            raise EnoseError(f"{path} is over the limit of {MAX_BYTES // 10**6} MB")
        data = path.read_bytes()
        found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=MAX_BYTES)
        return io.TextIOWrapper(io.BytesIO(data), str(found["encoding"])).read()
    except (UnicodeError, LookupError) as error:
        raise EnoseError(f"{path} is not text that can be read: save it as CSV UTF-8") from error
    except OSError as error:
        raise EnoseError(f"{path}: {error.strerror}") from error


def check_zip(path: Path) -> None:
    """Refuse an archive that is too large or cannot be unpacked, before any of it is."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise EnoseError(f"{path} unpacks to over the limit of {MAX_BYTES // 10**6} MB")
            for name in archive.namelist():
                archive.open(name).close()
    except NotImplementedError as error:
        raise EnoseError(f"{path} uses a compression such as Deflate64: save it again") from error
    except RuntimeError as error:
        raise EnoseError(f"{path} is encrypted: save it without a password") from error
    except (zipfile.BadZipFile, ValueError, OSError) as error:
        raise EnoseError(f"{path} is not a sound {path.suffix} file, or is encrypted") from error


def read_sheet(path: Path, heading: str = "") -> Sheet:
    """`heading` is the name of a column that it should have, which gives away the separator."""
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise EnoseError(f"{path} is {_OTHER_FORMATS[suffix]}: save it as CSV or .xlsx")
    if suffix in (".xlsx", ".xlsm"):
        from edge.files.workbook import read_workbook  # slow to import

        check_zip(path)
        return read_workbook(path)
    return parse_sheet(path, read_text(path), heading)


def parse_sheet(path: Path, text: str, heading: str = "") -> Sheet:
    lines = text.split("\n", MAX_LINES + 1)
    if len(lines) > MAX_LINES + 1:
        raise EnoseError(f"{path} is over the limit of {MAX_LINES:,} lines")
    if text.startswith("```"):  # copied from a web page or a chat
        lines = ["" if line.startswith("```") else line for line in lines]
    if not text.isascii():  # spreadsheets group thousands with these spaces
        lines = [re.sub(r"(?<=\d)[\xa0\u202f](?=\d{3})", "", line) for line in lines]
    try:
        separator = _separator(list(filter(str.strip, lines[:400])), heading)
        if separator == " ":
            lines = [" ".join(line.split(maxsplit=MAX_COLUMNS)) for line in lines]
        check_size(path, 1, max(lines, key=len).count(separator) + 1)
        records = _quoted(lines, separator) if '"' in text else enumerate(lines, 1)
        blank = f"{separator} \t\xa0"
        rows = {n: row for n, line in records if (row := line.rstrip(blank))}
    except csv.Error as error:
        raise EnoseError(f"{path} is not a table of values: {error}") from error
    if not rows:
        raise EnoseError(f"{path} is empty")
    return Sheet(path, list(rows.values()), list(rows), separator)


def _quoted(lines: list[str], separator: str) -> Iterator[tuple[int, str]]:
    """Numbered rows, where a quoted cell may hold line breaks."""
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    for cells in reader:
        if reader.line_num - start > 20:
            raise csv.Error(f"a quotation mark on line {start + 1} is not closed")
        if any(cells):
            yield start + 1, " ".join(lines[start : reader.line_num])
        start = reader.line_num


def _separator(lines: list[str], heading: str) -> str:
    """One column is said to have semicolons, so that its cells may hold commas and spaces."""
    headers = [line.casefold() for line in lines[:100] if heading and heading in line.casefold()]
    for separator in ";\t,":
        for line in headers:
            if separator in line and heading in map(str.strip, split(line, separator)):
                return separator
    for line in headers:
        if heading in (cells := split(line.strip(), " ")):
            if len(cells) == 1:
                return ";"
            if len(cells) == len(split(" ".join(lines[-1].split()), " ")):
                return " "
    sample = [line[:2000] for line in lines[len(lines) // 2 :: 1 + len(lines) // 8]]

    def fit(separator: str) -> tuple[float, int]:
        """How many rows it splits, weighted by the share of cells with digits that are values."""
        rows = [split(line.rstrip(f"{separator} \t"), separator) for line in sample]
        rows = [row for row in rows if len(row) > 1]
        cells = [cell.strip() for row in rows for cell in row if DIGIT.search(cell)]
        return sum(map(is_value, cells)) / max(1, len(cells)) * len(rows), len(rows)

    return max(";\t, ", key=fit)
