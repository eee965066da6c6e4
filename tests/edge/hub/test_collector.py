import json
from contextlib import closing

import psycopg
import pytest
from msgspec.structs import replace
from sqlalchemy import func, select

from edge.config import Mqtt
from edge.errors import EnoseError
from edge.hub.embedded import embedded_broker
from edge.lab.home import Home
from edge.link import messages
from edge.link.uplink import Uplink
from edge.records import command
from edge.store import Store, schema
from tests.servers import Watcher, collecting, holds_all
from tests.support import enose, eventually, record, serving


def delivered(store, url, unit="bench"):
    with Uplink(unit, Mqtt(url), store, print):
        eventually(lambda: not len(store.outbox))


def test_the_embedded_broker_needs_no_set_up(store, tmp_path):
    store.records.add(record(seed=n) for n in range(40))
    with embedded_broker(0) as url, Home(tmp_path / "hub") as home, collecting(home, url) as hub:
        delivered(store, url)
        assert holds_all(hub, store)


def test_a_hub_that_comes_late_gets_everything_once(store, mosquitto, hub_home, monkeypatch):
    first, *_ = store.records.add(record(seed=n) for n in range(40))
    with Uplink("bench", Mqtt(mosquitto.url), store, print):
        eventually(lambda: not store.outbox.oldest(1, sent=False))
        with collecting(hub_home, mosquitto.url) as hub:
            eventually(lambda: not len(store.outbox))
            store.records.revise([first.id], lambda result: replace(result, taught="tea"))
            eventually(lambda: not len(store.outbox))
            eventually(lambda: hub.fleet.statuses()["bench"].backlog == 0)
    assert holds_all(hub, store)
    monkeypatch.setenv("ENOSE_HOME", str(hub_home.path))
    assert len(enose("results", "--json")) == 40


@pytest.mark.parametrize("limit", ["max_packet_size 2000", "message_size_limit 2000"])
def test_a_small_packet_limit_blocks_nothing(store, mosquitto, tmp_path, limit):
    mosquitto.restart(limit)
    store.records.add(record(seed=n) for n in range(3))
    with Home(tmp_path / "hub") as home, collecting(home, mosquitto.url) as hub:
        delivered(store, mosquitto.url)
        assert holds_all(hub, store)


def test_collectors_share_the_parts_of_one_trace(store, mosquitto, postgres, tmp_path):
    mosquitto.restart("max_packet_size 1500")
    store.records.add(record(seed=n) for n in range(30))
    with Home(tmp_path / "a") as a, Home(tmp_path / "b") as b:
        for home in (a, b):
            home.override("hub", database=a.config.hub.database or postgres())
        with collecting(a, mosquitto.url) as hub, collecting(b, mosquitto.url):
            delivered(store, mosquitto.url)
            assert holds_all(hub, store)


def test_bad_messages_are_set_aside_and_stop_nothing(store, mosquitto, hub_home):
    (result,) = store.records.add([record()])
    good = json.loads(messages.encode(result))
    packed = store.records.trace(result.id, "bench")
    (part,) = messages.split(result.id, result.trace_sha256, packed, 64_000)
    bad = [
        ("bench/result", b"\xff\x00", "not UTF-8 text"),
        ("bench/result", b'{"x":' + b"[" * 200_000, "not JSON"),
        ("bench/result", b" " * 300_000, "over the limit"),
        ("bench/result", good | {"version": 2}, "version"),
        ("bench/result", good | {"id": "../x"}, "id"),
        ("bench/result", good | {"revision": 2**70}, "revision"),
        ("bench/result", good | {"taught": "a\0"}, "taught"),
        ("other/result", good, "claims to come from bench"),
        ("<b>/status", {"state": "ready"}, "name"),
        ("bench/trace", part + b"more", "do not fit"),
        ("bench/trace", part[:-1] + b"?", "checksum"),
    ]
    with collecting(hub_home, mosquitto.url) as hub, Watcher(mosquitto.port, "none") as sender:
        for count, (topic, payload, reason) in enumerate(bad, 1):
            sender.send(f"enose/{topic}", payload)
            eventually(lambda count=count: len(hub.intake.rejects(99)) == count)
            assert reason in hub.intake.rejects(1)[0].reason
        sender.send("enose/bench/result", good | {"id": "newer", "source": "\0", "extra": [1]})
        delivered(store, mosquitto.url)
    assert holds_all(hub, store)
    assert '"extra"' in hub.db.value(
        select(schema.documents.c.body).where(schema.documents.c.id == "newer")
    )


def test_a_restored_hub_gets_back_what_the_units_still_hold(
    store, mosquitto, hub_home, tmp_path, monkeypatch
):
    monkeypatch.setenv("ENOSE_HOME", str(hub_home.path))
    with collecting(hub_home, mosquitto.url) as old:
        pruned, _ = store.records.add([record(seed=1), record(seed=2)])
        delivered(store, mosquitto.url)
        enose("backup", tmp_path / "backup.db")
        store.records.add([record(seed=3)])
        delivered(store, mosquitto.url)
    assert store.outbox.prune(1) == 1
    with old.db.write() as connection:
        for table in (schema.records, schema.documents, schema.traces):
            connection.execute(table.delete())
    enose("restore", tmp_path / "backup.db")
    assert len(list(old.records)) == 2
    with (
        collecting(hub_home, mosquitto.url) as hub,
        Uplink("bench", Mqtt(mosquitto.url), store, print),
    ):
        eventually(lambda: len(list(hub.records)) == 3 and not len(store.outbox))
    assert hub.db.value(select(func.count()).select_from(schema.traces)) == 3
    assert hub.records.get(pruned.id) == pruned


def test_a_label_waits_for_an_offline_unit(store, mosquitto, hub_home):
    (result,) = store.records.add([record()])
    with collecting(hub_home, mosquitto.url) as hub:
        delivered(store, mosquitto.url)
        stale = command("measure", valid_s=0.1)
        labels = [
            command("label", result=result.id, label=name, valid_s=999) for name in ("typo", "tea")
        ]
        for order in (stale, *labels):
            hub.commands.issue("bench", order)
        assert not eventually(lambda: hub.commands.reply(stale.id)).ok
        with (
            serving(store) as (service, *_),
            Uplink("bench", Mqtt(mosquitto.url), store, service.submit) as link,
        ):
            service.listeners.append(link.announce)
            eventually(lambda: hub.records.get(result.id).taught and not hub.commands.waiting())
    assert [(r.taught, r.revision) for r in store.records] == [("tea", 1)]


def test_a_database_error_hides_the_password(postgres):
    with (
        pytest.raises(Exception, match="does not exist") as caught,
        closing(Store(postgres() + "x")),
    ):
        pass
    assert "hush" not in str(caught.value)


def test_a_database_that_is_ascii_or_somebody_else_s(postgres):
    url = postgres()
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE DATABASE ascii ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0")
        connection.execute("CREATE USER guest")
    with closing(Store(f"{url.rpartition('/')[0]}/ascii")) as store:
        store.db.put("name", "人参")
        assert store.db.get("name") == "人参"
    with pytest.raises(EnoseError, match="owner of its database"):
        Store(url.replace("enose:", "guest:"))
