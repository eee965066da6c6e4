"""Certificates as they were issued. Nothing changes or deletes one."""

from sqlalchemy import select

from edge.store.database import Database
from edge.store.schema import certificates


class Certificates:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, number: str) -> str | None:
        query = select(certificates.c.html).where(certificates.c.number == number)
        html: str | None = self._db.value(query)
        return html

    def keep(self, number: str, html: str) -> None:
        self._db.run(self._db.insert_new(certificates), {"number": number, "html": html})
