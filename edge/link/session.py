"""One connection to a broker, driven by the thread that owns it.

paho's own network thread can die while still reporting success, and its queue resends an
oversized message for ever. So each connection gets a new client, and the caller runs its loop.
"""

import logging
import select
import socket
import ssl
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.subscribeoptions import SubscribeOptions

from edge.config import Mqtt
from edge.errors import EnoseError

log = logging.getLogger(__name__)
_KEEPALIVE_S, _CONNECT_S, _STALL_S = 20, 5.0, 60.0
_VERSION_5_S = 1.0  # some older brokers misread its greeting, and wait for the rest
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.2, 15.0
_BATCH = 500
_V5, _V3 = MQTTProtocolVersion.MQTTv5, MQTTProtocolVersion.MQTTv311


class Message(NamedTuple):
    topic: str
    payload: bytes
    retain: bool


class LinkError(EnoseError):
    pass


class _NoVersion5(LinkError):
    pass


class Broker:
    """Where to connect, and as whom. It prints without its secrets."""

    def __init__(self, settings: Mqtt) -> None:
        try:
            url = urlsplit(settings.broker or "")
            self.host, self.port = (
                url.hostname or "",
                url.port or 1883 + 7000 * (url.scheme == "mqtts"),
            )
            if url.scheme not in ("mqtt", "mqtts") or not self.host or url.path.strip("/"):
                raise ValueError
        except ValueError:
            raise EnoseError(
                "a broker's address looks like mqtt://HOST:PORT or mqtts://HOST"
            ) from None
        self.username = settings.username or unquote(url.username or "") or None
        self.password = settings.password or unquote(url.password or "") or None
        self.tls = _tls(settings) if url.scheme == "mqtts" else None
        if not self.tls and (settings.ca_file or settings.cert_file):
            raise EnoseError("mqtt.ca_file and cert_file need a broker that starts with mqtts://")

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def connect(
        self, name: str, topics: Mapping[str, int], will: tuple[str, bytes] | None = None
    ) -> "Session":
        """Version 5 reports refusals, size limits and retained flags. Not every broker has it."""
        try:
            return Session(self, name, topics, will, _V5)
        except _NoVersion5:
            return Session(self, name, topics, will, _V3)

    def stay_connected(
        self,
        connect: Callable[[], "Session"],
        converse: Callable[["Session"], None],
        stopping: threading.Event,
    ) -> None:
        """Run `converse` on one connection after another, until it returns."""
        retry_s, complaint = _FIRST_RETRY_S, ""
        while True:
            began = time.monotonic()
            try:
                with closing(connect()) as session:
                    log.info("connected to the broker at %s", self)
                    complaint = ""
                    return converse(session)
            except Exception as error:
                if complaint != (complaint := str(error)):
                    log.warning(
                        "broker %s: %s", self, error, exc_info=not isinstance(error, EnoseError)
                    )
            lasted = time.monotonic() - began > _CONNECT_S * 2
            retry_s = _FIRST_RETRY_S if lasted else min(1.5 * retry_s, _LONGEST_RETRY_S)
            if stopping.wait(retry_s):
                return None


class Session:
    def __init__(
        self,
        broker: Broker,
        name: str,
        topics: Mapping[str, int],
        will: tuple[str, bytes] | None,
        version: MQTTProtocolVersion,
    ) -> None:
        self.unconfirmed: dict[int, int] = {}  # the size of each message that awaits its PUBACK
        self.refused: set[int] = set()
        self.max_packet: int | None = None
        self._inbox: list[Message] = []
        self._answer: Any = None
        self._progress_at = time.monotonic()
        self._client = client = Client(CallbackAPIVersion.VERSION2, name, protocol=version)
        client.on_connect, client.on_publish = self._on_connect, self._on_publish
        client.on_message = lambda _client, _data, m: self._inbox.append(
            Message(m.topic, bytes(m.payload), m.retain)
        )
        client.on_socket_open = lambda _client, _data, sock: _no_delay(sock)
        client.username_pw_set(broker.username, broker.password)
        if broker.tls:
            client.tls_set_context(broker.tls)
        if will:
            client.will_set(*will, qos=1, retain=True)
        self._handshake(broker, _VERSION_5_S if version == _V5 else _CONNECT_S)
        for topic, qos in topics.items():
            if version == _V5:
                client.subscribe(topic, options=SubscribeOptions(qos, retainAsPublished=True))
            else:
                client.subscribe(topic, qos)

    def publish(self, topic: str, payload: bytes, *, qos: int = 1, retain: bool = False) -> int:
        if not self.unconfirmed:
            self._progress_at = time.monotonic()
        mid = self._client.publish(topic, payload, qos, retain).mid
        if qos:
            self.unconfirmed[mid] = len(payload)
        return mid

    def poll(self, timeout_s: float, bell: socket.socket | None = None) -> list[Message]:
        """Whatever has arrived, waiting up to `timeout_s` for the first, or until `bell` rings."""
        self._wait(timeout_s, bell)
        for _ in range(_BATCH):
            before = len(self._inbox), len(self.unconfirmed)
            if not self._advance():
                raise LinkError("the connection was lost")
            if before == (len(self._inbox), len(self.unconfirmed)):
                break
        if self.unconfirmed and time.monotonic() - self._progress_at > _STALL_S:
            raise LinkError("it has stopped confirming messages")
        messages, self._inbox = self._inbox, []
        return messages

    def close(self) -> None:
        self._client.disconnect()
        if sock := self._client.socket():
            sock.close()

    def _wait(self, timeout_s: float, bell: socket.socket | None = None) -> None:
        sock: Any = self._client.socket()
        if sock and not (isinstance(sock, ssl.SSLSocket) and sock.pending()):
            writing = [sock] if self._client.want_write() else []
            select.select([sock, bell] if bell else [sock], writing, [], timeout_s)

    def _advance(self) -> bool:
        """False once the connection is lost. paho's `loop` would open sockets that outlive it."""
        client = self._client
        return not (client.loop_read() or client.loop_write() or client.loop_misc())

    def _handshake(self, broker: Broker, patience_s: float) -> None:
        try:
            self._client.connect(broker.host, broker.port, _KEEPALIVE_S)
        except OSError as error:
            raise LinkError(str(error)) from error
        deadline, hung_up = time.monotonic() + patience_s, False
        while self._answer is None and not hung_up and time.monotonic() < deadline:
            self._wait(0.1)
            hung_up = not self._advance()
        if self._answer is None or self._answer.is_failure:
            self.close()
            old = str(self._answer) in ("None", "Unsupported protocol version")
            raise (_NoVersion5 if old else LinkError)(
                f"no connection: {self._answer or 'no answer'}"
            )

    def _on_connect(self, _client: Any, _data: Any, _flags: Any, answer: Any, props: Any) -> None:
        self._answer, self.max_packet = answer, getattr(props, "MaximumPacketSize", None)

    def _on_publish(self, _client: Any, _data: Any, mid: int, answer: Any, _props: Any) -> None:
        if self.unconfirmed.pop(mid, None) is not None:
            self._progress_at = time.monotonic()
        if answer.is_failure:
            if not self.refused:
                log.warning("the broker refused a message (%s): check its access rules", answer)
            self.refused.add(mid)
        else:
            self.refused.discard(mid)  # message ids wrap around


def _no_delay(sock: Any) -> None:
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def _tls(settings: Mqtt) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file)
    except OSError as error:
        raise EnoseError(f"cannot load mqtt.ca_file, cert_file or key_file: {error}") from error
    return context
