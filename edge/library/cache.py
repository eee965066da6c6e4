"""A library as features. They are cached, and can always be made again from the traces."""

import logging
from collections.abc import Iterator, Sequence, Set
from typing import Any

import numpy as np

from edge import features
from edge.conformal.model import Samples
from edge.errors import EnoseError
from edge.library import Library
from edge.records import covers
from edge.store.database import StoreError
from edge.traces import Trace

log = logging.getLogger(__name__)
_BATCH = 200  # rows cached at a time, so that an interruption loses little work
Vectors = dict[tuple[str, str], bytes]


def samples_of(
    library: Library, windows: Sequence[float], *, keep: bool = True, only: Set[str] | None = None
) -> list[Samples]:
    """For each window. A trace is decoded once for all of them."""
    members = [m for m in library.members.rows() if only is None or m.id in only]
    keys = {(m.id, m.unit) for m in members}
    vectors = [
        {key: vector for key, vector in _cached(library, window).items() if key in keys}
        for window in windows
    ]
    missing = [m for m in members if any((m.id, m.unit) not in known for known in vectors)]
    for batch in _computed(library, missing, windows, keep=keep):
        for known, new in zip(vectors, batch, strict=True):
            known |= new
    return [_gather(library, members, *pair) for pair in zip(vectors, windows, strict=True)]


def fill(library: Library, windows: Sequence[float]) -> None:
    """Cache what is missing, without holding any of it."""
    known = set.intersection(*(set(_cached(library, window)) for window in windows))
    missing = [m for m in library.members.rows() if (m.id, m.unit) not in known]
    for _ in _computed(library, missing, windows, keep=True):
        pass


def _cached(library: Library, window: float) -> Vectors:
    return library.members.vectors(_kind(library, window))


def _computed(
    library: Library, members: list[Any], windows: Sequence[float], *, keep: bool
) -> Iterator[list[Vectors]]:
    """In batches, each with a set of vectors for each window."""
    for start in range(0, len(members), _BATCH):
        fresh = {
            (m.id, m.unit): _compute(library, m, windows) for m in members[start : start + _BATCH]
        }
        batch = [{key: row[n] for key, row in fresh.items() if row} for n in range(len(windows))]
        if keep:
            for window, vectors in zip(windows, batch, strict=True):
                _remember(library, _kind(library, window), vectors)
        yield batch


def _kind(library: Library, window: float) -> str:
    span = f"{window:g}" if library.method.traits.timed else "whole"
    return f"{library.method.name} v{features.VERSION} {span} without {library.without}"


def _remember(library: Library, kind: str, vectors: Vectors) -> None:
    try:
        library.members.remember(kind, vectors)
    except StoreError as error:  # a full disk must not stop a verdict
        log.warning("features were not cached: %s", error)


def _compute(library: Library, member: Any, windows: Sequence[float]) -> list[bytes]:
    """Empty for a sample whose trace is not to be had."""
    records = library.store.records
    result = records.get(member.id, member.unit)
    if not (result and result.setup):
        return []
    if not set(result.setup.without) <= set(library.without):  # taught while a sensor was dead
        return [b""] * len(windows)
    try:
        trace, setup = Trace.unpack(records.trace_of(result)), library.as_used(result.setup)
    except StoreError:
        raise
    except EnoseError as error:
        log.warning("library %s goes without sample %s: %s", library.name, result.id[:8], error)
        return []
    return [features.extract(trace, setup, library.method, window).tobytes() for window in windows]


def _gather(library: Library, members: list[Any], vectors: Vectors, window: float) -> Samples:
    members, setups = [m for m in members if vectors.get((m.id, m.unit))], library.setups()
    if library.method.traits.timed:  # a short recording serves only the windows that it covers
        members = [m for m in members if covers(m.span_s or 0, window)]
    else:
        members = [m for m in members if not m.stopped]
    if not (members and setups):
        return Samples(np.empty((0, 0)), [], [], [])
    amounts = [m.amount for m in members]
    packed = b"".join(vectors[m.id, m.unit] for m in members)
    return Samples(
        np.frombuffer(packed).reshape(len(members), -1),
        labels=[m.taught for m in members],
        ids=[m.id for m in members],
        specimens=[m.specimen or m.id for m in members],
        periods=[m.period for m in members],
        amounts=amounts if any(amount is not None for amount in amounts) else (),
        amount_unit=library.settings.amount_unit,
        names=features.feature_names(setups[0], library.method, window),
    )
