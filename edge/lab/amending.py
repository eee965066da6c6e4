"""Corrections to a run: its details, and whether it counts."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext

from msgspec.structs import replace

from edge.errors import EnoseError
from edge.library import Library
from edge.library.guarantee import Guarantee
from edge.qc.review import Review, in_its_lot
from edge.records import Change, Detail, Result, noted


def amend(
    library: Library, result: Result, details: Mapping[Detail, str | None], change: Change
) -> Result:
    if not details or not set(details) <= {"lot", "sample", "expected", "operator"}:
        raise EnoseError("a run's lot, sample, expected and operator can be amended: give one")
    said: dict[str, str | None] = {str(key): value for key, value in details.items()}
    if "expected" in said and result.ticket.kind != "sample":
        raise EnoseError(f"a {result.ticket.kind} run has no claim: see `enose label`")
    if claim := said.get("expected"):
        said["expected"] = library.claim(claim)
    old = result.ticket
    if (ticket := replace(old, **said)) == old:
        return result
    new = replace(result, ticket=ticket)
    if ticket.lot != old.lot and result.specimen == old.lot:  # it was only named after its lot
        new = replace(new, specimen=ticket.lot)
    if old.lot and old.lot.casefold() != (ticket.lot or "").casefold():
        new = replace(new, former_lots=tuple(dict.fromkeys([*result.former_lots, old.lot])))
    changed = [
        f"{key} {value or 'none'}, was {getattr(old, key) or 'none'}"
        for key, value in said.items()
        if value != getattr(old, key)
    ]
    return _store(library, result, new, change, "; ".join(changed))


def void(library: Library, result: Result, change: Change) -> Result:
    """It stays on record, and counts for nothing: not in a lot, a chart or the library."""
    if result.voided:
        return result
    Guarantee(library).learn(result.id, result, None)
    new = replace(result, voided=True, taught=None, outcome=None, outcome_reason="")
    return _store(library, result, new, change, "voided")


def unvoid(library: Library, result: Result, change: Change) -> Result:
    if not result.voided:
        return result
    return _store(library, result, replace(result, voided=False), change, "counts again")


def _store(library: Library, old: Result, new: Result, change: Change, what: str) -> Result:
    if not change.why:
        raise EnoseError("say why, for the record")
    store, new = library.store, in_its_lot(library.store, new)
    store.leave_format_1()
    if old.outcome and (new.outcome, new.ticket.lot) != (old.outcome, old.ticket.lot):
        what += f"; its outcome was {old.outcome}"
    review = Review(store, library.config.protocol.blank_limit)
    context: AbstractContextManager[None] = (
        review.correcting_controls() if old.is_control else nullcontext()
    )
    with context:
        store.records.revise([old.id], lambda _: noted(old, new, replace(change, what=what)))
    return store.records.find(old.id)
