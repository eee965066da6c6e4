"""A library as features. They are cached, and can always be made again from the traces."""

import hashlib
import logging
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np

from edge import __version__, features
from edge.conformal.classifier import Classifier
from edge.conformal.model import Samples
from edge.errors import EnoseError
from edge.library import Library
from edge.records import Untaught, covers
from edge.store.database import StoreError
from edge.store.index import encode
from edge.traces import Trace

log = logging.getLogger(__name__)
_BATCH = 200  # rows at a time, so that few are held twice, and an interruption loses little work
Vectors = dict[tuple[str, str], bytes]


def samples_of(
    library: Library, windows: Sequence[float], *, keep: bool = True, only: Set[str] | None = None
) -> list[Samples]:
    """For each window. A trace is decoded once for all of them."""
    members = [m for m in library.members.rows() if only is None or m.id in only]
    kept, packed = [list[Any]() for _ in windows], [bytearray() for _ in windows]
    for member, vectors in _vectors(library, members, windows, keep=keep):
        for n, vector in enumerate(vectors):
            if vector and _serves(library, member, windows[n]):
                kept[n].append(member)
                packed[n] += vector
    return [_gather(library, *parts) for parts in zip(kept, packed, windows, strict=True)]


def fill(library: Library, windows: Sequence[float]) -> None:
    """Cache what is missing, without holding any of it."""
    for _ in _vectors(library, library.members.rows(), windows, keep=True):
        pass


def recall_untaught(library: Library, classifier: Classifier) -> None:
    """That study takes longer than all the rest of a verdict, so the latest one is stored."""
    if "untaught" in vars(classifier):
        return
    db, key = library.store.db, f"untaught of {library.name.casefold()}"
    samples, known = classifier.samples, (__version__, classifier.fingerprint, classifier.method)
    facts = encode((*known, classifier.period, samples.periods, samples.amounts))
    basis = hashlib.sha256(facts.encode()).hexdigest()
    with suppress(msgspec.DecodeError):  # it is only a cache
        kept = msgspec.json.decode(db.get(key) or "{}", type=dict[str, Untaught | None])
        if basis in kept:
            classifier.untaught = kept[basis]
            return
    with suppress(StoreError):
        db.put(key, encode({basis: classifier.untaught}))


def _vectors(
    library: Library, members: list[Any], windows: Sequence[float], *, keep: bool
) -> Iterator[tuple[Any, list[bytes]]]:
    """Each member with its vector for each window, from the cache or else from its trace."""
    kinds = [_kind(library, window) for window in windows]
    for start in range(0, len(members), _BATCH):
        batch = {(m.id, m.unit): m for m in members[start : start + _BATCH]}
        cached = [library.members.vectors(kind, [id for id, _ in batch]) for kind in kinds]
        missing = [key for key in batch if any(key not in known for known in cached)]
        fresh = {key: row for key in missing if (row := _compute(library, batch[key], windows))}
        for n, kind in enumerate(kinds):
            cached[n] |= (new := {key: row[n] for key, row in fresh.items()})
            if keep:
                _remember(library, kind, new)
        for key, member in batch.items():
            yield member, [known.get(key, b"") for known in cached]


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
    return [x.tobytes() for x in features.extract_each(trace, setup, library.method, windows)]


def _serves(library: Library, member: Any, window: float) -> bool:
    """A short recording serves only the windows that it covers."""
    return covers(member.span_s or 0, window) if library.method.traits.timed else not member.stopped


def _gather(library: Library, members: list[Any], packed: bytearray, window: float) -> Samples:
    setups = library.setups()
    if not (members and setups):
        return Samples(np.empty((0, 0)), [], [], [])
    amounts = [m.amount for m in members]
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
