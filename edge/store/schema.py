"""The tables. Changes must be additive, so that a rolled-back release still runs on them."""

from sqlalchemy import (
    Boolean,
    Column,
    Float,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)

FORMAT = 1
metadata = MetaData()


def _key(*names: str) -> list[Column[str]]:
    return [Column(name, Text, primary_key=True) for name in names]


meta = Table("meta", metadata, *_key("key"), Column("value", Text, nullable=False))

# The few records that bear on a library, among a year's worth that do not.
CURATED = text("(taught IS NOT NULL OR revision > 0)")
# Narrow, so that a search reads little. The whole result is in `documents`.
records = Table(
    "records",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("unit", Text, nullable=False),
    Column("id", Text, nullable=False),
    Column("revision", Integer, nullable=False),
    Column("protocol", Text),
    Column("taught", Text),
    Column("specimen", Text),
    Column("kind", Text, index=True),
    Column("lot", Text, index=True),
    Column("words", Text, nullable=False),
    UniqueConstraint("id", "unit"),
    Index("records_by_unit", "unit", "seq"),
    Index(
        "records_curated",
        "unit",
        "taught",
        "revision",
        sqlite_where=CURATED,
        postgresql_where=CURATED,
    ),
)
documents = Table(
    "documents",
    metadata,
    *_key("id", "unit"),
    Column("revision", Integer, nullable=False),
    Column("body", Text, nullable=False),
)
traces = Table(
    "traces",
    metadata,
    *_key("id", "unit"),
    Column("sha256", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
)
# A cache: traces are the truth.
features = Table(
    "features", metadata, *_key("kind", "id", "unit"), Column("vector", LargeBinary, nullable=False)
)
commands = Table(
    "commands",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("unit", Text, nullable=False),
    Column("id", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("reply", Text, index=True),
    UniqueConstraint("id", "unit"),
)
units = Table(
    "units",
    metadata,
    *_key("unit"),
    Column("status", Text, nullable=False),
    Column("seen", Float, nullable=False),
)

# Used by a unit.
running = Table(
    "running",
    metadata,
    *_key("id"),
    Column("body", Text, nullable=False),
    Column("trace", LargeBinary),
)
worklist = Table(
    "worklist",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("body", Text, nullable=False),
)
outbox = Table(
    "outbox",
    metadata,
    Column("seq", Integer, primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False, unique=True),
    Column("revision", Integer, nullable=False),
    Column("sent", Boolean, nullable=False, default=False, index=True),
)

# Used by a hub.
parts = Table(
    "parts",
    metadata,
    *_key("id", "unit", "sha256"),
    Column("start", Integer, primary_key=True, autoincrement=False),
    Column("length", Integer, primary_key=True, autoincrement=False),
    Column("data", LargeBinary, nullable=False),
    Column("seen", Float, nullable=False),
)
rejects = Table(
    "rejects",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("topic", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("payload", LargeBinary, nullable=False),
)
