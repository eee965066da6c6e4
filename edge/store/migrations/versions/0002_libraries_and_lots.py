"""Libraries, lots, identities and exact filters, on top of format 1."""

from alembic import op
from sqlalchemy import Boolean, Column, Float, Integer, Text, UniqueConstraint, text

revision, down_revision = "0002", None


def upgrade() -> None:
    op.add_column("records", Column("library", Text, nullable=False, server_default="default"))
    for name in ("sequence", "place", "checksum", "indexed"):
        op.add_column("records", Column(name, Integer))
    for name in ("day", "verdict", "outcome", "trace_sha256", "source_sha256", "period"):
        op.add_column("records", Column(name, Text))
    for name in ("reaction_s", "span_s", "amount"):
        op.add_column("records", Column(name, Float))
    for name in ("in_doubt", "stopped"):
        op.add_column("records", Column(name, Boolean))
    op.create_index("records_in_order", "records", ["place", "sequence"])
    op.create_index("records_in_sequence", "records", ["unit", "sequence"])
    op.create_index("records_of_unit_in_order", "records", ["unit", "place", "sequence"])
    controls = text("kind IN ('blank', 'standard')")
    for name, columns, where in (
        ("records_controls", ["unit", "kind", "outcome", "checksum"], controls),
        ("records_taught", ["library", "unit", "checksum"], text("taught IS NOT NULL")),
        ("records_unindexed", ["seq"], text("(indexed IS NULL OR indexed <> revision)")),
    ):
        op.create_index(name, "records", columns, sqlite_where=where, postgresql_where=where)
    op.add_column("running", Column("finished", Boolean))
    op.add_column("rejects", Column("time", Text))
    op.add_column("units", Column("hidden", Boolean))
    op.add_column("commands", Column("issued", Text))
    op.add_column("commands", Column("refused", Boolean))
    op.create_index("ix_commands_refused", "commands", ["refused"])

    keys = [Column(name, Text, primary_key=True) for name in ("lot", "id", "unit")]
    op.create_table("former_lots", *keys)
    op.create_table(
        "lots",
        Column("lot", Text, primary_key=True),
        Column("stale", Boolean, nullable=False, index=True),
        Column("outcome", Text),
        Column("place", Integer, index=True),
        Column("body", Text),
    )
    op.create_table(
        "notices",
        Column("seq", Integer, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("kind", "key", "unit", "body")),
        Column("checksum", Integer, nullable=False),
        Column("state", Text, nullable=False, index=True),
        UniqueConstraint("kind", "key", "unit"),
    )
    op.create_table(
        "libraries",
        Column("key", Text, primary_key=True),
        Column("settings", Text, nullable=False),
        *(Column(name, Boolean, nullable=False) for name in ("current", "drifted")),
        *(Column(name, Text) for name in ("drift", "forgotten", "unfit")),
    )
    op.create_table(
        "certificates",
        Column("number", Text, primary_key=True),
        Column("html", Text, nullable=False),
    )
    op.create_table(
        "accounts",
        Column("key", Text, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("name", "role", "password_hash")),
    )
    op.create_table(
        "identities",
        Column("unit_id", Text, primary_key=True),
        Column("unit", Text, nullable=False, unique=True),
        Column("name", Text, nullable=False),
        Column("namings", Integer, nullable=False),
    )
