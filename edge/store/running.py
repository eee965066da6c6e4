"""Measurements that have begun, and have no result yet."""

from typing import NamedTuple

import msgspec
from sqlalchemy import select

from edge.records import Result
from edge.store.database import Database
from edge.store.index import encode
from edge.store.schema import running


class Measurement(NamedTuple):
    draft: Result  # what stands as its record, unless it finished
    packed: bytes | None = None
    finished: bool = False


class Running:
    def __init__(self, db: Database) -> None:
        self._db = db

    def keep(self, measurement: Measurement) -> None:
        draft, packed, finished = measurement
        row = {"id": draft.id, "body": encode(draft), "trace": packed, "finished": finished}
        self._db.run(self._db.upsert(running, "id"), row)

    def left_over(self) -> list[Measurement]:
        return [
            Measurement(msgspec.json.decode(row.body, type=Result), row.trace, bool(row.finished))
            for row in self._db.rows(select(running))
        ]
