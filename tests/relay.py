"""Stands before a real broker, and behaves as stricter or slower ones do."""

import select
import socket
import socketserver
import threading
import time
from contextlib import suppress

from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties, VariableByteIntegers

_QUOTA_EXCEEDED = bytes([0xE0, 1, 0x93])  # DISCONNECT: Receive Maximum exceeded
_NOT_AUTHORIZED = 0x87


class Relay(socketserver.ThreadingTCPServer):
    """For MQTT 5 clients. `announce` goes into CONNACK, and its ReceiveMaximum is enforced."""

    daemon_threads = True

    def __init__(self, broker_port, *, delay_s=0.0, refuse=None, **announce):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.broker_port, self.delay_s, self.refuse = broker_port, delay_s, refuse
        self.announce = announce
        self.url = f"mqtt://127.0.0.1:{self.server_address[1]}"
        self.connections = self.most_in_flight = 0
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        self.server.connections += 1
        self._in_flight, self._refused = 0, set()
        with socket.create_connection(("127.0.0.1", self.server.broker_port)) as broker:
            for end in (self.request, broker):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with suppress(OSError, EOFError):
                while True:
                    # The client first, so that a burst is counted before any of it is answered.
                    if self.request in select.select([self.request, broker], [], [])[0]:
                        broker.sendall(_packed(*self._upwards(*_packet(self.request))))
                    else:
                        self.request.sendall(_packed(*self._downwards(*_packet(broker))))

    def _upwards(self, head, body):
        relay = self.server
        if head >> 4 == PacketTypes.SUBSCRIBE and relay.refuse and relay.refuse in body:
            self._refused.add(body[:2])
        if head >> 4 == PacketTypes.PUBLISH and head & 0b110:
            self._in_flight += 1
            relay.most_in_flight = max(relay.most_in_flight, self._in_flight)
            if self._in_flight > relay.announce.get("ReceiveMaximum", 65535):
                self.request.sendall(_QUOTA_EXCEEDED)
                raise EOFError
        return head, body

    def _downwards(self, head, body):
        if head >> 4 == PacketTypes.CONNACK:
            time.sleep(self.server.delay_s)
            if len(body) > 2:
                properties = Properties(PacketTypes.CONNACK)
                for name, value in self.server.announce.items():
                    setattr(properties, name, value)
                body = body[:2] + properties.pack()
        elif head >> 4 == PacketTypes.PUBACK:
            self._in_flight -= 1
        elif head >> 4 == PacketTypes.SUBACK and body[:2] in self._refused:
            body = body[:-1] + bytes([_NOT_AUTHORIZED])
        return head, body


def _packet(sock):
    def take(count):
        data = sock.recv(count, socket.MSG_WAITALL) if count else b""
        if len(data) < count:
            raise EOFError
        return data

    head, size = take(2)
    size = bytes([size])
    while size[-1] & 0x80:
        size += take(1)
    return head, take(VariableByteIntegers.decode(size)[0])


def _packed(head, body):
    return bytes([head]) + VariableByteIntegers.encode(len(body)) + body
