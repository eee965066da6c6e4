"""Find what a hub lacks, for whatever reason, and queue it again."""

import math
import time

from edge.link.messages import Audit
from edge.store import Store
from edge.store.outbox import Block

_EVERY_S = 3600.0


class Auditor:
    def __init__(self, store: Store) -> None:
        self._store, self._due_at = store, -math.inf
        self._offered: set[object] = set()

    def reconnected(self) -> None:
        self._due_at = -math.inf

    def ask(self) -> bool:
        """Whether to ask for an audit now. While records are on their way, it would mislead."""
        if time.monotonic() < self._due_at or len(self._store.outbox):
            return False
        self._due_at = time.monotonic() + _EVERY_S
        return True

    def hear(self, audit: Audit) -> None:
        store, theirs = self._store, {block[0]: Block(*block) for block in audit.blocks}
        ours = store.outbox.blocks()
        last = max((block.last_sequence for block in theirs.values()), default=0)
        if last > max((block.last_sequence for block in ours), default=0):
            store.db.put("last sequence at a hub", str(last))  # we were restored from a backup
        if len(store.outbox):
            self._due_at = -math.inf
            return
        for block in ours:
            held = theirs.get(block.number)
            if held and held.checksum == block.checksum and held.traces >= block.traces:
                continue
            # A hub that holds more than we do differs for ever, so it is offered them only once.
            if not (held and held.traces > block.traces and (block, held) in self._offered):
                store.outbox.send_again(block.number)
                self._offered.add((block, held))
        if audit.notices != store.notices.total():
            store.notices.send_again()
