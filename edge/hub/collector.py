"""Store first, acknowledge second. What is lost before the commit, the unit sends again."""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field

from msgspec.structs import replace

from edge.hub.dispatch import Dispatcher
from edge.link.live import LiveRuns
from edge.link.messages import (
    Ack,
    Audit,
    MessageError,
    Stored,
    decode,
    decode_part,
    encode,
    parse_topic,
    topic,
)
from edge.link.session import Broker, Message, Session
from edge.qc.register import Register
from edge.records import JournalEntry, Live, Lot, Phase, Provisional, Reply, Result, Status, new_id
from edge.store import Store, schema
from edge.store.intake import Part

_POLL_S = 0.05
_STORED_KINDS = ("result", "trace", "lot", "change", "reply")
_LOTS_AT_A_TIME = 20
Sender = tuple[str, str | None]  # its name and, after release 0.1.0, its identity


@dataclass
class _Batch:
    """Messages that arrived together share one commit."""

    results: list[tuple[Sender, Result, str]] = field(default_factory=list)
    parts: list[tuple[Sender, Part]] = field(default_factory=list)
    notices: list[tuple[Sender, Lot | JournalEntry, str]] = field(default_factory=list)
    statuses: list[tuple[str, Status, bool]] = field(default_factory=list)  # and if retained
    refused: list[tuple[str, str, bytes]] = field(default_factory=list)


@dataclass
class _Answer:
    """What one unit may be told, once the batch is committed."""

    stored: list[Stored] = field(default_factory=list)
    notices: list[tuple[str, int]] = field(default_factory=list)
    corrected: list[Result] = field(default_factory=list)
    audit: Audit | None = None


class Collector:
    def __init__(self, broker: Broker, store: Store, live_runs: LiveRuns) -> None:
        self.stopping = threading.Event()
        self.listening = threading.Event()
        self._broker, self._store, self._live_runs = broker, store, live_runs
        self._dispatcher, self._register = Dispatcher(store), Register(store, publish=False)
        self._audited: set[str] = set()
        self._sharing_a_name: set[str] = set()

    def run(self) -> None:
        self._broker.stay_connected(self._connect, self._converse, self.stopping)

    def _connect(self) -> Session:
        # Only collectors with one database may split the work. Each needs every status and stream.
        share = "" if self._store.db.is_sqlite else f"$share/{self._store.db.identity}/"
        topics = {share + topic("+", kind): 1 for kind in _STORED_KINDS}
        topics |= {topic("+", "live"): 0, topic("+", "provisional"): 0, topic("+", "status"): 1}
        return self._broker.connect(f"enose-hub-{new_id()}", topics)

    def _converse(self, session: Session) -> None:
        self._live_runs.broker.connect(session.refused_topics)
        try:
            self._collect(session)
        finally:
            self._live_runs.broker.lose()

    def _collect(self, session: Session) -> None:
        self.listening.set()
        self._dispatcher.reconnected()
        self._audited.clear()
        while not self.stopping.is_set():
            batch = _Batch()
            for message in session.poll(_POLL_S):
                try:
                    self._sort(message, batch)
                except MessageError as error:
                    batch.refused.append((message.topic, str(error), message.payload))
            if batch == _Batch():
                self._register.refresh(_LOTS_AT_A_TIME)
            else:
                with self._store.db.write():
                    answers = self._commit(batch)
                self._acknowledge(session, answers)
            self._dispatcher.step(session)

    def _sort(self, message: Message, batch: _Batch) -> None:
        (name, kind), payload = parse_topic(message.topic), message.payload
        if kind == "result":
            result = decode(payload, Result)
            if result.unit != name:
                raise MessageError(f"it claims to come from {result.unit}")
            batch.results.append(((name, result.unit_id), result, payload.decode()))
        elif kind == "trace":
            part, unit_id = decode_part(name, payload)
            batch.parts.append(((name, unit_id), part))
        elif kind in ("lot", "change"):
            notice = decode(payload, Lot) if kind == "lot" else decode(payload, JournalEntry)
            batch.notices.append(((name, notice.unit_id), notice, payload.decode()))
        elif kind == "live":
            live = decode(payload, Live)
            if len(live.time_s) != len(live.volts):
                raise MessageError("it has more times than readings, or fewer")
            self._live_runs.post(name, live)
        elif kind == "provisional":
            self._live_runs.post(name, decode(payload, Provisional))
        elif kind == "reply":
            self._dispatcher.answered(name, decode(payload, Reply))
        elif payload:
            batch.statuses.append((name, status := decode(payload, Status), message.retain))
            self._live_runs.post(name, status)

    def _commit(self, batch: _Batch) -> dict[Sender, _Answer]:
        store, answers = self._store, defaultdict[Sender, _Answer](_Answer)
        for name, status, retained in batch.statuses:
            self._take_status(name, status, answers, retained=retained)
        if batch.statuses:
            self._sharing_a_name = store.fleet.sharing_a_name()
        senders = {
            item[0] for items in (batch.results, batch.parts, batch.notices) for item in items
        }
        units = store.fleet.known_as(senders)
        if batch.results or batch.parts:
            self._take_records(batch, units, answers)
        for sender, notice, body in batch.notices:
            answers[sender].notices.append(store.intake.take_notice(units[sender], notice, body))
        if batch.refused:
            store.intake.set_aside(batch.refused)
        return answers

    def _take_status(
        self, name: str, status: Status, answers: dict[Sender, _Answer], *, retained: bool
    ) -> None:
        store = self._store
        if not (unit := store.fleet.greet(name, status)):
            return
        store.fleet.report({unit: status}, retained=retained)
        self._dispatcher.saw(unit, status, time.time())
        if status.state is Phase.OFFLINE:
            return
        answer = answers[name, status.unit_id]
        if status.unit_id and (status.audit or unit not in self._audited):
            answer.audit = Audit(tuple(store.outbox.blocks(unit)), store.notices.total(unit))
            self._audited.add(unit)

    def _take_records(
        self, batch: _Batch, units: dict[Sender, str], answers: dict[Sender, _Answer]
    ) -> None:
        intake = self._store.intake
        results = [(replace(r, unit=units[sender]), body) for sender, r, body in batch.results]
        parts = [part._replace(unit=units[sender]) for sender, part in batch.parts]
        from_whom = {(units[sender], r.id): sender for sender, r, _ in batch.results}
        from_whom |= {(units[sender], part.id): sender for sender, part in batch.parts}
        for fuller in intake.take_results(results) if results else ():
            answers[from_whom[fuller.unit, fuller.id]].corrected.append(fuller)
        for part in intake.take_parts(parts) if parts else ():
            reason = "it fails its checksum, or is not the trace that its result names"
            batch.refused.append((topic(part.unit, "trace"), reason, part.data))
        traceless = {result.id for result, _ in results if not result.trace_sha256}
        for unit, stored in intake.complete({id for _, id in from_whom}, traceless):
            if sender := from_whom.get((unit, stored.id)):
                answers[sender].stored.append(Stored(*stored))

    def _acknowledge(self, session: Session, answers: dict[Sender, _Answer]) -> None:
        hub = self._store.db.identity if answers else ""
        for (name, unit_id), answer in answers.items():
            shared = name in self._sharing_a_name
            ack = Ack(hub=hub, format=schema.FORMAT, unit_id=unit_id, name_is_shared=shared)
            acks = [replace(ack, corrected=result) for result in answer.corrected if unit_id]
            acks.append(
                replace(
                    ack,
                    stored=tuple(answer.stored),
                    notices=tuple(answer.notices),
                    audit=answer.audit,
                )
            )
            for each in acks:
                session.publish(topic(name, "ack"), encode(each), qos=0)
