"""Results and traces as CSV. No cell ever becomes a formula."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TextIO

from msgspec.structs import asdict

from edge.files.recordings import UNITS
from edge.records import Result, Setup
from edge.trace import Trace

_RESULT = """id unit sequence time verdict label prediction_set confidence credibility significance
novelty_p reason outcome outcome_reason taught specimen temperature_c humidity_pct drift flags notes
method library library_size software source""".split()  # noqa: SIM905
# A spreadsheet that is set to split at semicolons or tabs starts a cell after each.
_FORMULA = re.compile(r"(^|[;\t\n])(?=[\s\"]*[-=+@])")


def write_rows(out: TextIO, rows: Iterable[Sequence[Any]]) -> None:
    csv.writer(out, lineterminator="\n").writerows([_cell(value) for value in row] for row in rows)


def save_rows(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as out:  # Excel needs the mark
        write_rows(out, rows)


def result_rows(results: Sequence[Result]) -> Iterable[Sequence[Any]]:
    labels = sorted({label for result in results for label in result.p_values})
    ticket = ("kind", "sample", "lot", "operator", "expected")
    yield [*_RESULT, *ticket, *(f"p({label})" for label in labels)]
    for result in results:
        fields = asdict(result.ticket) | asdict(result)
        yield [*(fields[name] for name in (*_RESULT, *ticket)), *map(result.p_values.get, labels)]


def trace_rows(trace: Trace, setup: Setup) -> Iterable[Sequence[Any]]:
    """Time counts from the injection, so that the file itself says how long its baseline is."""
    yield ["time (s)", *(f"{name} ({UNITS[setup.signal]})" for name in setup.sensors)]
    for time_s, row in zip(trace.time_s.tolist(), trace.values.tolist(), strict=True):
        yield [round(time_s - setup.baseline_s, 6), *row]


def _cell(value: Any) -> Any:
    if isinstance(value, tuple):
        value = " | ".join(value)
    if isinstance(value, str):
        return _FORMULA.sub(r"\1'", value)
    return value if value == value else None
