"""A fleet's library: the samples that several units measured, as one file."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from edge.conformal import transfer
from edge.conformal.model import Samples
from edge.errors import EnoseError
from edge.files.archive import Contents, write_library
from edge.library import Library
from edge.library.cache import samples_of
from edge.library.compatibility import mismatch
from edge.records import Result, same_unit, unit_of, window_s


def pool(libraries: Sequence[Library], path: Path) -> dict[str, Any]:
    """Write the file, and return its validation. It takes the first library's settings."""
    first = libraries[0]
    without = tuple(sorted({n for library in libraries for n in library.without}))
    settings = replace(
        first.settings, without=without, method=first.method, amount_unit=_amount_unit(libraries)
    )
    libraries = [Library(first.store, first.config, settings, one.unit) for one in libraries]
    _check_alike(libraries)
    samples, owners = _gathered(libraries)
    report = transfer.study(samples, first.method)

    def members() -> Iterator[tuple[Result, bytes]]:
        for id, label, unit in zip(samples.ids, samples.labels, owners, strict=True):
            result = first.store.records.find(id, unit)
            yield replace(result, taught=label), first.store.records.trace_of(result)

    contents = Contents(len(samples), replace(settings, portable=report["passed"]))
    write_library(path, contents, members())
    return report


def _amount_unit(libraries: Sequence[Library]) -> str | None:
    named = {one.unit: unit for one in libraries if (unit := one.settings.amount_unit)}
    first = next(iter(named.values()), None)
    if not all(same_unit(unit, first) for unit in named.values()):
        each = ", ".join(f"{name} in {unit}" for name, unit in named.items())
        raise EnoseError(f"they have their amounts in different units: {each}")
    return first


def _check_alike(libraries: Sequence[Library]) -> None:
    setups = libraries[0].setups()
    for library in libraries:
        for setup in library.setups():
            if problem := mismatch(setups, setup, library.method):
                raise EnoseError(f"{library.unit} differs from {libraries[0].unit}: {problem}")


def _gathered(libraries: Sequence[Library]) -> tuple[Samples, list[str]]:
    """Only what each unit measured itself, so that an earlier pool does not count twice."""
    window = window_s([extent for library in libraries for extent in library.members.extents()])
    features, labels, ids, specimens, periods = [], [], list[str](), [], []
    spellings: dict[str, str] = {}
    amounts: list[float | None] = []
    for library in libraries:
        (whole,), seen = samples_of(library, [window]), set(ids)
        own = [
            n for n, id in enumerate(whole.ids) if id not in seen and not unit_of(whole.periods[n])
        ]
        if not own:
            raise EnoseError(f"{library.unit} has measured no sample of library {library.name}")
        part = whole.take(own)
        features.append(part.features)
        labels += [spellings.setdefault(label.casefold(), label) for label in part.labels]
        ids += part.ids
        amounts += part.amounts or [None] * len(part)
        specimens += [f"{library.unit} {specimen}" for specimen in part.specimens]
        periods += [f"{library.unit}{period}" for period in part.periods]
    samples = Samples(np.vstack(features), labels, ids, specimens, periods=periods, amounts=amounts)
    return samples, [unit_of(period) for period in periods]
