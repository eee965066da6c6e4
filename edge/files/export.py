"""Results and traces as CSV. No cell ever becomes a formula."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from edge.records import UNITS, Result, Setup
from edge.traces import Trace

_RESULT = """id unit sequence time verdict label prediction_set confidence credibility significance
novelty_p reason outcome outcome_reason taught specimen temperature_c humidity_pct drift flags notes
method library library_size software source""".split()  # noqa: SIM905
_TICKET = ("kind", "sample", "lot", "operator", "expected")
# A spreadsheet that is set to split at semicolons or tabs starts a cell after each.
_FORMULA = re.compile(r"(^|[;\t\n])(?=[\s\"]*[-=+@])")


def as_csv(rows: Iterable[Sequence[Any]]) -> str:
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return out.getvalue()


def numbers_as_csv(rows: Sequence[Sequence[float]]) -> str:
    """JSON spells a number exactly as CSV does, and its encoder is ten times as fast."""
    return (
        msgspec.json.encode(rows)[2:-2].replace(b"],[", b"\n").replace(b"null", b"").decode() + "\n"
    )


def save(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8-sig", newline="")  # Excel needs the mark


def results_csv(results: Sequence[Result]) -> str:
    labels = sorted({label for result in results for label in result.p_values})
    header = [*_RESULT, *_TICKET, *(f"p({label})" for label in labels)]
    fields = attrgetter(*_RESULT, *(f"ticket.{name}" for name in _TICKET))
    return as_csv(chain([header], ([*fields(r), *map(r.p_values.get, labels)] for r in results)))


def trace_csv(trace: Trace, setup: Setup) -> str:
    """Time counts from the injection, so that the file itself says how long its baseline is."""
    header = ["time (s)", *(f"{name} ({UNITS[setup.signal]})" for name in setup.sensors)]
    table = np.column_stack([np.round(trace.time_s - setup.baseline_s, 6), trace.values])
    return as_csv([header]) + numbers_as_csv(table.tolist())


def _cell(value: Any) -> Any:
    if isinstance(value, tuple):
        value = " | ".join(value)
    if isinstance(value, str):
        return _FORMULA.sub(r"\1'", value)
    return value
