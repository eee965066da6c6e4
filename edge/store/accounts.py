"""The people who may sign in to the page."""

from typing import NamedTuple

from sqlalchemy import delete, select

from edge.store.database import Database
from edge.store.schema import accounts

_COLUMNS = accounts.c.name, accounts.c.role, accounts.c.password_hash


class Account(NamedTuple):
    name: str
    role: str
    password_hash: str


class Accounts:
    def __init__(self, db: Database) -> None:
        self._db = db

    def all(self) -> list[Account]:
        return [Account(*row) for row in self._db.rows(select(*_COLUMNS).order_by(accounts.c.key))]

    def save(self, account: Account) -> None:
        row = {"key": account.name.casefold(), **account._asdict()}
        self._db.run(self._db.upsert(accounts, "key"), row)

    def delete(self, name: str) -> None:
        self._db.run(delete(accounts).where(accounts.c.key == name.casefold()))
