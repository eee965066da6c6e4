"""Everything that lasts, in SQLite or PostgreSQL, for a unit or a hub."""

from pathlib import Path

from edge.store.commands import Commands
from edge.store.database import Database
from edge.store.fleet import Fleet
from edge.store.members import Members
from edge.store.outbox import Outbox
from edge.store.records import Records
from edge.store.worklist import Worklist


class Store:
    def __init__(self, where: Path | str) -> None:
        """Open or create a SQLite file, or the database at a URL."""
        self.db = Database(where)
        self.records = Records(self.db)
        self.library = Members(self.db)
        self.worklist = Worklist(self.db)
        self.outbox = Outbox(self.db)
        self.commands = Commands(self.db)
        self.fleet = Fleet(self.db)

    def close(self) -> None:
        self.db.engine.dispose()
