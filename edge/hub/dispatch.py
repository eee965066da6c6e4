"""Carry the page's commands to their units, until each is answered or expires."""

import time

from msgspec.structs import replace

from edge.link.messages import encode, topic
from edge.link.session import Session
from edge.records import Phase, Reply, Status
from edge.store import Store

_LOOK_S, _RESEND_S = 0.1, 5.0


class Dispatcher:
    def __init__(self, store: Store) -> None:
        self._commands, self._fleet = store.commands, store.fleet
        self._sent_at: dict[str, float] = {}
        self._looked_at = 0.0
        self._online: set[str] = set()
        self._clock_error_s: dict[str, float] = {}

    def reconnected(self) -> None:
        self._online.clear()

    def saw(self, unit: str, status: Status, now: float) -> None:
        if status.state is Phase.OFFLINE:
            self._online.discard(unit)
        elif unit in self._online:  # the first may be a retained one, of any age
            self._clock_error_s[unit] = status.time - now
        else:
            self._online.add(unit)

    def answered(self, name: str, reply: Reply) -> None:
        """The unit's word stands, even for a command that was withdrawn just too late."""
        held = None if reply.later else self._commands.get(reply.id)
        if held and self._fleet.address(held.unit)[0] == name:
            self._commands.settle(held, reply)

    def step(self, session: Session) -> None:
        now = time.monotonic()
        if now - self._looked_at < _LOOK_S:
            return
        self._looked_at = now
        self._sent_at = {id: at for id, at in self._sent_at.items() if now - at < _RESEND_S}
        for unit, order in self._commands.waiting():
            if order.expires < time.time():
                expired = Reply(id=order.id, ok=False, message="the unit did not answer in time")
                self._commands.give_up(expired, noticed=False)
            elif unit in self._online and order.id not in self._sent_at:
                self._sent_at[order.id] = now
                # A unit without network time judges expiry by its own, wrong, clock.
                expires = order.expires + self._clock_error_s.get(unit, 0.0)
                name, unit_id = self._fleet.address(unit)
                addressed = replace(order, expires=expires, unit_id=unit_id)
                session.publish(topic(name, "cmd"), encode(addressed))
