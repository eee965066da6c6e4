import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import jsonschema
import numpy as np
import pytest

from edge.config import Config, Mqtt
from edge.files.recordings import ImportOptions, read_recording
from edge.link import messages
from edge.link.delivery import Delivery
from edge.link.session import Broker
from edge.link.uplink import Uplink
from edge.records import Result
from edge.traces import Trace
from tests.servers import Watcher
from tests.support import ENOSE, ROOT, eventually, record, serving

SCHEMA = ROOT / "docs/messages.schema.json"


@contextmanager
def linked(store, url, settings=None, speed=1e9, **mqtt):
    with (
        serving(store, settings, speed=speed) as (service, bench, news),
        Uplink("bench", Mqtt(url, **mqtt), store, service.submit) as uplink,
    ):
        service.listeners.append(uplink.announce)
        yield bench, news


def order(id, action="measure", valid_s=60, **more):
    return {"id": id, "action": action, "expires": time.time() + valid_s, **more}


def test_every_message_fits_the_published_schema(store, mosquitto):
    schema = json.loads(SCHEMA.read_text())
    assert schema == json.loads(json.dumps(messages.schema())), "rewrite it with `make schema`"
    with Watcher(mosquitto.port) as watcher, linked(store, mosquitto.url, speed=100):
        eventually(lambda: watcher.json("status"))
        watcher.send("enose/bench/cmd", order("one", "teach", label="tea/#+"))
        eventually(lambda: watcher.json("trace"))
    for kind in ("status", "cmd", "reply", "live", "result", "trace"):
        assert watcher.json(kind)
        for message in watcher.json(kind):
            jsonschema.validate(message, schema | {"$ref": f"#/$defs/{kind}"})
            assert kind == "cmd" or message["version"] == 1
    assert watcher.json("result")[0]["id"] == watcher.json("reply")[0]["result"]
    assert len(store.outbox) == 1  # a broker's word is not a hub's


def test_the_example_subscriber_decodes_a_trace_sent_in_parts(store, mosquitto, spawn):
    values = np.random.default_rng(0).normal(size=(3400, 16))  # noise does not compress
    (result,) = store.records.add([(record()[0], Trace(np.arange(3400) / 10, values).pack())])
    example = ROOT / "docs/examples/subscriber.py"
    subscriber = spawn(sys.executable, example, "127.0.0.1", mosquitto.port, stdout=subprocess.PIPE)
    with Watcher(mosquitto.port, "$SYS/broker/subscriptions/count") as counter:
        eventually(lambda: b"2" in counter.payloads("count"))
    with Watcher(mosquitto.port) as watcher, Uplink("bench", Mqtt(mosquitto.url), store, print):
        assert subscriber.stdout.readline() == f"{result.id} 339.9 (3400, 16) {values.max()}\n"
        eventually(lambda: len(watcher.payloads("trace")) > 5)
    assert max(map(len, watcher.payloads("trace"))) <= 64_000


def test_a_closed_session_leaves_no_descriptor_open(mosquitto):
    before = len([*Path("/proc/self/fd").iterdir()])
    sessions = [Broker(Mqtt(mosquitto.url)).connect(f"bench-{n}", {}) for n in range(5)]
    for session in sessions:
        session.close()
    assert len([*Path("/proc/self/fd").iterdir()]) <= before


def test_the_real_trace_travels_in_under_a_third_of_its_int16_size(data):
    trace = read_recording(data / "ginseng/trace_volts.csv", ImportOptions(Config().setup())).trace
    size = sum(map(len, messages.split("a" * 24, "0" * 64, trace.pack(), 64_000)))
    print(f"\nit travels in {size} bytes")
    assert size < 108_800 / 3


def test_retained_expired_repeated_and_malformed_commands_start_nothing(store, mosquitto):
    with Watcher(mosquitto.port) as watcher:
        watcher.send("enose/bench/cmd", order("old"), retain=True)
        with linked(store, mosquitto.url):
            eventually(lambda: watcher.json("status"))
            watcher.send("enose/bench/cmd", order("new"), retain=True)
            for payload in (
                b"\xff",
                b"[" * 99_999,
                order("late", valid_s=-1),
                order("odd", "dance"),
            ):
                watcher.send("enose/bench/cmd", payload)
            watcher.send("enose/bench/cmd", order("good"))
            eventually(lambda: watcher.json("result"))
            watcher.send("enose/bench/cmd", order("good"))
            eventually(lambda: len(watcher.json("reply")) == 4)
    replies = sorted((reply["id"], reply["ok"]) for reply in watcher.json("reply"))
    assert replies == [("good", True), ("good", True), ("late", False), ("odd", False)]
    assert len(list(store.records)) == 1


def test_without_a_hub_everything_goes_once_and_resending_dies_down(store, mosquitto):
    ids = [result.id for result in store.records.add(record(seed=n) for n in range(50))]
    now = 0.0
    with Watcher(mosquitto.port, "enose/+/result") as watcher:
        session, delivery = (
            Broker(Mqtt(mosquitto.url)).connect("x", {}),
            Delivery("bench", store, lambda: now),
        )
        for now in range(0, 86_400, 120):  # noqa: B007 - the delivery's clock
            delivery.step(session)
            while session.unconfirmed:
                session.poll(0.1)
        session.publish("enose/bench/result", b'{"id": "end"}')
        eventually(lambda: session.poll(0) or b"end" in watcher.payloads("result")[-1][:12])
        session.close()
    seen = [result["id"] for result in watcher.json("result")[:-1]]
    assert set(seen) == set(ids)
    assert 20 < len(seen) - 50 < 35  # about one probe an hour


def test_the_will_says_offline(home, mosquitto, spawn):
    unit = spawn(*ENOSE, "run", "--sim", "--unit", "u1", "--broker", mosquitto.url, "--port", 0)
    with Watcher(mosquitto.port) as watcher:
        eventually(lambda: any(status["disk_free_mb"] for status in watcher.json("status")))
        unit.kill()
        eventually(lambda: watcher.json("status")[-1]["state"] == "offline")
    with Watcher(mosquitto.port) as late:
        assert eventually(lambda: late.json("status"))[0]["state"] == "offline"


def test_home_assistant_is_told_at_the_start_and_when_it_restarts(store, mosquitto):
    with (
        Watcher(mosquitto.port) as watcher,
        linked(store, mosquitto.url, home_assistant=True) as (bench, _),
    ):
        eventually(lambda: len(watcher.json("config")) == 6)
        watcher.send("homeassistant/status", "online")
        bench.press()
        eventually(lambda: len(watcher.json("config")) == 12 and watcher.json("latest"))
    for sensor in watcher.json("config"):
        state = json.loads(
            next(m.payload for m in watcher.messages if m.topic == sensor["state_topic"])
        )
        assert sensor["value_template"].split()[1].removeprefix("value_json.") in state


@pytest.mark.parametrize("trouble", ["unreachable", "stalled"])
def test_a_bad_broker_does_not_touch_the_measurement(store, mosquitto, trouble):
    with Watcher(mosquitto.port) as watcher, linked(store, mosquitto.url, None) as (bench, news):
        eventually(lambda: watcher.json("status"))
        mosquitto.kill() if trouble == "unreachable" else mosquitto.process.send_signal(
            signal.SIGSTOP
        )
        bench.presses = 2
        bench.press()
        eventually(lambda: sum(isinstance(item, Result) for item in news) == 3)
        assert {result.verdict for result in store.records} == {"unclassified"}
        mosquitto.restart()
        eventually(lambda: not store.outbox.oldest(9, sent=False))
