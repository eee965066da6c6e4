"""Files that people type: manifests of recordings, and worklists."""

import re
import unicodedata
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple, get_args

import msgspec

from edge.errors import EnoseError
from edge.files.amounts import amounts_in
from edge.files.opening import read_sheet
from edge.files.sheet import Sheet
from edge.records import Kind, RunDetails, clean_label

_GUARD = re.compile(r"(^|;)'(?=[\s\"]*[-=+@])")  # an export puts it there against formulas
_PERIOD = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}(#[1-9][0-9]{0,5})?")
_MOST_RUNS = 10_000


class Listed(NamedTuple):
    path: Path
    label: str | None
    specimen: str | None
    lot: str | None = None
    expected: str | None = None
    sample: str | None = None
    found_as: str | None = None  # its path in a folder that was searched, which may hold anything
    unit: str | None = None  # the sensor period that it is from, such as bench#2
    amount: float | None = None
    amount_unit: str | None = None


def read_manifest(path: Path) -> list[Listed]:
    sheet = read_headed(path, "file", "label")
    known = ("label", "specimen", "lot", "expected", "sample", "unit")
    columns = {name: names_in(sheet, name) for name in known}
    amounts, amount_unit = amounts_in(sheet, list(map(bool, columns["label"])))
    listed = []
    for row, file in enumerate(sheet.cells(sheet.find("file"))):
        recording = path.parent / file.replace("\\", "/")
        if not recording.is_file():
            raise sheet.error(f"there is no file {file!r} beside the manifest", row)
        said: dict[str, Any] = {name: cells[row] or None for name, cells in columns.items()}
        said["specimen"] = said["specimen"] or said["lot"]
        said["unit"] = said["unit"] and said["unit"].replace(" #", "#").replace(" ", "-")
        if said["unit"] and not _PERIOD.fullmatch(said["unit"]):
            rule = "has the letters A to Z, digits, - and _, and may end in a period such as #2"
            raise sheet.error(f"a unit's name {rule}, unlike {said['unit']!r}", row)
        listed.append(Listed(recording, **said, amount=amounts[row], amount_unit=amount_unit))
    return listed


def read_worklist(path: Path) -> list[RunDetails]:
    sheet = read_headed(path, "sample")
    known = ("kind", "sample", "lot", "operator", "expected", "library")
    for name in sheet.header:  # other columns are the lab's own
        for near in {*get_close_matches(name.casefold(), [*known, "repeats"], 1, 0.75)} - {
            name.casefold()
        }:
            raise sheet.error(f"the column {name!r} may be meant as {near}: rename it")
    kinds = read_sheet(path, "kind").headed(["kind"])
    if kinds and kinds.find("sample") is None:  # then our header is a run whose kind is "sample"
        raise EnoseError(f"{path} needs a header row with sample")
    if sheet.cell(-1, 0).casefold() == "total":
        raise sheet.error("this row looks like a total, and not a run: remove it", -1)
    column = sheet.find("repeats")
    counts = [1.0] * len(sheet.rows) if column is None else sheet.numbers([column])[:, 0].tolist()
    columns, tickets = {name: names_in(sheet, name) for name in known}, list[RunDetails]()
    teaches = [kind.casefold() == "training" for kind in columns["kind"]]
    amounts, amount_unit = amounts_in(sheet, teaches)
    for row, repeats in enumerate(sheet.cells(column)):
        fields: dict[str, Any] = {name: cells[row] for name, cells in columns.items() if cells[row]}
        fields["kind"] = fields.get("kind", "sample").casefold()
        if fields["kind"] not in get_args(Kind):
            raise sheet.error(
                f"kind is one of {', '.join(get_args(Kind))}, not {fields['kind']!r}", row
            )
        if amounts[row] is not None:
            fields |= {"amount": amounts[row], "amount_unit": amount_unit}
        if repeats and counts[row] not in range(1, 100):
            raise sheet.error(f"repeats is a whole number from 1 to 99, not {repeats!r}", row)
        tickets += [msgspec.convert(fields, RunDetails)] * (int(counts[row]) if repeats else 1)
        if len(tickets) > _MOST_RUNS:
            raise sheet.error(f"a worklist may hold {_MOST_RUNS} runs", row)
    return tickets


def names_in(sheet: Sheet, column: str, *, required: bool = False) -> list[str]:
    """A column of names. Those that differ only in letter case take the first spelling."""
    spellings: dict[str, str] = {}
    names = []
    for row, text in enumerate(sheet.cells(sheet.find(column))):
        try:
            text = unicodedata.normalize("NFC", unguarded(text))  # macOS keeps accents apart
            name = clean_label(text, column) if text or required else ""
        except EnoseError as error:
            raise sheet.error(str(error), row) from error
        names.append(spellings.setdefault(name.casefold(), name))
    return names


def unguarded(name: str) -> str:
    return _GUARD.sub(r"\1", name)


def read_headed(path: Path, *required: str) -> Sheet:
    sheet = read_sheet(path, required[0]).headed(required)
    if sheet is None:
        raise EnoseError(f"{path} needs a header row with {' and '.join(required)}")
    if not sheet.rows:
        raise sheet.error("there are no rows under the header")
    return sheet
