"""What is known of each unit: who it is, and how it was when last heard."""

import time
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import delete, select, update

from edge.records import Phase, Status
from edge.store import schema
from edge.store.database import Database
from edge.store.index import encode
from edge.store.schema import identities, units

_decode = msgspec.json.Decoder(Status).decode
# Each table that names a unit, with the rest of its key.
_OWNED = {
    schema.records: ("id",),
    schema.documents: ("id",),
    schema.traces: ("id",),
    schema.former_lots: ("lot", "id"),
    schema.features: ("kind", "id"),
    schema.commands: ("id",),
    schema.notices: ("kind", "key"),
}


class Heard(NamedTuple):
    status: Status
    at: float  # Unix time, or 0 if only its last will ever came
    hidden: bool


class Fleet:
    def __init__(self, db: Database) -> None:
        self._db = db

    def report(self, statuses: Mapping[str, Status], *, retained: bool = False) -> None:
        """A `retained` status was kept by a broker, and may be of any age."""
        with self._db.write():
            rows = []
            for unit, status in statuses.items():
                heard = _updated(self.heard(unit).get(unit), status, retained=retained)
                row = {"status": encode(heard.status), "seen": heard.at, "hidden": heard.hidden}
                rows.append({"unit": unit, **row})
            self._db.run(self._db.upsert(units, "unit"), rows)

    def heard(self, unit: str | None = None) -> dict[str, Heard]:
        query = select(units).where(units.c.unit == unit) if unit else select(units)
        rows = self._db.rows(query.order_by(units.c.unit))
        return {row.unit: Heard(_decode(row.status), row.seen, bool(row.hidden)) for row in rows}

    def statuses(self, unit: str | None = None) -> dict[str, Status]:
        return {name: heard.status for name, heard in self.heard(unit).items()}

    def hide(self, unit: str, *, hidden: bool) -> None:
        self._db.run(update(units).where(units.c.unit == unit).values(hidden=hidden))

    def names(self) -> list[str]:
        """Of every unit that has reported, or has records here."""
        query = select(units.c.unit).union(select(schema.records.c.unit))
        return sorted(name for (name,) in self._db.rows(query))

    def known_as(self, senders: set[tuple[str, str | None]]) -> dict[tuple[str, str | None], str]:
        """The hub's name for each sender, who gives a name and, after 0.1.0, an identity."""
        query = select(identities).where(identities.c.unit_id.in_({id for _, id in senders}))
        known = {row.unit_id: row.unit for row in self._db.rows(query)}
        for name, unit_id in sorted(
            sender for sender in senders if sender[1] and sender[1] not in known
        ):
            known[unit_id] = self._register(name, str(unit_id), 0)
        return {(name, unit_id): known.get(unit_id, name) for name, unit_id in senders}

    def greet(self, name: str, status: Status) -> str | None:
        """Follow a change of name. None for a status that a broker kept from before one."""
        if not status.unit_id:
            left_behind = (
                status.state is Phase.OFFLINE
                and name not in self.statuses(name)
                and any(name in other.names for other in self.statuses().values())
            )
            return None if left_behind else name
        known = self._identity(identities.c.unit_id == status.unit_id)
        if known and len(status.names) < known.namings and status.state is Phase.OFFLINE:
            return None
        if known and (known.unit, known.name, known.namings) == (name, name, len(status.names)):
            return name
        unit = self._register(name, status.unit_id, len(status.names))
        if known:
            self._move(known.unit, unit)
        for former in set(status.names) - {unit}:  # what it sent while it ran release 0.1.0
            last = self.statuses(former).get(former)
            in_use = last and last.state is not Phase.OFFLINE
            if not (in_use or self._identity(identities.c.unit == former)):
                self._move(former, unit)
        return unit

    def address(self, unit: str) -> tuple[str, str | None]:
        """The name in its topics, and its identity."""
        known = self._identity(identities.c.unit == unit)
        return (known.name, known.unit_id) if known else (unit, None)

    def sharing_a_name(self) -> set[str]:
        """The names under which two units are online."""
        names = select(identities.c.name).where(identities.c.unit != identities.c.name)
        both = select(identities.c.name, units.c.status).join(
            units, units.c.unit == identities.c.unit
        )
        rows = self._db.rows(both.where(identities.c.name.in_(names)))
        online = Counter(name for name, body in rows if _decode(body).state is not Phase.OFFLINE)
        return {name for name, count in online.items() if count > 1}

    def _identity(self, condition: Any) -> Any:
        return next(iter(self._db.rows(select(identities).where(condition))), None)

    def _register(self, name: str, unit_id: str, namings: int) -> str:
        holder = self._identity(identities.c.unit == name)
        unit = f"{name[:57]}-{unit_id[:6]}" if holder and holder.unit_id != unit_id else name
        row = {"unit_id": unit_id, "unit": unit, "name": name, "namings": namings}
        self._db.run(self._db.upsert(identities, "unit_id"), row)
        return unit

    def _move(self, old: str, new: str) -> None:
        """Where both names hold a record, the one under the new name came later."""
        if old == new:
            return
        for table, key in _OWNED.items():
            twin = table.alias()
            doubled = select(twin).where(
                twin.c.unit == new, *(twin.c[c] == table.c[c] for c in key)
            )
            self._db.run(delete(table).where(table.c.unit == old, doubled.exists()))
            self._db.run(update(table).where(table.c.unit == old).values(unit=new))
        self._db.run(delete(units).where(units.c.unit == old))


def _updated(last: Heard | None, status: Status, *, retained: bool) -> Heard:
    """Only the unit's own word counts as hearing from it, and brings a hidden unit back."""
    now = time.time()
    if status.time and not retained:
        return Heard(status, now, hidden=False)
    if not last:
        return Heard(status, min(now, status.time), hidden=False)
    if not status.time:  # a last will says only that the unit has gone
        return last._replace(status=replace(last.status, state=status.state, detail=status.detail))
    if status.time == last.status.time:
        return last._replace(status=status)
    return Heard(status, max(last.at, min(now, status.time)), hidden=False)
