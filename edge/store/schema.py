"""The tables. Changes must be additive, so that a rolled-back release still runs on them."""

from sqlalchemy import (
    Boolean,
    Column,
    Float,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    UniqueConstraint,
    text,
)

FORMAT = 2  # a store stays at 1, which release 0.1.0 can open, until a newer feature is used
REVISION = "0002"  # the last migration
metadata = MetaData()


def _key(*names: str) -> list[Column[str]]:
    return [Column(name, Text, primary_key=True) for name in names]


alembic_version = Table(
    "alembic_version", metadata, Column("version_num", String(32), primary_key=True)
)
meta = Table("meta", metadata, *_key("key"), Column("value", Text, nullable=False))

# The few records that bear on a library, among a year's worth that do not.
CURATED = text("(taught IS NOT NULL OR revision > 0)")
TAUGHT = text("taught IS NOT NULL")
CONTROL = text("kind IN ('blank', 'standard')")
# Rows that an earlier release wrote, without the columns that it does not know.
UNINDEXED = text("(indexed IS NULL OR indexed <> revision)")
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
    Column("library", Text, nullable=False, server_default="default"),
    Column("sequence", Integer),
    Column("place", Integer),  # with `sequence`, an order that keeps each unit's own
    Column("day", Text),
    Column("verdict", Text),
    Column("outcome", Text),
    Column("in_doubt", Boolean),
    Column("trace_sha256", Text),
    Column("source_sha256", Text),
    Column("period", Text),
    Column("reaction_s", Float),
    Column("span_s", Float),
    Column("stopped", Boolean),  # early, as its answer was sure
    Column("amount", Float),  # as taught
    Column("checksum", Integer),
    Column("indexed", Integer),  # the revision that those were taken from
    UniqueConstraint("id", "unit"),
    Index("records_in_order", "place", "sequence"),
    Index("records_in_sequence", "unit", "sequence"),
    Index(
        "records_taught",
        "library",
        "unit",
        "checksum",
        sqlite_where=TAUGHT,
    ),
    Index("records_unindexed", "seq", sqlite_where=UNINDEXED),
    Index("records_of_unit_in_order", "unit", "place", "sequence"),
    Index("records_controls", "unit", "kind", "outcome", "checksum", sqlite_where=CONTROL),
    Index("records_by_unit", "unit", "seq"),
    Index(
        "records_curated",
        "unit",
        "taught",
        "revision",
        sqlite_where=CURATED,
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
former_lots = Table("former_lots", metadata, *_key("lot", "id", "unit"))
lots = Table(
    "lots",
    metadata,
    *_key("lot"),
    Column("stale", Boolean, nullable=False, index=True),
    Column("outcome", Text),
    Column("place", Integer, index=True),
    Column("body", Text),
)
# Lots and journal entries, as a unit sends them and a hub receives them.
notices = Table(
    "notices",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("unit", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("checksum", Integer, nullable=False),
    Column("state", Text, nullable=False, index=True),  # new, sent or stored
    UniqueConstraint("kind", "key", "unit"),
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
    Column("issued", Text),
    Column("refused", Boolean, index=True),  # and nobody has dismissed that yet
    UniqueConstraint("id", "unit"),
)
units = Table(
    "units",
    metadata,
    *_key("unit"),
    Column("status", Text, nullable=False),
    Column("seen", Float, nullable=False),
    Column("hidden", Boolean),
)
certificates = Table(
    "certificates",
    metadata,
    *_key("number"),
    Column("html", Text, nullable=False),  # as it was issued
)
accounts = Table(
    "accounts",
    metadata,
    *_key("key"),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("password_hash", Text, nullable=False),
)

# Used by a unit.
running = Table(
    "running",
    metadata,
    *_key("id"),
    Column("body", Text, nullable=False),
    Column("trace", LargeBinary),
    Column("finished", Boolean),  # it ran to its end, and waits only to be judged
)
libraries = Table(
    "libraries",
    metadata,
    *_key("key"),
    Column("settings", Text, nullable=False),
    Column("current", Boolean, nullable=False, default=False),
    Column("drift", Text),
    Column("drifted", Boolean, nullable=False, default=False),
    Column("forgotten", Text),
    Column("unfit", Text),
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
identities = Table(
    "identities",
    metadata,
    *_key("unit_id"),
    Column("unit", Text, nullable=False, unique=True),  # what the other tables call it
    Column("name", Text, nullable=False),  # what it calls itself
    Column("namings", Integer, nullable=False),
)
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
    Column("time", Text),
)
