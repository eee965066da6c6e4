"""Commands and their replies. A stored reply is what makes a repeated command harmless."""

from typing import Any, NamedTuple

import msgspec
from sqlalchemy import or_, select, update

from edge.records import Command, Reply, now
from edge.store.database import Database
from edge.store.index import encode
from edge.store.schema import commands


class Held(NamedTuple):
    unit: str
    command: Command
    issued: str
    reply: Reply | None


class Commands:
    def __init__(self, db: Database) -> None:
        self._db = db

    def issue(self, unit: str, command: Command) -> None:
        """Leave a command for the service, or for the hub to send."""
        with self._db.write():
            if command.action == "label":  # a late retry of an older label must not undo this one
                for _, older in self.waiting(unit):
                    if older.action == "label" and older.result == command.result:
                        self.answer(unit, older, Reply(id=older.id, ok=False, message="replaced"))
            row = {"unit": unit, "id": command.id, "body": encode(command), "issued": now()}
            self._db.run(self._db.insert_new(commands), row)

    def waiting(self, unit: str | None = None) -> list[tuple[str, Command]]:
        return [(held.unit, held.command) for held in self._all(commands.c.reply.is_(None), unit)]

    def outstanding(self, unit: str | None = None) -> list[Held]:
        """Those that wait, and those whose refusal nobody has dismissed."""
        return self._all(or_(commands.c.reply.is_(None), commands.c.refused.is_(True)), unit)

    def get(self, id: str) -> Held | None:
        return next(iter(self._all(commands.c.id == id)), None)

    def answer(self, unit: str, command: Command, reply: Reply) -> None:
        row = {"unit": unit, "id": command.id, "body": encode(command), "reply": encode(reply)}
        self._db.run(self._db.upsert(commands, "id", "unit"), row)

    def settle(self, held: Held, reply: Reply) -> None:
        """On a hub, with the unit's own reply."""
        if reply != held.reply:
            ours = update(commands).where(commands.c.id == reply.id, commands.c.unit == held.unit)
            self._db.run(ours.values(reply=encode(reply), refused=not reply.ok))

    def give_up(self, reply: Reply, *, noticed: bool) -> bool:
        """False if its unit has answered meanwhile."""
        waiting = update(commands).where(commands.c.id == reply.id, commands.c.reply.is_(None))
        return bool(self._db.run(waiting.values(reply=encode(reply), refused=not noticed)))

    def dismiss(self, id: str) -> None:
        self._db.run(update(commands).where(commands.c.id == id).values(refused=False))

    def reply(self, id: str) -> Reply | None:
        return _reply(self._db.value(select(commands.c.reply).where(commands.c.id == id)))

    def _all(self, condition: Any, unit: str | None = None) -> list[Held]:
        query = select(commands).where(condition).order_by(commands.c.seq)
        rows = self._db.rows(query.where(commands.c.unit == unit) if unit else query)
        return [
            Held(r.unit, msgspec.json.decode(r.body, type=Command), r.issued or "", _reply(r.reply))
            for r in rows
        ]


def _reply(body: str | None) -> Reply | None:
    return msgspec.json.decode(body, type=Reply) if body else None
