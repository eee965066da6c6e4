"""Connections and transactions, the same on SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Table, create_engine, event, inspect, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError

from edge.errors import EnoseError
from edge.records import new_id
from edge.store import schema


class StoreError(EnoseError):
    """The database failed. Whatever was being written is rolled back."""


class CorruptStoreError(StoreError):
    pass


class Database:
    def __init__(self, where: Path | str) -> None:
        url = _url(where)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.name = str(url.database if self.is_sqlite else url.set(query={}))  # hides a password
        try:
            self.engine = create_engine(url, pool_pre_ping=not self.is_sqlite, max_overflow=30)
        except ImportError as error:
            raise EnoseError('PostgreSQL needs an extra: pip install ".[postgres]"') from error
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
        self._dialect = import_module(f"sqlalchemy.dialects.{url.get_backend_name()}")
        try:
            self._prepare()
        except StoreError:
            self.engine.dispose()
            raise

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is on disk when the block ends."""
        with self._explained(), self.engine.begin() as connection:
            if self.is_sqlite:  # lock now, or a read followed by a write could fail
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Reads that all see the same moment."""
        begin = "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        with self._explained(), self.engine.connect() as connection:
            connection.exec_driver_sql(begin)
            yield connection

    def rows(self, query: Any) -> list[Any]:
        with self._explained(), self.engine.connect() as connection:
            return list(connection.execute(query))

    def value(self, query: Any) -> Any:
        """The first column of the first row, or None."""
        return next((row[0] for row in self.rows(query)), None)

    def insert_new(self, table: Table) -> Any:
        """An INSERT that leaves existing rows alone."""
        return self._dialect.insert(table).on_conflict_do_nothing()

    def upsert(self, table: Table, *keys: str, only_newer: bool = False) -> Any:
        insert = self._dialect.insert(table)
        changed = [c.name for c in table.c if not c.primary_key and c.name not in keys]
        return insert.on_conflict_do_update(
            index_elements=keys,
            set_={name: insert.excluded[name] for name in changed},
            where=insert.excluded.revision > table.c.revision if only_newer else None,
        )

    def get(self, key: str) -> str | None:
        value: str | None = self.value(select(schema.meta.c.value).where(schema.meta.c.key == key))
        return value

    def put(self, key: str, value: str) -> None:
        with self.write() as connection:
            connection.execute(self.upsert(schema.meta, "key"), {"key": key, "value": value})

    def _prepare(self) -> None:
        with self._explained():
            present = inspect(self.engine).get_table_names()
        if "meta" in present and int(self.get("oldest_reader") or 0) > schema.FORMAT:
            raise StoreError(f"{self.name} was written by a newer enose: upgrade to open it")
        if not set(schema.metadata.tables) <= set(present):
            with self.write() as connection:
                if not self.is_sqlite:  # collectors may start at the same moment
                    connection.exec_driver_sql("SELECT pg_advisory_xact_lock(1)")
                schema.metadata.create_all(connection)
                first = {"oldest_reader": str(schema.FORMAT), "identity": new_id()}
                rows = [{"key": key, "value": value} for key, value in first.items()]
                connection.execute(self.insert_new(schema.meta), rows)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF
            corrupt = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
            kind = CorruptStoreError if corrupt else StoreError
            raise kind(f"{self.name}: {str(error.orig).splitlines()[0]}") from error


def _url(where: Path | str) -> URL:
    if isinstance(where, Path):
        return URL.create("sqlite", database=str(where))
    try:
        url = make_url(where)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise EnoseError("a database URL looks like postgresql://USER:PASSWORD@HOST/NAME")
    return url.set(drivername="postgresql+psycopg")


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA busy_timeout = 30000")
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")  # NORMAL can lose commits at power loss
