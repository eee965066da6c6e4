"""What is stored, as a table of features."""

from collections.abc import Iterator
from typing import Any

from edge.config import Config
from edge.features import feature_names
from edge.library import Analyst
from edge.records import Verdict
from edge.store import Store
from edge.traces import Trace


def feature_table(store: Store, config: Config, *, everything: bool) -> Iterator[list[Any]]:
    """A header and the library. With `everything`, also each valid sample that has its features."""
    analyst = Analyst(store, config)
    samples, window = analyst.library().samples, analyst.cache.window()
    if names := list(samples.names):
        yield ["id", "label", "specimen", *names]
    for *said, x in zip(
        samples.ids, samples.labels, samples.specimens, samples.features, strict=True
    ):
        yield [*said, *x.tolist()]
    for result in store.records if everything else ():
        if result.taught or result.verdict is Verdict.INVALID or not result.setup:
            continue
        setup, packed = analyst.current(result.setup), store.records.trace(result.id, result.unit)
        if (
            not packed
            or analyst.refusal(setup)
            or analyst.problem(trace := Trace.unpack(packed), setup)
        ):
            continue
        window = window or analyst.cache.window(setup)
        own = feature_names(setup, config.method, window)
        if not names:
            yield ["id", "label", "specimen", *(names := own)]
        if own == names:
            yield [
                result.id,
                "",
                result.specimen,
                *analyst.cache.features(trace, setup, window).tolist(),
            ]
