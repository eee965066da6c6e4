"""Everything that lasts, in SQLite or PostgreSQL, for a unit or a hub."""

from pathlib import Path

from edge import updates
from edge.errors import NotYet
from edge.store import index, schema
from edge.store.accounts import Accounts
from edge.store.certificates import Certificates
from edge.store.commands import Commands
from edge.store.database import Database
from edge.store.fleet import Fleet
from edge.store.intake import Intake
from edge.store.libraries import Libraries
from edge.store.lots import Lots
from edge.store.members import Members
from edge.store.notices import Notices
from edge.store.outbox import Outbox
from edge.store.records import Records
from edge.store.running import Running
from edge.store.worklist import Worklist


class Store:
    def __init__(self, where: Path | str) -> None:
        """Open, create or migrate a SQLite file, or the database at a URL."""
        self.db = Database(where)
        self.records = Records(self.db)
        self.running = Running(self.db)
        self.libraries = Libraries(self.db)
        self.lots = Lots(self.db)
        self.certificates = Certificates(self.db)
        self.worklist = Worklist(self.db)
        self.outbox = Outbox(self.db)
        self.notices = Notices(self.db)
        self.commands = Commands(self.db)
        self.fleet = Fleet(self.db)
        self.accounts = Accounts(self.db)
        self.intake = Intake(self.db)
        try:
            index.catch_up(self.db)
            self.libraries.catch_up()
        except BaseException:
            self.close()
            raise

    def members(self, library: str, unit: str | None = None) -> Members:
        return Members(self.db, library, unit)

    def leave_format_1(self) -> None:
        """Before storing what release 0.1.0 would misread, such as a void. It then refuses us."""
        if self.db.format >= schema.FORMAT:
            return
        if updates.on_trial():
            raise NotYet("an update is on trial, and could still be rolled back: try again shortly")
        self.db.put("oldest_reader", str(schema.FORMAT))

    def close(self) -> None:
        self.db.engine.dispose()
