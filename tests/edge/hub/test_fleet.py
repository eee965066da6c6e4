"""A hub keeps each unit's identity, order and corrections."""

import hashlib
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import delete

from edge.config import Mqtt
from edge.lab.lab import Lab
from edge.link import messages
from edge.link.uplink import Uplink
from edge.records import RunDetails
from edge.store import Store, schema
from edge.store.backup import back_up
from edge.store.intake import Part
from edge.unit.instrument import Entered
from edge.unit.status import status_of
from tests import bench
from tests.servers import Watcher, collecting, holds_all
from tests.support import eventually, lab_of, record


@pytest.fixture
def hub(hub_home, mosquitto):
    with collecting(hub_home, mosquitto.url):
        yield Lab(hub_home, hub=True)


@pytest.fixture
def online(mosquitto):
    @contextmanager
    def connect(lab):
        with Uplink(lab.home.unit, Mqtt(mosquitto.url), lab.store, lab.perform) as uplink:
            uplink.announce(status_of(lab, Entered("ready"), simulated=True))
            eventually(uplink.is_connected)
            yield

    return connect


def settled(lab):
    notices = lab.store.notices
    return not (len(lab.store.outbox) or notices.waiting("new", 1) or notices.waiting("sent", 1))


def test_a_renamed_unit_keeps_its_records_and_counts_no_run_twice(lab, hub, online):
    bench.stock(lab)
    sample = bench.run(lab, "tea", lot="A", expected="tea")
    with online(lab):
        eventually(lambda: settled(lab))
    renamed = lab_of(lab.store, name="lab-2")
    renamed.amend(sample.id, "forgot it", operator="QC")
    with online(renamed):
        eventually(lambda: settled(renamed))
    assert hub.store.fleet.names() == ["lab-2"]
    assert (len(hub.results(unit="lab-2")), len(hub.library().members)) == (25, 24)
    assert hub.lot("A").results == (sample.id,)


def test_two_units_with_one_name_are_told_apart_and_told(lab, hub, online, tmp_path):
    with closing(Store(tmp_path / "enose.db")) as store:
        twin = lab_of(store)
        for unit, seed in ((lab, 1), (twin, 2)):
            unit.store.records.add([record(seed=seed, id="same")])
        with online(lab):
            eventually(lambda: settled(lab))
            with online(twin):
                eventually(lambda: settled(twin) and twin.warnings())
                hub.label("same", "tea", unit=f"bench-{store.db.identity[:6]}")
                eventually(lambda: twin.result("same").taught)
        assert "another unit has this one's name" in twin.warnings()[0]
    assert (len(hub.results()), lab.result("same").taught) == (2, None)


def test_a_backlog_that_arrives_in_any_order_is_kept_in_its_own(lab, hub):
    bench.set_limits(lab)
    for _ in range(5):
        bench.run(lab, "weak tea", kind="standard", sample="ethanol")
    runs = lab.results()
    for places in ([10], [2, 4], [6], [9, 1], [3], [8, 5, 7]):
        hub.store.intake.take_results(
            [(runs[n - 1], messages.encode(runs[n - 1]).decode()) for n in places]
        )
    assert hub.results() == hub.standards()["ethanol"] == runs
    assert hub.results(last=3) == runs[-3:]


def test_the_hub_judges_with_the_unit_s_method_and_sensors(lab, hub, online):
    bench.stock(lab, each=5)
    lab.configure({"name": "paper", "significance": 0.2})
    lab.go_without([1, 2, 3])
    with online(lab):
        eventually(lambda: settled(lab) and hub.libraries()[0].without)
    ours, theirs = (each.validate(each.library()).summary() for each in (lab, hub))
    assert ours == theirs
    assert (ours["method"], ours["accuracy"] < 1) == ("paper", True)


def test_no_correction_is_dropped_when_a_unit_is_restored(lab, hub, online, tmp_path):
    lab.store.records.add([record(id=id, seed=n, taught="tea") for n, id in enumerate("abc")])
    (tmp_path / "restored").mkdir()
    back_up(lab.store, tmp_path / "restored/enose.db")
    lab.label("a", "coffee")
    lab.void("b", "spoilt")
    lab.amend("c", "forgot it", operator="QC")
    lab.store.records.add([record(id="d")])
    with online(lab):
        eventually(lambda: settled(lab))
    with closing(Store(tmp_path / "restored/enose.db")) as store:
        restored = lab_of(store)
        restored.label("a", "mate")
        restored.label("c", "mate")
        with online(restored):
            eventually(
                lambda: (
                    restored.result("b").voided
                    and settled(restored)
                    and holds_all(hub.store, store)
                )
            )
            eventually(lambda: store.db.get("last sequence at a hub"))
        assert store.records.add([record()])[0].sequence == 5
    a, b, c, _ = hub.results()
    assert [change.what for change in a.history] == [
        "labelled coffee, was tea",
        "labelled mate, was tea",
    ]
    assert (a.taught, b.voided, c.taught, c.ticket.operator) == ("mate", True, "mate", "QC")


@pytest.mark.parametrize("tables", [["records", "documents"], ["traces"]], ids=str)
def test_a_hub_gets_again_whatever_it_lacks(lab, hub, online, tables):
    lab.store.records.add([record(id=id, seed=n) for n, id in enumerate("abc")])
    lab.set_size("A", 3)
    with online(lab):
        eventually(lambda: settled(lab))
    for table in map(schema.metadata.tables.get, tables):
        hub.store.db.run(delete(table).where(table.c.id == "b"))
    hub.store.db.run(delete(schema.notices))
    with online(lab):
        eventually(
            lambda: holds_all(hub.store, lab.store) and hub.store.notices.lots_from_units("a")
        )


def test_lots_and_changes_are_published_and_reach_the_hub(lab, hub, online, mosquitto):
    bench.stock(lab)
    with Watcher(mosquitto.port, "enose/bench/lot") as lims, online(lab):
        bench.run(lab, "tea", "first", lot="A", expected="tea")
        lab.release("A")
        lab.queue([RunDetails()])
        lab.remove(1, why="not today")
        eventually(lambda: settled(lab))
        assert (hub.lot("A").released, hub.changes()[0][1].why) == (True, "not today")
        hub.void("first", "spoilt")
        eventually(lambda: lims.json("lot")[-1]["superseded"] and settled(lab))
    assert (hub.lot("A").superseded, hub.lot("A").outcome) == (True, "inconclusive")
    assert [lot["released"] for lot in lims.json("lot")][-2:] == [True, False]


def test_a_topic_that_the_released_access_rules_deny_is_reported(lab, online, mosquitto, tmp_path):
    (tmp_path / "acl").write_text("topic deny enose/+/lot\ntopic readwrite #\n")
    mosquitto.restart(f"acl_file {tmp_path / 'acl'}")
    lab.set_size("A", 3)
    with online(lab):
        assert (
            "denies this unit's lot topic: copy deploy/mosquitto/acl" in eventually(lab.warnings)[0]
        )
        mosquitto.restart()
        eventually(lambda: not lab.warnings())


def test_a_trace_that_is_not_its_result_s_is_never_acknowledged(lab, hub):
    (result,), wrong = lab.store.records.add([record()]), record(seed=1)[1]
    intake, right = hub.store.intake, lab.store.records.trace_of(result)

    def send(packed):
        digest = hashlib.sha256(packed).hexdigest()
        intake.take_parts([Part("bench", result.id, digest, len(packed), 0, packed)])

    send(wrong)
    intake.take_results([(result, messages.encode(result).decode())])
    assert not intake.complete([result.id], [])
    send(right)
    send(wrong)
    assert intake.complete([result.id], [])
    assert holds_all(hub.store, lab.store)
