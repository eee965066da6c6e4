"""One connection to a broker, driven by the thread that owns it.

paho's own network thread can die while still reporting success, and its queue resends an
oversized message for ever. So each connection gets a new client, and the caller runs its loop.
"""

import logging
import re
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
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.2, 15.0
_BATCH, _IN_FLIGHT = 500, 20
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
            self.host = url.hostname or ""
            self.port = url.port or (8883 if url.scheme == "mqtts" else 1883)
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
        except _NoVersion5:  # it refused, or misread the greeting and waited for more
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
                    log.info("connected to the broker at %s, by MQTT %s", self, session.version)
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
    """A `$share/GROUP/` subscription is made as a plain one unless the broker `shares`."""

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
        self.version = "5" if version == _V5 else "3.1.1"
        self.shares = False
        self.refused_topics: list[str] = []
        self._grants: dict[int | None, Any] = {}  # the answer to each SUBSCRIBE
        self._inbox: list[Message] = []
        self._answer: Any = None
        self._progress_at = time.monotonic()
        self._client = client = Client(CallbackAPIVersion.VERSION2, name, protocol=version)
        client.on_connect, client.on_publish = self._on_connect, self._on_publish
        client.on_message = lambda _client, _data, m: self._inbox.append(
            Message(m.topic, bytes(m.payload), m.retain)
        )
        client.on_subscribe = lambda _client, _data, mid, codes, _props: self._grants.update(
            {mid: codes[0]}
        )
        client.on_socket_open = lambda _client, _data, sock: _no_delay(sock)
        client.username_pw_set(broker.username, broker.password)
        if broker.tls:
            client.tls_set_context(broker.tls)
        if will:
            client.will_set(*will, qos=1, retain=True)
        try:
            self._handshake(broker)
            for topic, answer in self._subscribe(topics).items():
                if answer.is_failure:
                    self.refused_topics.append(topic)
                    log.error("the broker will not send %s (%s): check its rules", topic, answer)
        except LinkError:
            self.close()
            raise

    def publish(self, topic: str, payload: bytes, *, qos: int = 1, retain: bool = False) -> int:
        if not self.unconfirmed:
            self._progress_at = time.monotonic()
        mid = self._client.publish(topic, payload, qos, retain).mid
        if qos:
            self.unconfirmed[mid] = len(payload)
        return mid

    def poll(self, timeout_s: float, bell: socket.socket | None = None) -> list[Message]:
        """Whatever has arrived, waiting up to `timeout_s` for the first, or until `bell` rings."""
        self._wait(0 if self._inbox else timeout_s, bell)
        for _ in range(_BATCH):
            before = len(self._inbox), len(self.unconfirmed)
            if not self._advance():
                raise LinkError("the connection was lost")
            if before == (len(self._inbox), len(self.unconfirmed)):
                break
        if self.unconfirmed and time.monotonic() - self._progress_at > _STALL_S:
            raise LinkError("it has stopped confirming messages")
        messages, self._inbox = self._inbox, []
        if self.version == "5":
            return messages
        return [self._flagged(m) if m.topic.endswith("/cmd") else m for m in messages]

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

    def _until(self, done: Callable[[], bool]) -> bool:
        """False if the connection is lost first, or the broker takes too long."""
        deadline, alive = time.monotonic() + _CONNECT_S, True
        while alive and not done() and time.monotonic() < deadline:
            self._wait(0.1)
            alive = self._advance()
        return done()

    def _handshake(self, broker: Broker) -> None:
        try:
            self._client.connect(broker.host, broker.port, _KEEPALIVE_S)
        except OSError as error:
            raise LinkError(str(error)) from error
        if not self._until(lambda: self._answer is not None) or self._answer.is_failure:
            old = str(self._answer) in ("None", "Unsupported protocol version")
            raise (_NoVersion5 if old else LinkError)(
                f"no connection: {self._answer or 'no answer'}"
            )

    def _subscribe(self, topics: Mapping[str, int]) -> dict[str, Any]:
        """Wait for the broker's answer on each."""
        mids = {}
        for topic, qos in topics.items():
            asked = topic if self.shares else re.sub(r"^\$share/[^/]+/", "", topic)
            if self.version == "5":
                # A retained command is never obeyed. A status is flagged only if it is an old one.
                options = SubscribeOptions(qos, retainAsPublished=not topic.endswith("/status"))
                _, mids[asked] = self._client.subscribe(asked, options=options)
            else:
                _, mids[asked] = self._client.subscribe(asked, qos)
        if not self._until(lambda: all(mid in self._grants for mid in mids.values())):
            raise LinkError("it did not answer a subscription")
        return {topic: self._grants.pop(mid) for topic, mid in mids.items()}

    def _flagged(self, command: Message) -> Message:
        """MQTT 3.1.1 flags a retained message only for a new subscription, so make one."""
        if command.retain:
            return command
        for _ in range(2):  # what is retained may follow the first answer, but not the second
            self._subscribe({command.topic: 1})
        retained = [m for m in self._inbox if m.retain and m.topic == command.topic]
        self._inbox = [m for m in self._inbox if m not in retained]
        return command._replace(retain=any(m.payload == command.payload for m in retained))

    def _on_connect(self, client: Any, _data: Any, _flags: Any, answer: Any, props: Any) -> None:
        self._answer, self.max_packet = answer, getattr(props, "MaximumPacketSize", None)
        # Under 3.1.1 a broker that cannot share takes `$share/` for a topic, and says nothing.
        self.shares = self.version == "5" and getattr(props, "SharedSubscriptionAvailable", 1) == 1
        # paho ignores this limit, and its own setter refuses once the limit can be known.
        client._max_inflight_messages = min(_IN_FLIGHT, getattr(props, "ReceiveMaximum", 65535))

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
        if settings.ca_file:
            # Python 3.13 would refuse a lab's own authority that 3.11 takes, for lacking an
            # extension. Its signature, the dates and the broker's name are verified all the same.
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if settings.cert_file:
            context.load_cert_chain(settings.cert_file, settings.key_file)
    except OSError as error:
        raise EnoseError(f"cannot load mqtt.ca_file, cert_file or key_file: {error}") from error
    return context
