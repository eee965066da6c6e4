"""What an import did, in a few lines."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from edge.records import DEFAULT_LIBRARY

if TYPE_CHECKING:
    from edge.library import Library
    from edge.library.collection import Collection, Item
    from edge.library.importing import Imported

_NAMED, _CAUSES = 3, 6


def of_collection(collection: "Collection") -> Iterator[str]:
    kinds: dict[str, list[Item]] = {}
    for item in collection.items:
        kinds.setdefault(f"{len(item.setup.sensors)} sensors, {item.setup.signal}", []).append(item)
    for kind, items in kinds.items():
        rates, baselines, lengths = (
            _range(getattr(item.setup, name) for item in items)
            for name in ("rate_hz", "baseline_s", "duration_s")
        )
        yield f"{len(items)} × {kind}, {rates} Hz, baseline {baselines} s of {lengths} s"
    remarks = Counter(
        remark for item in collection.items for remark in item.understood.split("; ")[1:]
    )
    for remark, count in remarks.most_common(2 * _CAUSES):
        yield f"  {remark}" if count == len(collection.items) else f"  in {count}: {remark}"
    setup = collection.items[0].setup
    for number in (n for n in setup.without if n <= len(setup.sensors)):
        yield f"sensor {number} ({setup.sensors[number - 1]}) is broken, and is left out"
    yield from _by_cause("could not be read", collection.unread)
    yield from _by_cause(
        "invalid", {item.name: item.problem for item in collection.items if item.problem}
    )


def of_import(done: "Imported", library: "Library") -> Iterator[str]:
    yield from of_collection(done.collection)
    learned = Counter(result.taught for result in done.results if result.taught)
    known = len(done.collection.items) - len(done.results)
    line = f"stored {len(done.results)}, learned {learned.total()}, already stored {known}"
    yield f"{line}, in place of {done.replaced} that were read otherwise" if done.replaced else line
    if learned:
        classes = ", ".join(f"{count} {label}" for label, count in sorted(learned.items())[:20])
        yield f"{classes}; the library compares the {library.window():.0f} s after each onset"
    if sum(bool(item.problem) for item in done.collection.items) > len(done.collection.items) / 4:
        yield "next: add --plot preview.png to see them, and try --baseline, --channels or --signal"
    elif learned:
        named = "" if library.name == DEFAULT_LIBRARY else f" --library {library.name!r}"
        yield f"next: enose evaluate{named}"


def _by_cause(what: str, reasons: dict[str, str]) -> Iterator[str]:
    """Reasons that differ only in their figures share a line."""
    groups: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        groups.setdefault(re.sub(r"[\d.]+", "", reason.rpartition("): ")[2]), []).append(name)
    ordered = sorted(groups.values(), key=len, reverse=True)
    for names in ordered[:_CAUSES]:
        more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
        yield f"{len(names)} {what} ({', '.join(names[:_NAMED])}{more}): {reasons[names[0]]}"
    if rest := sum(map(len, ordered[_CAUSES:])):
        yield f"{rest} more {what}, for other reasons"


def _range(values: Iterable[float]) -> str:
    ordered = sorted(values)
    low, high = f"{ordered[0]:.4g}", f"{ordered[-1]:.4g}"
    return low if low == high else f"{low} to {high}"
