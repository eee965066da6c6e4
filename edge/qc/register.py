"""The register of lots: each one's stored decision, its size, its limits and its releases."""

import hashlib
from collections.abc import Sequence

import msgspec
from msgspec.structs import asdict, replace

from edge.errors import EnoseError
from edge.qc import certificates, lots
from edge.qc.limits import strictest
from edge.records import (
    Change,
    Excluded,
    Filter,
    Limits,
    Lot,
    Release,
    Result,
    clean_label,
    new_id,
    now,
)
from edge.store import Store
from edge.store.notices import notice_of


class Register:
    """A unit publishes each change. A hub decides from the runs of all its units."""

    def __init__(self, store: Store, *, publish: bool) -> None:
        self._store, self._publish = store, publish

    def refresh(self, most: int | None = None) -> None:
        if self._store.lots.stale(1):
            with self._store.db.write():
                for key in self._store.lots.stale(most):
                    self._update(key, self._store.lots.get(key))

    def matching(self, chosen: Filter, *, last: int | None = None, skip: int = 0) -> list[Lot]:
        self.refresh()
        return self._store.lots.matching(chosen, last=last, skip=skip)

    def get(self, name: str) -> Lot:
        key = clean_label(name, "lot").casefold()
        with self._store.db.write():
            lot = self._update(key, self._store.lots.get(key))
        if not lot:
            raise EnoseError(f"no sample of lot {name!r} is stored: see `enose lots`")
        return lot

    def runs(self, lot: Lot) -> list[Result]:
        """With those that were voided or moved away."""
        return self._store.records.of_lot(lot.lot.casefold())

    def set_size(self, name: str, size: int | None, change: Change) -> Lot:
        with self._store.db.write():
            lot = self._stored_or_new(name)
            what = f"has {size} samples" if size else "has no stated size"
            if lot.size:
                what += f", was {lot.size}"
            return self._say(replace(lot, own_size=size or None), replace(change, what=what))

    def set_limits(self, name: str, limits: Limits | None, change: Change) -> Lot:
        with self._store.db.write():
            lot = self._stored_or_new(name)
            what = f"must have an amount of {limits}" if limits else "has no stated limits"
            if lot.limits:
                what += f", was {lot.limits}"
            return self._say(replace(lot, own_limits=limits), replace(change, what=what))

    def release(self, name: str, change: Change, **parties: str) -> Lot:
        """`parties` are the lab, the customer and the supplier, for the certificate."""
        with self._store.db.write():
            lot = self.get(name)
            if lot.released:
                return lot
            if lot.outcome != "pass":
                raise EnoseError(f"lot {lot.lot} is not a pass, so it cannot be released: {lot}")
            number = f"{change.time[:10].replace('-', '')}-{new_id()[:6].upper()}"
            near = certificates.controls_around(
                self._store, self.runs(lot), by_unit=not self._publish
            )
            release = Release(
                number=number,
                time=change.time,
                who=change.who,
                why=change.why,
                basis=lot.basis,
                controls=tuple(run.id for run in near),
                **parties,
            )
            lot = replace(lot, releases=(*lot.releases, release))
            return self._say(lot, replace(change, what=f"released as {number}"))

    def _stored_or_new(self, name: str) -> Lot:
        name = clean_label(name, "lot")
        return self._store.lots.get(name.casefold()) or Lot("inconclusive", "", lot=name)

    def _say(self, lot: Lot, change: Change) -> Lot:
        self._update(lot.lot.casefold(), replace(lot, history=(*lot.history, change)))
        return self.get(lot.lot)

    def _update(self, key: str, said: Lot | None) -> Lot | None:
        """Decide it from its runs, keeping what people have `said` of it."""
        store = self._store
        runs, from_units = store.records.of_lot(key), store.notices.lots_from_units(key)
        if not (runs or said or from_units):
            if key in store.lots.stale():
                store.lots.save(key, None)
            return None
        stored, lot = store.lots.get(key), _decided(key, runs, said, from_units)
        if stored:
            lot = replace(lot, revision=stored.revision, time=stored.time, unit_id=stored.unit_id)
        if lot != stored:
            revision = stored.revision + 1 if stored else 0
            unit_id = store.db.identity if self._publish else None
            lot = replace(lot, revision=revision, time=now(), unit_id=unit_id)
            if self._publish:
                store.notices.put(notice_of(lot))
        store.lots.save(key, lot)
        certificates.issue(store, lot, runs)
        return lot


def _decided(key: str, runs: Sequence[Result], said: Lot | None, from_units: dict[str, Lot]) -> Lot:
    counted = [run for run in runs if not run.voided and (run.ticket.lot or "").casefold() == key]
    ids = {run.id for run in counted}
    names = [name for run in runs for name in (run.ticket.lot, *run.former_lots) if name]
    names += [lot.lot for lot in (said, *from_units.values()) if lot]
    own_size = said.own_size if said else None
    size = own_size or max((lot.size or 0 for lot in from_units.values()), default=0) or None
    own_limits = said.own_limits if said else None
    limits = own_limits or strictest(lot.own_limits for lot in from_units.values())
    decision, basis = lots.decide(counted, size, limits), _basis(runs, size, limits)

    own = [release for release in said.releases if not release.unit] if said else []
    theirs = [replace(r, unit=unit) for unit, lot in from_units.items() for r in lot.releases]
    releases = [
        release
        if release.basis == basis or release.superseded
        else replace(release, superseded=now())
        for release in sorted([*own, *theirs], key=lambda release: release.time)
    ]
    released = any(not release.superseded for release in releases)
    return Lot(
        **asdict(decision),
        lot=next(name for name in names if name.casefold() == key),
        size=size,
        own_size=own_size,
        own_limits=own_limits,
        results=tuple(run.id for run in counted),
        excluded=tuple(_excluded(run) for run in runs if run.id not in ids),
        basis=basis,
        released=released,
        superseded=bool(releases) and not released,
        releases=tuple(releases),
        history=said.history if said else (),
    )


def _basis(runs: Sequence[Result], size: int | None, limits: Limits | None) -> str:
    """All that a certificate says. To teach a run as its claim changes none of it."""
    facts = [
        (
            run.id,
            replace(run.ticket, id=None),
            run.voided,
            run.verdict,
            run.p_values,
            run.amount_interval,
            run.flags,
            (run.known_as or run.ticket.expected or "").casefold(),
        )
        for run in sorted(runs, key=lambda run: run.id)
    ]
    return hashlib.sha256(msgspec.json.encode([size, limits, facts])).hexdigest()[:16]


def _excluded(run: Result) -> Excluded:
    changes = [change for change in run.history if {"voided", "ticket.lot"} & set(change.fields)]
    return Excluded(run.id, run.ticket.sample or "", tuple(changes))
