"""What a hub believes of its units, and of the commands that wait for them."""

import time

import pytest

from edge.errors import EnoseError
from edge.hub.dispatch import Dispatcher
from edge.lab.fleet import SILENT_S, Fleet
from edge.lab.lab import Lab
from edge.records import Phase, Reply, Status, command
from edge.store import index
from edge.store.backup import back_up, restore
from tests import bench
from tests.servers import Watcher, collecting
from tests.support import eventually


def test_a_status_that_the_broker_kept_is_no_news(hub_home, mosquitto):
    with Watcher(mosquitto.port, "none") as unit:
        status = {"state": "ready", "time": time.time() - 900, "unit_id": "a"}
        unit.send("enose/a/status", status, retain=True)
        with collecting(hub_home, mosquitto.url) as store:
            (dead,) = eventually(Fleet(store).conditions)
            assert (dead.state, dead.heard_at) == ("silent", status["time"])
            unit.send("enose/a/status", status, retain=True)  # alive, with a clock that is slow
            eventually(lambda: Fleet(store).conditions()[0].state == "ready")


def test_only_a_unit_with_a_heartbeat_falls_silent_with_time(store, monkeypatch):
    old = Status(state=Phase.READY, time=1)
    store.fleet.report({"new": Status(state=Phase.READY, time=1, unit_id="a"), "old": old})
    fleet, later = Fleet(store), time.time() + SILENT_S + 1
    with pytest.raises(EnoseError, match="is online"):
        fleet.hide("new")
    monkeypatch.setattr(time, "time", lambda: later)
    assert [found.state for found in fleet.conditions()] == ["silent", "ready"]
    assert [found.state for found in fleet.conditions(deaf_at=later)] == ["silent", "silent"]


def test_a_hidden_unit_comes_back_only_when_it_speaks(store):
    fleet, last = Fleet(store), Status(state=Phase.OFFLINE, time=1)
    store.fleet.report({"a": last})
    fleet.hide("a")
    store.fleet.report({"a": last}, retained=True)
    store.fleet.report({"a": Status(state=Phase.OFFLINE)})
    assert fleet.conditions()[0].hidden
    store.fleet.report({"a": Status(state=Phase.READY, time=2)})
    assert not fleet.conditions()[0].hidden


@pytest.mark.parametrize(
    ("words", "failed"),
    [
        ("", False),
        ("updated to release 12", False),
        ("release 12 starts when the unit is idle", False),
        ("release 12 is installed", False),
        ("data 3 is adopted", False),
        ("no update: the signature is wrong", True),
        ("release 12 did not start", True),
    ],
)
def test_a_failed_update_needs_attention(store, words, failed):
    store.fleet.report({"a": Status(state=Phase.READY, time=1, update=words)})
    assert Fleet(store).conditions()[0].needs_attention == failed


def test_a_command_that_was_withdrawn_too_late_has_its_unit_s_answer(hub_home):
    store, order = hub_home.hub_store, command("rearm")
    store.commands.issue("a", order)
    (fleet := Fleet(store)).withdraw(order.id, "QC")
    assert not fleet.commands()
    Dispatcher(store).answered("a", reply := Reply(id=order.id, ok=True))
    assert store.commands.reply(order.id) == reply
    with pytest.raises(EnoseError, match="too late"):
        fleet.withdraw(order.id, "QC")


def test_accounts_and_certificates_are_restored(hub_home, tmp_path):
    with Lab(tmp_path / "old", hub=True) as old:
        old.people.add("Ana", "analyst", "a password")
        old.store.certificates.keep("N-1", "as issued")
        back_up(old.store, file := tmp_path / "backup.db")
    restore(hub_home.hub_store, file)
    new = Lab(hub_home, hub=True)
    assert (new.people.find("Ana").role, new.certificate("n-1")) == ("analyst", "as issued")


def test_a_unit_on_the_first_release_is_sent_nothing_that_it_would_misread(hub_home):
    hub = Lab(hub_home, hub=True)
    hub.store.fleet.report({"old": Status(state=Phase.OFFLINE, time=1)})
    for action, details in (("void", {}), ("label", {"amount": 5.0}), ("queue", {"all": True})):
        with pytest.raises(EnoseError, match="update it"):
            hub.do(action, "old", **details)
    assert hub.do("label", "old", result="a", label="tea").waiting


def test_a_hub_copies_a_certificate_only_when_it_holds_its_controls(lab, hub_home):
    def arrives(result):
        hub.store.intake.take_results([(result, index.encode(result))])
        return hub.lot("A") and hub.store.certificates.get(number)

    bench.stock(lab)
    sample = bench.run(lab, "tea", lot="A", expected="tea")
    standard = bench.run(lab, "tea", kind="standard")
    lab.release("A")
    hub, number = Lab(hub_home, hub=True), lab.lot("A").releases[0].number
    hub.store.intake.take_notice("bench", lab.lot("A"), index.encode(lab.lot("A")))
    assert not arrives(sample)
    assert arrives(standard) == lab.certificate(number)
