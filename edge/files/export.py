"""Results and traces as CSV. No cell ever becomes a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from edge.atomic import replacing
from edge.records import UNITS, Lot, Result, Setup, Verdict
from edge.traces import Trace

_RESULT = """id unit sequence time verdict label prediction_set confidence credibility significance
novelty_p reason outcome outcome_reason taught specimen temperature_c humidity_pct drift flags notes
method library library_size software source""".split()  # noqa: SIM905
_LOT = """lot outcome reason expected released superseded revision time size repeats false_pass
false_fail""".split()  # noqa: SIM905
_AMOUNT = ("amount", "amount_low", "amount_high", "amount_unit")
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
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8-sig", newline="")  # Excel needs the mark


def results_csv(results: Sequence[Result], lots: Mapping[str, Lot]) -> str:
    return as_csv(result_rows(results, lots))


def lots_csv(lots: Sequence[Lot]) -> str:
    return as_csv(lot_rows(lots))


def result_rows(results: Sequence[Result], lots: Mapping[str, Lot]) -> Iterator[Sequence[Any]]:
    """`lots` are by their folded names. Only an identified sample has a label and a confidence."""
    labels = sorted({label for result in results for label in result.p_values})
    later = ["voided", "library_name", "nearest", "lot_outcome", "lot_released"]
    later += [*_AMOUNT, "known_amount", "answered_after_s"]
    header = [*_RESULT, *_TICKET, *later, *(f"p({label})" for label in labels)]
    fields = attrgetter(*_RESULT, *(f"ticket.{name}" for name in _TICKET))

    def row(result: Result) -> list[Any]:
        shown, lot = result, None
        if result.verdict is not Verdict.IDENTIFIED or result.voided:
            shown = msgspec.structs.replace(result, label=None, confidence=None)
        if result.verdict is Verdict.UNKNOWN:
            shown = msgspec.structs.replace(shown, prediction_set=())
        if result.ticket.lot and result.ticket.kind == "sample":
            lot = lots.get(result.ticket.lot.casefold())
        more = [
            result.voided,
            result.library_of,
            result.label,
            lot and lot.outcome,
            lot and lot.released,
            *_amount(result),
            result.known_amount,
            result.answered_after_s,
        ]
        return [*fields(shown), *more, *map(result.p_values.get, labels)]

    return chain([header], map(row, results))


def lot_rows(lots: Sequence[Lot]) -> list[Sequence[Any]]:
    header = [*_LOT, "samples", "untaught_rate", "certificate", "released_by", "released_at"]
    header += [*_AMOUNT, "limit_least", "limit_most"]

    def row(lot: Lot) -> list[Any]:
        last = lot.releases[-1] if lot.releases else None
        release = [last.number, last.who, last.time] if last else [None] * 3
        return [
            *attrgetter(*_LOT)(lot),
            len(lot.samples),
            lot.untaught and lot.untaught.rate,
            *release,
            *_amount(lot),
            lot.limits and lot.limits.least,
            lot.limits and lot.limits.most,
        ]

    return [header, *map(row, lots)]


def trace_csv(trace: Trace, setup: Setup) -> str:
    """Time counts from the injection, if that was stated, so that the file itself states it."""
    zero_s = 0 if setup.baseline_found else setup.baseline_s
    # Numbered, because sensors of one type share a name.
    names = [f"{n}: {name} ({UNITS[setup.signal]})" for n, name in enumerate(setup.sensors, 1)]
    header = ["time (s)", *names]
    table = np.column_stack([np.round(trace.time_s - zero_s, 6), trace.values])
    return as_csv([header]) + numbers_as_csv(table.tolist())


def _amount(of: Result | Lot) -> list[Any]:
    return [of.amount, *(of.amount_interval or (None, None)), of.amount_unit]


def _cell(value: Any) -> Any:
    if isinstance(value, tuple):
        value = " | ".join(value)
    if isinstance(value, str):
        return _FORMULA.sub(r"\1'", value)
    return value
