"""Connections and transactions, the same on SQLite and PostgreSQL."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import URL, Connection, Table, create_engine, event, inspect, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError

from edge.errors import EnoseError
from edge.records import new_id
from edge.store import schema

_NOT_PERMITTED = "42501"


class StoreError(EnoseError):
    """The database failed. Whatever was being written is rolled back."""


class CorruptStoreError(StoreError):
    pass


# A damaged page can also read as sound, and hold JSON that is not.
DAMAGE = (CorruptStoreError, msgspec.DecodeError)


class Database:
    def __init__(self, where: Path | str, *, as_found: bool = False) -> None:
        """With `as_found`, nothing is created or migrated."""
        url, self._local = _url(where), threading.local()
        self.is_damaged = False  # as any thread has found
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.name = str(url.database if self.is_sqlite else url.set(query={}))  # hides a password
        try:
            # Without this, a database in SQL_ASCII would give bytes for text.
            options = {} if self.is_sqlite else {"client_encoding": "utf8"}
            self.engine = create_engine(
                url, pool_pre_ping=not self.is_sqlite, max_overflow=30, connect_args=options
            )
        except ImportError as error:
            raise EnoseError('PostgreSQL needs an extra: pip install ".[postgres]"') from error
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
        else:
            for index in schema.records.indexes:  # only now, as this loads the whole dialect
                by_dialect = index.dialect_options
                by_dialect["postgresql"]["where"] = by_dialect["sqlite"]["where"]
        self._dialect = import_module(f"sqlalchemy.dialects.{url.get_backend_name()}")
        try:
            self._check() if as_found else self._prepare()
        except StoreError:
            self.engine.dispose()
            raise

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that is on disk when the outermost block ends. Writers take turns."""
        if connection := self._writing:
            yield connection
            return
        lock = "BEGIN IMMEDIATE" if self.is_sqlite else "SELECT pg_advisory_xact_lock(1)"
        with self._explained(), self.engine.begin() as connection:
            connection.exec_driver_sql(lock)
            self._local.connection = connection
            try:
                yield connection
            finally:
                self._local.connection = None

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Reads that all see the same moment."""
        begin = "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        with self._explained(), self.engine.connect() as connection:
            connection.exec_driver_sql(begin)
            yield connection

    def run(self, statement: Any, rows: Any = None) -> int:
        """Returns how many rows it changed. An empty list of rows does nothing."""
        if rows == []:
            return 0
        with self.write() as connection:
            return connection.execute(statement, rows).rowcount

    def rows(self, query: Any) -> list[Any]:
        with self._explained():
            if connection := self._writing:
                return list(connection.execute(query))
            with self.engine.connect() as connection:
                return list(connection.execute(query))

    def value(self, query: Any) -> Any:
        """The first column of the first row, or None."""
        return next((row[0] for row in self.rows(query)), None)

    def insert_new(self, table: Table) -> Any:
        """An INSERT that leaves existing rows alone."""
        return self._dialect.insert(table).on_conflict_do_nothing()

    def upsert(self, table: Table, *keys: str) -> Any:
        insert = self._dialect.insert(table)
        changed = [c.name for c in table.c if not c.primary_key and c.name not in keys]
        return insert.on_conflict_do_update(
            index_elements=keys, set_={name: insert.excluded[name] for name in changed}
        )

    def upsert_only(self, table: Table, *keys: str, **values: Any) -> Any:
        """An INSERT that, for an existing row, sets only these."""
        return self._dialect.insert(table).on_conflict_do_update(index_elements=keys, set_=values)

    def get(self, key: str) -> str | None:
        value: str | None = self.value(select(schema.meta.c.value).where(schema.meta.c.key == key))
        return value

    def put(self, key: str, value: str) -> None:
        self.run(self.upsert(schema.meta, "key"), {"key": key, "value": value})

    @property
    def identity(self) -> str:
        return str(self.get("identity"))

    @property
    def format(self) -> int:
        """The oldest that can read this store rightly."""
        return int(self.get("oldest_reader") or 1)

    @property
    def _writing(self) -> Connection | None:
        return getattr(self._local, "connection", None)

    def _check(self) -> list[str]:
        """Returns the tables."""
        with self._explained():
            present = inspect(self._writing or self.engine).get_table_names()
        if present and not {"meta", "records", "documents"} <= set(present) and self.is_sqlite:
            raise StoreError(f"{self.name} is a database of some other program")
        if "meta" in present and self.format > schema.FORMAT:
            raise StoreError(f"{self.name} was written by a newer enose: upgrade to open it")
        return present

    def _prepare(self) -> None:
        if self._is_current(self._check()):
            return
        with self.write() as connection:
            present = self._check()  # again, as another process may have been quicker
            if "meta" not in present:
                schema.metadata.create_all(connection)
                self.run(schema.alembic_version.insert(), {"version_num": schema.REVISION})
                self.put("oldest_reader", "1")
                self.put("identity", new_id())
            elif not self._is_current(present):
                from edge.store import migrations  # slow to import

                migrations.upgrade(connection)

    def _is_current(self, present: list[str]) -> bool:
        """A later release's migrations only add, so its store will do as well."""
        if "alembic_version" not in present:
            return False
        return bool((self.value(select(schema.alembic_version)) or "") >= schema.REVISION)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF
            corrupt = code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
            message = f"{self.name}: {str(error.orig).splitlines()[0]}"
            if getattr(error.orig, "sqlstate", None) == _NOT_PERMITTED:
                message += ": make the hub's user the owner of its database"
            if corrupt:
                self.is_damaged = True
                raise CorruptStoreError(f"{message}: run `enose doctor --repair`") from error
            raise StoreError(message) from error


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
