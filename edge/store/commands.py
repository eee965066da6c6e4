"""Commands and their replies. A stored reply is what makes a repeated command harmless."""

import msgspec
from sqlalchemy import select

from edge.records import Command, Reply
from edge.store.database import Database
from edge.store.index import encode
from edge.store.schema import commands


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
            row = {"unit": unit, "id": command.id, "body": encode(command)}
            self._db.run(self._db.insert_new(commands), row)

    def waiting(self, unit: str | None = None) -> list[tuple[str, Command]]:
        query = select(commands).where(commands.c.reply.is_(None)).order_by(commands.c.seq)
        rows = self._db.rows(query.where(commands.c.unit == unit) if unit else query)
        return [(row.unit, msgspec.json.decode(row.body, type=Command)) for row in rows]

    def answer(self, unit: str, command: Command, reply: Reply) -> None:
        row = {"unit": unit, "id": command.id, "body": encode(command), "reply": encode(reply)}
        self._db.run(self._db.upsert(commands, "id", "unit"), row)

    def reply(self, id: str) -> Reply | None:
        query = select(commands.c.reply).where(commands.c.id == id)
        body = self._db.value(query)
        return msgspec.json.decode(body, type=Reply) if body else None
