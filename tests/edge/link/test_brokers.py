"""Brokers that are stricter, slower or poorer than Mosquitto."""

import json
from contextlib import closing

import pytest

from edge.config import Mqtt
from edge.hub.embedded import embedded_broker
from edge.lab.home import Home
from edge.link import home_assistant
from edge.link.session import Broker
from edge.link.uplink import Uplink
from tests.relay import Relay
from tests.servers import Watcher, collecting, holds_all
from tests.support import eventually, record


def connected(url, *topics):
    return closing(Broker(Mqtt(url)).connect("bench", dict.fromkeys(topics, 1)))


def retain_flags(session, payload):
    """Of each message with that payload, once there is one."""
    return eventually(lambda: {m.retain for m in session.poll(0.05) if m.payload == payload})


def port_of(url):
    return int(url.rpartition(":")[2])


def test_1000_records_pass_a_receive_maximum_of_10(store, mosquitto, tmp_path):
    store.records.add(record(seed=n) for n in range(1000))
    with (
        Relay(mosquitto.port, ReceiveMaximum=10) as relay,
        Home(tmp_path / "hub") as home,
        collecting(home, mosquitto.url) as hub,
        Uplink("bench", Mqtt(relay.url), store, print),
    ):
        eventually(lambda: not len(store.outbox) or relay.connections > 1, 120)
        assert (relay.connections, relay.most_in_flight) == (1, 10)
        assert holds_all(hub, store)


def test_a_slow_answer_does_not_cost_version_5(mosquitto):
    with Relay(mosquitto.port, delay_s=1.3) as relay, connected(relay.url) as session:
        assert (relay.connections, session.version) == (1, "5")


def test_a_refused_subscription_is_named(mosquitto, caplog):
    with (
        Relay(mosquitto.port, refuse=b"/cmd") as relay,
        connected(relay.url, "enose/bench/cmd", "enose/bench/ack") as session,
    ):
        assert "enose/bench/cmd (Not authorized)" in caplog.text
        assert session.refused_topics == ["enose/bench/cmd"]


@pytest.mark.parametrize("available", [0, 1])
def test_work_is_shared_only_where_the_broker_offers_that(mosquitto, available):
    with (
        Relay(mosquitto.port, SharedSubscriptionAvailable=available, refuse=b"$share") as relay,
        connected(relay.url, "$share/hubs/enose/+/result") as session,
    ):
        assert session.shares == bool(available)
        assert len(session.refused_topics) == available  # so it was asked for


def test_a_postgresql_hub_stores_what_the_embedded_broker_brings(store, postgres, tmp_path):
    store.records.add([record()])
    with embedded_broker(0) as url, Home(tmp_path / "hub") as home:
        home.override("hub", database=postgres())
        with collecting(home, url) as hub, Uplink("bench", Mqtt(url), store, print):
            eventually(lambda: not len(store.outbox))
            assert holds_all(hub, store)


def test_under_3_1_1_a_command_that_is_retained_meanwhile_is_flagged():
    with (
        embedded_broker(0) as url,
        connected(url, "enose/bench/cmd") as session,
        Watcher(port_of(url), "none") as sender,
    ):
        for payload, retain in [(b"a", False), (b"b", True), (b"c", False)]:
            sender.send("enose/bench/cmd", payload, retain)
            assert retain_flags(session, payload) == {retain}
        assert session.version == "3.1.1"


def test_home_assistant_is_told_which_sensors_are_numbers():
    sensors = [json.loads(payload) for _, payload in home_assistant.discovery("bench")]
    numbers = [sensor["name"] for sensor in sensors if sensor.get("state_class") == "measurement"]
    assert numbers == ["Backlog", "Confidence", "Amount"]
