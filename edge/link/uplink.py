"""A unit's side of MQTT, on a thread of its own so that no broker can delay a measurement."""

import json
import logging
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from edge import __version__
from edge.config import Mqtt
from edge.link import home_assistant, state
from edge.link.audit import Auditor
from edge.link.delivery import Delivery
from edge.link.messages import Ack, MessageError, decode, encode, topic
from edge.link.notices import NoticeDelivery
from edge.link.session import Broker, Message, Session
from edge.records import Command, Live, Name, News, Phase, Provisional, Reply, Result, Status
from edge.store import Store

log = logging.getLogger(__name__)
_POLL_S, _LOOK_S, _FLUSH_S = 0.1, 0.5, 2.0
_HEARTBEAT_S = 30.0  # so that a hub knows who is there, even if the broker keeps nothing


class _Identified(Struct):
    id: Name


class Uplink:
    def __init__(
        self, unit: str, settings: Mqtt, store: Store, obey: Callable[[Command], None]
    ) -> None:
        self._unit, self._store, self._obey = unit, store, obey
        self._broker, self._home_assistant = Broker(settings), settings.home_assistant
        self._delivery = Delivery(unit, store)
        self._notices, self._auditor = NoticeDelivery(unit, store), Auditor(store)
        self._unit_id, self._state = store.db.identity, state.load(store)
        names = tuple(json.loads(store.db.get("names") or "[]"))
        self._status = Status(
            state=Phase.WARMING, software=__version__, unit_id=self._unit_id, names=names
        )
        self._will = replace(self._status, state=Phase.OFFLINE)
        self._news: deque[News] = deque(maxlen=200)
        self._bell, self._rope = socket.socketpair()  # news ends the wait for the broker
        self._bell.setblocking(False)
        self._rope.setblocking(False)
        self._connected = False
        self._stopping = threading.Event()
        arguments = self._connect, self._converse, self._stopping
        self._thread = threading.Thread(
            target=self._broker.stay_connected, args=arguments, name="uplink", daemon=True
        )

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join(_FLUSH_S + 1)
        self._bell.close()
        self._rope.close()

    def is_connected(self) -> bool:
        """Has the broker confirmed our status on this connection?"""
        return self._connected

    def announce(self, news: News) -> None:
        """Never blocks. Results travel by the outbox, so here they only wake the sender."""
        if isinstance(news, Status):
            self._status = news
        self._news.append(news)
        with suppress(OSError):  # it is ringing already, or we have stopped
            self._rope.send(b"!")

    def _connect(self) -> Session:
        topics = {topic(self._unit, "cmd"): 1, topic(self._unit, "ack"): 1}
        if self._home_assistant:
            topics[home_assistant.BIRTH] = 0
        will = topic(self._unit, "status"), encode(self._will)
        # The same id each time, so that a new connection ends the old one and its will comes first.
        name = f"enose-{self._unit}-{self._unit_id}"
        return self._broker.connect(name, topics, will)

    def _converse(self, session: Session) -> None:
        self._news.clear()  # it is stale by now
        self._discover(session)
        self._auditor.reconnected()
        self._report(session, self._status, audit=self._auditor.ask())
        looked_at = 0.0
        try:
            while not self._stopping.is_set():
                unconfirmed = len(session.unconfirmed)
                messages = session.poll(_POLL_S, self._bell)
                with suppress(BlockingIOError):
                    self._bell.recv(4096)
                stirred = messages or self._news or unconfirmed != len(session.unconfirmed)
                # Only by the status: older access rules may deny other topics.
                self._connected |= self._status_mid not in {*session.unconfirmed, *session.refused}
                for message in messages:
                    self._receive(session, message)
                self._relay(session)
                if stirred or time.monotonic() - looked_at > _LOOK_S:
                    self._delivery.step(session)
                    self._notices.step(session)
                if time.monotonic() - looked_at > _LOOK_S:
                    looked_at = time.monotonic()
                    self._look(session)
            self._flush(session)
        finally:
            self._connected = False
            self._delivery.lost(session)
            self._notices.lost()

    def _look(self, session: Session) -> None:
        verdicts = self._notices.verdicts
        denied = {kind for kind in (*self._state.denied, *verdicts) if not verdicts.get(kind)}
        self._learn(denied=frozenset(denied))
        audit, quiet_s = self._auditor.ask(), time.monotonic() - self._reported_at
        if audit or quiet_s > _HEARTBEAT_S or len(self._store.outbox) != self._reported_backlog:
            self._report(session, self._status, audit=audit)

    def _learn(self, **facts: Any) -> None:
        if (learned := replace(self._state, **facts)) != self._state:
            state.save(self._store, learned)
            self._state = learned
            for warning in state.warnings(self._store):
                log.warning("%s", warning)

    def _hear(self, ack: Ack) -> None:
        if ack.unit_id not in (None, self._unit_id):
            return
        self._learn(hub_format=ack.format, name_is_shared=ack.name_is_shared)
        self._delivery.hear(ack)
        self._notices.hear(ack)
        if ack.audit:
            self._auditor.hear(ack.audit)

    def _relay(self, session: Session) -> None:
        while self._news:
            match news := self._news.popleft():
                case Status():
                    self._report(session, news)
                case Live() if len(session.unconfirmed) < 20:
                    session.publish(topic(self._unit, "live"), encode(news), qos=0)
                case Provisional():
                    session.publish(topic(self._unit, "provisional"), encode(news), qos=0)
                case Reply():
                    session.publish(topic(self._unit, "reply"), encode(news))
                case Result() if self._home_assistant and news.revision == 0:
                    session.publish(*home_assistant.latest(self._unit, news), retain=True)

    def _receive(self, session: Session, message: Message) -> None:
        try:
            if message.topic == home_assistant.BIRTH:
                self._discover(session)
            elif message.retain or not message.payload:
                log.warning("ignored a retained or empty message on %s", message.topic)
            elif message.topic == topic(self._unit, "ack"):
                self._hear(decode(message.payload, Ack))
            else:
                self._command(message.payload)
        except MessageError as error:
            log.warning("ignored a message on %s: %s", message.topic, error)

    def _command(self, payload: bytes) -> None:
        id = decode(payload, _Identified).id
        try:
            if (order := decode(payload, Command)).unit_id in (None, self._unit_id):
                self._obey(order)
        except MessageError as error:
            self._news.append(Reply(id=id, ok=False, message=str(error)[:200]))

    def _report(self, session: Session, status: Status, *, audit: bool = False) -> None:
        status = replace(
            status, audit=audit, backlog=len(self._store.outbox), time=round(time.time(), 1)
        )
        self._status_mid = session.publish(topic(self._unit, "status"), encode(status), retain=True)
        self._reported_backlog, self._reported_at = status.backlog, time.monotonic()

    def _discover(self, session: Session) -> None:
        if self._home_assistant:
            for name, payload in home_assistant.discovery(self._unit):
                session.publish(name, payload, retain=True)

    def _flush(self, session: Session) -> None:
        deadline = time.monotonic() + _FLUSH_S
        self._relay(session)
        self._delivery.step(session)
        self._notices.step(session)
        self._report(session, replace(self._status, state=Phase.OFFLINE))
        while session.unconfirmed and time.monotonic() < deadline:
            session.poll(_POLL_S)
        self._delivery.step(session)
        self._notices.step(session)
