"""What is stored, as a table of features."""

from collections.abc import Iterator
from typing import Any

from edge.arrays import Floats
from edge.features import extract, feature_names
from edge.library.assessor import Assessor
from edge.records import Filter, Verdict, covers, unit_of
from edge.traces import Trace


def feature_table(assessor: Assessor, unit: str, *, everything: bool) -> Iterator[list[Any]]:
    """A header and the library. With `everything`, also each valid sample that has its features."""
    library, records = assessor.library, assessor.library.store.records
    samples, window = assessor.samples(), assessor.window()
    is_mixed = len({*samples.periods, assessor.period}) > 1
    heads, amounts = (
        ["id", "label", "specimen"],
        dict(zip(samples.ids, samples.amounts, strict=False)),
    )
    if is_mixed:
        heads.append("unit")
    if amounts:
        amount_unit = library.settings.amount_unit
        heads.append(f"amount ({amount_unit})" if amount_unit else "amount")

    def row(id: str, label: str, specimen: str | None, period: str, x: Floats) -> list[Any]:
        said: list[Any] = [id, label, specimen]
        if is_mixed:
            said.append(period if unit_of(period) else unit + period)
        if amounts:
            said.append(amounts.get(id))
        return [*said, *x.tolist()]

    if names := list(samples.names):
        yield [*heads, *names]
    yield from map(
        row, samples.ids, samples.labels, samples.specimens, samples.periods, samples.features
    )
    if not everything:
        return
    for result in records.matching(Filter(library=library.name, unit=library.unit)):
        if result.taught or result.voided or result.verdict is Verdict.INVALID or not result.setup:
            continue
        setup, packed = library.as_used(result.setup), records.trace(result.id, result.unit)
        if not packed or assessor.refusal(setup):
            continue
        if assessor.problem(trace := Trace.unpack(packed), setup):
            continue
        window = window or assessor.window(setup)
        if not covers(setup.span_s, window):
            continue
        own = feature_names(setup, library.method, window)
        if not names:
            yield [*heads, *(names := own)]
        if own == names:
            x = extract(trace, setup, library.method, window)
            yield row(result.id, "", result.specimen, result.sensor_period, x)
