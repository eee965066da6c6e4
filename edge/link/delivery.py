"""When to send what is in the outbox.

Everything goes once, hub or no hub. It goes again only if a hub has spoken since, or as a lone
probe at growing intervals, so that plain subscribers are never flooded.
"""

import hashlib
import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from msgspec.structs import replace

from edge.link import messages
from edge.link.messages import MAX_MESSAGE, Ack
from edge.link.session import Session
from edge.records import Result, reconciled
from edge.store import Store
from edge.store.outbox import Entry, Stored

log = logging.getLogger(__name__)
_WINDOW, _WINDOW_S = 32, 1.0  # unacknowledged records sent within that time
_CANDIDATES = 256
_FIRST_WAIT_S, _LONGEST_WAIT_S = 3.0, 60.0
_FIRST_PROBE_S, _LONGEST_PROBE_S = 15.0, 3600.0
_SMALLEST_MESSAGE, _GROW_AFTER = 1000, 200


@dataclass
class _Attempts:
    count: int = 0
    last_at: float = -math.inf
    mids: set[int] = field(default_factory=set)  # until the broker has confirmed them all

    def due(self, now: float) -> bool:
        wait_s = min(_FIRST_WAIT_S * 2.0 ** min(self.count - 1, 10), _LONGEST_WAIT_S)
        return not self.mids and now - self.last_at >= wait_s


class Delivery:
    def __init__(self, unit: str, store: Store, now: Callable[[], float] = time.monotonic) -> None:
        self._unit, self._store, self._now = unit, store, now
        self._attempts: dict[Entry, _Attempts] = {}
        self._stored: list[Stored] = []
        self._unit_id = store.db.identity
        self._heard_at = -math.inf
        self._probe_s, self._probed_at = _FIRST_PROBE_S, now()
        self._message_size, self._streak = MAX_MESSAGE, 0

    def hear(self, ack: Ack) -> None:
        self._heard_at = self._probed_at = self._now()
        self._probe_s = _FIRST_PROBE_S
        if self._store.outbox.meet(ack.hub):
            self._store.notices.send_again()
        if ack.corrected:
            self._regain(ack.corrected)
        self._stored += [Stored(item.id, item.revision, item.checksum) for item in ack.stored]
        self._streak += len(ack.stored)
        if self._streak >= _GROW_AFTER:
            self._message_size, self._streak = min(2 * self._message_size, MAX_MESSAGE), 0

    def lost(self, session: Session) -> None:
        """An old broker drops the connection, without a word, on a message that is too large."""
        self._shrink(max(session.unconfirmed.values(), default=0))
        for attempts in self._attempts.values():
            attempts.mids.clear()

    def step(self, session: Session) -> None:
        self._settle(session)
        now, outbox = self._now(), self._store.outbox
        busy = sum(bool(a.mids) or now - a.last_at < _WINDOW_S for a in self._attempts.values())
        due = [e for e in outbox.oldest(_CANDIDATES, sent=False) if self._of(e).due(now)]
        waiting = [e for e in outbox.oldest(_CANDIDATES, sent=True) if self._of(e).due(now)]
        again = [entry for entry in waiting if self._of(entry).last_at < self._heard_at]
        if not waiting:
            self._probed_at = now
        elif now - self._probed_at >= self._probe_s:
            self._probe_s, self._probed_at = min(2 * self._probe_s, _LONGEST_PROBE_S), now
            again = again or [min(waiting, key=lambda entry: self._of(entry).last_at)]
        for entry in (due + again)[: max(0, _WINDOW - busy)]:
            self._send(session, entry)

    def _regain(self, theirs: Result) -> None:
        """Take back what was corrected after the backup that this unit was restored from."""
        with self._store.db.write():
            if ours := self._store.records.get(theirs.id):
                kept = {
                    "unit": ours.unit,
                    "sequence": ours.sequence,
                    "trace_sha256": ours.trace_sha256,
                }
                if (merged := replace(reconciled(theirs, ours), **kept)) != ours:
                    self._store.records.replace([merged])
                    self._store.db.put("changed", f"{merged.id} {merged.revision}")

    def _settle(self, session: Session) -> None:
        sent = []
        for entry, attempts in self._attempts.items():
            if attempts.mids and attempts.mids.isdisjoint(session.unconfirmed):
                if attempts.mids.isdisjoint(session.refused):
                    sent.append(entry)
                attempts.mids.clear()
        if sent or self._stored:
            held = set(self._store.outbox.settle(sent, self._stored))
            self._attempts = {e: a for e, a in self._attempts.items() if e.id not in held}
        self._stored.clear()
        if len(self._attempts) > 4 * _CANDIDATES:  # with no hub, nothing else ever removes them
            kept = {*self._store.outbox.oldest(_CANDIDATES, sent=True)}
            self._attempts = {e: a for e, a in self._attempts.items() if a.mids or e in kept}

    def _send(self, session: Session, entry: Entry) -> None:
        result = self._store.records.get(entry.id)
        if result is None or result.revision != entry.revision:
            return
        packed = self._store.records.trace(result.id, result.unit)
        if packed and hashlib.sha256(packed).hexdigest() != result.trace_sha256:
            log.error("the trace of %s is damaged, so its result goes alone", result.id[:8])
            packed = None
        attempts = self._attempts[entry] = self._of(entry)
        size = min(self._message_size, session.max_packet or MAX_MESSAGE)
        if attempts.count >= 2 and attempts.last_at < self._heard_at:
            size = max(_SMALLEST_MESSAGE, size >> attempts.count - 1)  # some brokers drop silently
        attempts.count, attempts.last_at = attempts.count + 1, self._now()
        # A record from before a renaming goes under today's name. A pruned trace is not promised.
        result = replace(
            result,
            unit=self._unit,
            unit_id=self._unit_id,
            trace_sha256=result.trace_sha256 if packed else None,
        )
        attempts.mids = {
            session.publish(messages.topic(self._unit, "result"), messages.encode(result))
        }
        for part in messages.split(
            result.id, result.trace_sha256 or "", packed or b"", size, self._unit_id
        ):
            attempts.mids.add(session.publish(messages.topic(self._unit, "trace"), part))

    def _shrink(self, failed_size: int) -> None:
        if failed_size > 2 * _SMALLEST_MESSAGE:
            self._message_size, self._streak = min(self._message_size, failed_size // 2), 0

    def _of(self, entry: Entry) -> _Attempts:
        return self._attempts.get(entry) or _Attempts()
