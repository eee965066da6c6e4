"""Data frames in and out. Their columns are those of the CSV files."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from edge.conformal.model import Samples
from edge.files.amounts import is_amount
from edge.files.recordings import ImportOptions, Recording, as_recording
from edge.files.tables import NOT_FEATURES
from edge.records import Result, Setup, parse_amount
from edge.science import BadInput, frame
from edge.traces import Trace

if TYPE_CHECKING:
    from pandas import DataFrame

_TIMES = ["time", "released_at"]


class Traced(NamedTuple):
    result: Result
    trace: Trace
    setup: Setup


def table_frame(rows: Iterable[Sequence[Any]]) -> "DataFrame":
    """From a header and its rows. Empty text is a missing value, as it is in a CSV file."""
    header, *body = list(rows) or [[]]
    table = frame([[_plain(cell) for cell in row] for row in body], columns=header)
    for name in table.columns[table.isna().all()]:  # so that sums and plots take them
        table[name] = table[name].astype(float)

    from pandas import to_datetime

    for name in table.columns.intersection(_TIMES):
        table[name] = to_datetime(table[name], utc=True, format="ISO8601", errors="coerce")
    return table


def traces_frame(traces: Sequence[Traced]) -> "DataFrame":
    """A row for each reading, with time from the injection, and a column for each sensor."""
    empty, parts = frame(columns=["id", "unit", "label", "time_s"]), []
    for result, trace, setup in traces:
        said = {"id": result.id, "unit": result.unit, "label": result.taught}
        time_s = np.round(trace.time_s - setup.baseline_s, 6)
        names = (f"ch{n:02} {name}" for n, name in enumerate(setup.sensors, 1))
        readings = dict(zip(names, trace.values.T, strict=True))
        parts.append(frame(said | {"time_s": time_s} | readings))

    from pandas import concat

    return concat(parts, ignore_index=True) if parts else empty


def split(table: "DataFrame") -> tuple["DataFrame", dict[str, Any]]:
    """The features, and what columns or index levels such as `specimen` say of each row."""
    levels = [name for name in table.index.names if isinstance(name, str)]
    said = {_folded(name): table.index.get_level_values(name) for name in levels}
    own = [name for name in table.columns if _folded(name) in NOT_FEATURES]
    return table.drop(columns=own), said | {_folded(name): table[name] for name in own}


def samples_in(table: "DataFrame") -> Samples:
    features, said = split(table := frame(table))
    features = features.select_dtypes(["number", "bool"])
    if "label" not in said or features.empty:
        raise BadInput("the data frame needs a label column, and rows of numeric features")
    if lost := [name for name in table if name not in features and _is_numeric(table, name)]:
        raise BadInput(f"the column {lost[0]} holds numbers as text: convert it, or drop it")
    values = features.to_numpy(dtype=np.float64, na_value=np.nan)
    for row, column in np.argwhere(~(np.abs(values) < 1e100))[:1]:
        where = f"row {table.index[row]} of the data frame"
        raise BadInput(f"{where}: {features.columns[column]} is missing or not a finite number")
    return as_samples(values, said, [str(name) for name in features.columns])


def as_samples(features: Any, said: dict[str, Any], names: Sequence[str] = ()) -> Samples:
    """`said` holds a label and, as in a table, perhaps an id, specimen, unit and amount each."""
    labels, ids, units, amounts = (
        names_of(said.get(key), len(features), key) for key in ("label", "id", "unit", "amount")
    )
    if not all(labels) or any(units) != all(units):
        what = "unit" if all(labels) else "label"
        raise BadInput(f"some rows have no {what}: give each one, or drop those rows")
    parsed = [parse_amount(amount, ".") if amount else (None, None) for amount in amounts]
    header = str(getattr(said.get("amount"), "name", ""))
    named = {header[len("amount") :].strip(" _/()[]").removeprefix("in "), *(u for _, u in parsed)}
    if len(amount_units := sorted(filter(None, named))) > 1:
        raise BadInput(f"the amounts are in {' and '.join(amount_units)}: convert them to one unit")
    return Samples(
        np.array(features, dtype=np.float64, order="C"),
        labels,
        [id or f"row-{row}" for row, id in enumerate(ids, 1)],
        specimens_of(said.get("specimen"), len(features)),
        names,
        periods=units if any(units) else (),
        amounts=[amount for amount, _ in parsed] if any(amounts) else (),
        amount_unit=amount_units[0] if amount_units else None,
    )


def specimens_of(column: Any, rows: int) -> list[str]:
    """A sample with no specimen is its own."""
    return [name or f"\n{row}" for row, name in enumerate(names_of(column, rows, "specimen"))]


def names_of(column: Any, rows: int, what: str) -> list[str]:
    """As text, which is empty for a missing value or a missing column."""
    from pandas import isna

    values = np.full(rows, None) if column is None else np.asarray(column, dtype=object)
    if values.shape != (rows,):
        raise BadInput(f"expected one {what} for each of {rows} rows, not shape {values.shape}")
    return [str(value) for value in np.where(isna(values), "", values)]


def recording_in(readings: Any, options: ImportOptions, name: str) -> Recording:
    """An array or a data frame with a column for each sensor, and perhaps one named `time_s`."""
    table, said = split(frame(readings))
    clock = table.pop("time_s") if "time_s" in table else said.get("time_s")
    if clock is None and not options.rate_hz:
        raise BadInput(f"{name} has no time_s column: add one, or set rate_hz")
    values = table.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    time_s = np.arange(len(values)) / (options.rate_hz or 1) if clock is None else clock.to_numpy()
    if len(values) < 2 or not (np.diff(time_s) > 0).all():
        raise BadInput(f"{name} must be one recording, with rising times in seconds")
    known: dict[str, Any] = {
        "sensors": [c if isinstance(c, str) else f"column{n}" for n, c in enumerate(table, 1)],
        "rate_hz": options.rate_hz or float(f"{1 / np.median(np.diff(time_s)):.6g}"),
    }
    if time_s[0] < 0 < time_s[-1]:  # counted from the injection
        known["baseline_s"] = -float(time_s[0])
    trace = Trace(np.round(time_s - time_s[0], 6).astype(float), np.ascontiguousarray(values))
    return as_recording(name, trace, known, options, [])


def _plain(cell: Any) -> Any:
    if isinstance(cell, str):
        return str(cell) or None  # also a verdict, which is an enum
    return cell


def _folded(name: object) -> str:
    """pandas gives the name "Unnamed: 0" to an index that it once wrote."""
    if is_amount(str(name)):
        return "amount"
    return "" if name == "Unnamed: 0" else str(name).casefold()


def _is_numeric(table: "DataFrame", name: Any) -> bool:
    from pandas import to_numeric

    if _folded(name) in NOT_FEATURES:
        return False
    return bool(to_numeric(table[name].astype(str), errors="coerce").notna().mean() > 0.5)
