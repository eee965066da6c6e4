"""Store first, acknowledge second. What is lost before the commit, the unit sends again."""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field

from edge.hub.dispatch import Dispatcher
from edge.link.live import LiveRuns
from edge.link.messages import (
    Ack,
    MessageError,
    Stored,
    decode,
    decode_part,
    encode,
    parse_topic,
    topic,
)
from edge.link.session import Broker, Message, Session
from edge.records import Live, Phase, Provisional, Reply, Result, Status, new_id
from edge.store import Store
from edge.store.fleet import Part

_POLL_S = 0.05


@dataclass
class _Batch:
    """Messages that arrived together share one commit."""

    results: list[tuple[Result, str]] = field(default_factory=list)
    parts: list[Part] = field(default_factory=list)
    statuses: dict[str, Status] = field(default_factory=dict)
    refused: list[tuple[str, str, bytes]] = field(default_factory=list)


class Collector:
    def __init__(self, broker: Broker, store: Store, live_runs: LiveRuns) -> None:
        self.stopping = threading.Event()
        self.listening = threading.Event()
        self._broker, self._store, self._board = broker, store, live_runs
        self._dispatcher = Dispatcher(store)

    def run(self) -> None:
        self._broker.stay_connected(self._connect, self._converse, self.stopping)

    def _connect(self) -> Session:
        # Only collectors with one database may split the work. Each needs every status and stream.
        share = "" if self._store.db.is_sqlite else f"$share/{self._store.db.get('identity')}/"
        topics = {share + topic("+", kind): 1 for kind in ("result", "trace", "reply")}
        topics |= {topic("+", "live"): 0, topic("+", "provisional"): 0, topic("+", "status"): 1}
        return self._broker.connect(f"enose-hub-{new_id()}", topics)

    def _converse(self, session: Session) -> None:
        self.listening.set()
        self._dispatcher.reconnected()
        while not self.stopping.is_set():
            batch = _Batch()
            for message in session.poll(_POLL_S):
                try:
                    self._sort(message, batch)
                except MessageError as error:
                    batch.refused.append((message.topic, str(error), message.payload))
            self._acknowledge(session, self._commit(batch))
            self._dispatcher.step(session)

    def _sort(self, message: Message, batch: _Batch) -> None:
        (unit, kind), payload = parse_topic(message.topic), message.payload
        if kind == "result":
            result = decode(payload, Result)
            if result.unit != unit:
                raise MessageError(f"it claims to come from {result.unit}")
            batch.results.append((result, payload.decode()))  # whole, with any newer fields
        elif kind == "trace":
            batch.parts.append(decode_part(unit, payload))
        elif kind == "live":
            live = decode(payload, Live)
            if len(live.time_s) != len(live.volts):
                raise MessageError("it has more times than readings, or fewer")
            self._board.post(unit, live)
        elif kind == "provisional":
            self._board.post(unit, decode(payload, Provisional))
        elif kind == "reply":
            self._dispatcher.answered(unit, decode(payload, Reply))
        elif payload:
            batch.statuses[unit] = status = decode(payload, Status)
            self._board.post(unit, status)
            self._dispatcher.saw(unit, status, time.time())

    def _commit(self, batch: _Batch) -> dict[str, set[Stored]]:
        """Returns what each unit may now be told."""
        fleet = self._store.fleet
        stored: dict[str, set[Stored]] = defaultdict(set)
        if batch.statuses:
            fleet.report(batch.statuses)
            stored |= {u: set() for u, s in batch.statuses.items() if s.state is not Phase.OFFLINE}
        if batch.results or batch.parts:
            for part in fleet.take(batch.results, batch.parts):
                batch.refused.append(
                    (topic(part.unit, "trace"), "it fails its checksum", part.data)
                )
            touched = {(r.unit, r.id) for r, _ in batch.results} | {p[:2] for p in batch.parts}
            for unit, id, revision in fleet.complete({id for _, id in touched}):
                if (unit, id) in touched:
                    stored[unit].add(Stored(id, revision))
            for result, _ in batch.results:
                if result.trace_sha256 is None:
                    stored[result.unit].add(Stored(result.id, result.revision))
        if batch.refused:
            fleet.set_aside(batch.refused)
        return stored

    def _acknowledge(self, session: Session, stored: dict[str, set[Stored]]) -> None:
        hub = str(self._store.db.get("identity")) if stored else ""
        for unit, items in stored.items():
            session.publish(topic(unit, "ack"), encode(Ack(hub=hub, stored=tuple(items))), qos=0)
