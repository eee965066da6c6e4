"""Tables of features, and manifests of recordings."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge.arrays import Floats
from edge.conformal.model import Samples
from edge.errors import EnoseError
from edge.files.sheet import Sheet, read_sheet
from edge.records import clean_label

_NOT_FEATURES = ("label", "id", "specimen", "index", "")  # "" heads the index that pandas writes


class Listed(NamedTuple):
    path: Path
    label: str | None
    specimen: str | None


def read_table(path: Path) -> Samples:
    sheet = _under(path, "label")
    names = [name for name in sheet.header if name.casefold() not in _NOT_FEATURES]
    if not names:
        raise sheet.error("there are no feature columns beside label, id and specimen")
    labels = names_in(sheet, "label", required=True)
    # A sample with no specimen is its own. The line break keeps it apart from any typed name.
    specimens = [name or f"\n{row}" for row, name in enumerate(names_in(sheet, "specimen"))]
    return Samples(_features(sheet, names), labels, _ids(sheet), specimens, names)


def read_rows(path: Path, names: Sequence[str]) -> tuple[list[str], Floats] | None:
    """Ids and the named features of a table's rows, or None if the file is no table."""
    whole = read_sheet(path)
    if names and (sheet := whole.headed(names)):
        return _ids(sheet), _features(sheet, names)
    if sheet := whole.headed(names[:1] or ["label"]) or whole.headed(["label"]):
        missing = [name for name in names if sheet.find(name) is None]
        if missing:
            raise sheet.error(
                f"it lacks {len(missing)} of the library's features, like {missing[0]}"
            )
        raise sheet.error("there is no library to compare its rows with: set --library")
    return None


def read_manifest(path: Path) -> list[Listed]:
    sheet = _under(path, "file", "label")
    files = sheet.texts(sheet.find("file"))
    columns = zip(files, names_in(sheet, "label"), names_in(sheet, "specimen"), strict=True)
    listed = []
    for row, (file, label, specimen) in enumerate(columns):
        recording = path.parent / file.replace("\\", "/")
        if not recording.is_file():
            raise sheet.error(f"there is no file {file!r} beside the manifest", row)
        listed.append(Listed(recording, label or None, specimen or None))
    return listed


def names_in(sheet: Sheet, column: str, *, required: bool = False) -> list[str]:
    """A column of names. Those that differ only in letter case take the first spelling."""
    spellings: dict[str, str] = {}
    names = []
    for row, text in enumerate(sheet.texts(sheet.find(column))):
        try:
            name = clean_label(text, column) if text or required else ""
        except EnoseError as error:
            raise sheet.error(str(error), row) from error
        names.append(spellings.setdefault(name.casefold(), name))
    return names


def _under(path: Path, *required: str) -> Sheet:
    sheet = read_sheet(path).headed(required)
    if sheet is None:
        raise EnoseError(f"{path} needs a header row with {' and '.join(required)}")
    if not sheet.rows:
        raise sheet.error("there are no rows under the header")
    return sheet


def _ids(sheet: Sheet) -> list[str]:
    return [id or f"row-{n}" for n, id in enumerate(sheet.texts(sheet.find("id")), 1)]


def _features(sheet: Sheet, names: Sequence[str]) -> Floats:
    values = sheet.numbers([sheet.find(name) or 0 for name in names])
    for row, column in np.argwhere(~(np.abs(values) < 1e100))[:1]:
        raise sheet.error(f"{names[column]} is missing or not a finite number", row)
    return values
