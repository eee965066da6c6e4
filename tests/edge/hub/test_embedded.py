import gc
import socket
import tracemalloc
from contextlib import closing

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client, MQTTv5

from edge.config import Mqtt
from edge.hub.embedded import embedded_broker
from edge.link.session import Broker
from tests.support import eventually


@pytest.fixture
def broker():
    with embedded_broker(0) as url:
        yield Broker(Mqtt(url))


def subscriber(broker, topic, qos, **options):
    """A client that reads only when its `loop` is called, and the broker's answer to it."""
    client, answers = Client(CallbackAPIVersion.VERSION2, "other", **options), []
    client.username_pw_set("someone")
    client.on_subscribe = lambda _client, _data, _mid, codes, _props: answers.extend(codes)
    client.connect(broker.host, broker.port)
    client.subscribe(topic, qos)
    eventually(lambda: client.loop(0.05) or answers)
    return client, answers[0]


@pytest.mark.parametrize(("qos", "clean"), [(0, True), (1, False)])
def test_a_stalled_subscriber_is_dropped_and_holds_no_memory(broker, qos, clean):
    stalled, _ = subscriber(broker, "#", qos, clean_session=clean)
    tracemalloc.start()
    try:
        with closing(broker.connect("unit", {"trace": 1})) as healthy:
            for _ in range(60):  # 60 MB
                healthy.publish("trace", bytes(1_000_000))
                eventually(lambda: healthy.poll(0.05))
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 15_000_000
    eventually(lambda: stalled.loop(0.05))


def test_a_shared_subscription_is_refused_and_not_ignored(broker):
    assert subscriber(broker, "$share/group/#", 1)[1].is_failure


def test_version_5_is_refused_in_so_many_words(broker):
    client, answers = Client(CallbackAPIVersion.VERSION2, "unit", protocol=MQTTv5), []
    client.will_set("status", "offline")
    client.on_connect = lambda _client, _data, _flags, answer, _props: answers.append(str(answer))
    client.connect(broker.host, broker.port)
    eventually(lambda: client.loop(0.05) or answers)
    assert answers == ["Unsupported protocol version"]


def test_a_stranger_at_the_port_stops_nothing(broker):
    for greeting in (b"", b"MQ", b"GET / HTTP/1.1\r\n\r\n", bytes(100_000)):
        with socket.create_connection((broker.host, broker.port)) as stranger:
            stranger.sendall(greeting)
    broker.connect("unit", {}).close()
