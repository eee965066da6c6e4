import hashlib
import sqlite3
import subprocess
import sys
import time

import pytest
from msgspec.structs import replace
from paho.mqtt import subscribe

from edge.config import Config, Mqtt
from edge.lab.rig import open_rig
from edge.link import messages
from edge.link.session import Broker
from edge.records import Result, Verdict, new_id
from tests.benchmarks.timing import report
from tests.support import ENOSE, ROOT, eventually, measure


def bare_subscriber(port, file):
    """The least that stores each payload durably."""
    db = sqlite3.connect(file, isolation_level=None)
    db.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE m (t, p)")

    def write(_client, _data, message):
        db.execute("INSERT INTO m VALUES (?, ?)", (message.topic, message.payload))

    subscribe.callback(write, "enose/#", qos=1, hostname="127.0.0.1", port=port)


@pytest.fixture(scope="module")
def measurement():
    """A full simulated one: 3400 × 16, with noise."""
    with open_rig(Config(), sim=True, seed=0) as wired:
        packed = measure(Config(), wired).pack()
    p_values = {f"ginseng-{n}": 0.01 for n in range(9)}
    details = {"setup": Config().setup(), "trace_sha256": hashlib.sha256(packed).hexdigest()}
    return Result(
        id="x", unit="x", verdict=Verdict.IDENTIFIED, p_values=p_values, **details
    ), packed


def test_intake(hub_home, mosquitto, measurement, spawn, tmp_path):
    (template, packed), count = measurement, 3000
    mosquitto.restart("max_queued_messages 100000\nset_tcp_nodelay true")
    traffic = []
    for n in range(count):
        result = replace(template, id=new_id(), unit=f"unit-{n % 1000}")
        traffic.append((messages.topic(result.unit, "result"), messages.encode(result)))
        parts = messages.split(result.id, result.trace_sha256, packed, messages.MAX_MESSAGE)
        traffic += [(messages.topic(result.unit, "trace"), part) for part in parts]

    def seconds_each(process, done):
        time.sleep(3)
        session, began = Broker(Mqtt(mosquitto.url)).connect("fleet", {}), time.perf_counter()
        for message in traffic:
            session.publish(*message)
            while len(session.unconfirmed) > 15:
                session.poll(0.1)
        eventually(lambda: session.poll(0.05) or done(), 300)
        process.kill()
        return (time.perf_counter() - began) / count

    hub = spawn(
        *ENOSE, "hub", "--broker", mosquitto.url, home=hub_home.path, stderr=subprocess.DEVNULL
    )
    store = hub_home.hub_store
    ours = seconds_each(hub, lambda: store.records.trace(result.id, result.unit))
    assert sum(1 for _ in store.records) == count
    call = f"import {__name__} as b; b.bare_subscriber({mosquitto.port}, r'{tmp_path}/bare.db')"
    bare, db = spawn(sys.executable, "-c", call, cwd=ROOT), sqlite3.connect(tmp_path / "bare.db")
    theirs = seconds_each(
        bare, lambda: db.execute("SELECT max(rowid) FROM m").fetchone()[0] == len(traffic)
    )
    what = (
        f"hub on {store.db.engine.name}, {len(packed) // 1000} KB traces, {1 / ours:.0f} a second"
    )
    report(what, ours, "bare subscriber", theirs)
