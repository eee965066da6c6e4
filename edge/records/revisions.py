"""How a result changes, and how two copies of one are brought together."""

import zlib
from collections import Counter
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import msgspec
from msgspec.structs import replace

from edge.records.results import Change, Result, RunDetails

# What people say of a run. Everything else follows from these and from the trace.
_SAID = (
    *("taught", "known_as", "known_amount", "specimen", "voided", "former_lots"),
    *(f"ticket.{name}" for name in RunDetails.__struct_fields__),
)
_said = attrgetter(*_SAID)
_identity = attrgetter("time", "who", "what", "why")


def noted(old: Result, new: Result, change: Change) -> Result:
    """`new`, with the change in its history. If nothing changed, nothing is noted."""
    if new == old:
        return old
    pairs = zip(_SAID, _said(old), _said(new), strict=True)
    fields = tuple(name for name, before, after in pairs if before != after)
    return replace(new, history=(*old.history, replace(change, fields=fields)))


def checksum(result: Result) -> int:
    """Equal for two copies only if they hold the same corrections."""
    history = [_identity(change) for change in result.history]
    # What is not said is left out, so that a release which adds a field still agrees on the rest.
    said = sorted(pair for pair in zip(_SAID, _said(result), strict=True) if pair[1] is not None)
    content = result.id, result.revision, result.verdict, said, history
    return zlib.crc32(msgspec.json.encode(content)) >> 1


def missing_from(result: Result, changes: Sequence[Change]) -> list[Change]:
    held, missing = Counter(map(_identity, result.history)), []
    for change in changes:
        held[_identity(change)] -= 1
        if held[_identity(change)] < 0:
            missing.append(change)
    return missing


def reconciled(held: Result, new: Result) -> Result:
    """Every correction of both. Revisions cannot tell, as a restored unit counts them again."""
    lost, gained = missing_from(new, held.history), missing_from(held, new.history)
    if not gained and (lost or new.revision < held.revision or checksum(new) == checksum(held)):
        return replace(held, revision=max(held.revision, new.revision))
    merged = replace(new, trace_sha256=new.trace_sha256 or held.trace_sha256)
    if not lost:
        return replace(merged, revision=max(new.revision, held.revision + 1))
    overruled = {name for change in gained for name in change.fields}
    regained = {name for change in lost for name in change.fields} - overruled
    merged = _with(merged, {name: attrgetter(name)(held) for name in regained})
    revision = max(held.revision, new.revision) + 1
    return replace(merged, history=(*held.history, *gained), revision=revision)


def _with(result: Result, values: dict[str, Any]) -> Result:
    details = {name[7:]: value for name, value in values.items() if name.startswith("ticket.")}
    own = {name: value for name, value in values.items() if "." not in name}
    return replace(result, ticket=replace(result.ticket, **details), **own)
