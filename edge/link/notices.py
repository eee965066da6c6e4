"""Send lots and journal entries: once for any subscriber, and then until a hub holds them."""

import math
import time

from edge.link.messages import Ack, topic
from edge.link.session import Session
from edge.store import Store
from edge.store.notices import Notice

_AT_ONCE, _AGAIN_S, _DENIED_S = 16, 3.0, 60.0


class NoticeDelivery:
    def __init__(self, unit: str, store: Store) -> None:
        self._unit, self._notices = unit, store.notices
        self._in_flight: dict[int, Notice] = {}
        self._awaited: set[tuple[str, int]] = set()
        self._sent_at = self._heard_at = self._denied_at = -math.inf
        self.verdicts: dict[str, bool] = {}  # whether the broker took the last of each kind

    def hear(self, ack: Ack) -> None:
        if ack.format > 1:
            self._heard_at = time.monotonic()
        self._notices.advance(ack.notices, "stored")
        self._awaited -= set(ack.notices)

    def lost(self) -> None:
        self._in_flight.clear()
        self._denied_at = -math.inf

    def step(self, session: Session) -> None:
        now, taken = time.monotonic(), []
        for mid in set(self._in_flight) - set(session.unconfirmed):
            notice = self._in_flight.pop(mid)
            self.verdicts[notice.kind] = mid not in session.refused
            if mid in session.refused:
                self._denied_at = now
            else:
                taken.append((notice.key, notice.checksum))
        self._notices.advance(taken, "sent")
        if self._in_flight or now - self._denied_at < _DENIED_S:
            return
        due = self._notices.waiting("new", _AT_ONCE)
        overdue = not self._awaited or now - self._sent_at > _AGAIN_S
        if not due and overdue and self._heard_at > self._sent_at:
            due = self._notices.waiting("sent", _AT_ONCE)
        if due:
            self._sent_at, self._awaited = now, {(notice.key, notice.checksum) for notice in due}
        for notice in due:
            mid = session.publish(topic(self._unit, notice.kind), notice.body.encode())
            self._in_flight[mid] = notice
