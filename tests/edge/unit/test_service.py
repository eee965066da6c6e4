import gc
import time
from unittest.mock import patch

from msgspec.structs import replace

from edge.config import Storage
from edge.records import Reply, Result, Status, command
from edge.store.database import StoreError
from edge.traces import Trace
from hal import Air, Press
from tests.support import configured, eventually, record, serving


def of(kind, news):
    return [item for item in news if isinstance(item, kind)]


def ask(service, news, order):
    before = len(news)
    service.submit(order)
    return eventually(lambda: [r for r in of(Reply, news[before:]) if r.id == order.id])[0]


def state(news):
    return of(Status, news)[-1].state


def test_a_press_gives_a_stored_result_with_its_trace_and_provenance(store):
    with serving(store) as (_, bench, news):
        bench.press()
        (result,) = eventually(lambda: of(Result, news))
    assert list(store.records) == [result]
    assert (result.verdict, result.unit, result.sequence) == ("unclassified", "bench", 1)
    assert all([result.software, result.method, result.library])
    assert Trace.unpack(store.records.trace(result.id, "bench")).values.shape == (140, 16)


def test_presses_while_busy_do_no_harm_and_a_long_one_aborts(store):
    with serving(store, configured(reaction_s=3600), speed=1000) as (service, bench, news):
        bench.press()
        eventually(lambda: state(news) == "reaction")
        bench.press()
        assert "busy" in ask(service, news, command("measure")).message
        service.submit(Press.LONG)
        eventually(lambda: of(Result, news))
        assert bench.air() is Air.STILL
    (result,) = store.records
    assert (result.verdict, result.reason) == ("invalid", "aborted")
    assert store.records.trace(result.id, "bench")


def test_an_invalid_measurement_is_kept_but_never_learned(store):
    with serving(store) as (service, bench, news):
        bench.broken[4] = lambda volts: 0.0
        service.submit(command("teach", label="ginseng"))
        (result,) = eventually(lambda: of(Result, news))
        reply = ask(service, news, command("label", result=result.id, label="ginseng"))
    assert (result.verdict, result.label, result.taught) == ("invalid", None, None)
    assert "sensor 5 (TGS821)" in result.reason
    assert "cannot be learned" in reply.message
    assert store.records.trace(result.id, "bench")


def test_a_bus_fault_ends_the_run_and_the_unit_recovers_unaided(store):
    with serving(store, configured(wash_min_s=9000, wash_max_s=9000), speed=1000) as (
        service,
        bench,
        news,
    ):
        bench.press()
        eventually(lambda: state(news) == "wash")
        bench.buses[0].sda_low = True
        eventually(lambda: state(news) == "fault")
        assert bench.air() is Air.STILL
        assert "SDA" in of(Result, news)[0].reason
        assert "SDA" in ask(service, news, command("measure")).message
        bench.buses[0].sda_low = False
        eventually(lambda: state(news) == "ready")


def test_a_repeated_expired_or_timeless_command_starts_no_pump(store):
    order = command("measure")
    with serving(store) as (service, _, news):
        first = ask(service, news, order)
        eventually(lambda: of(Result, news))
    with serving(store) as (service, _, news):
        assert ask(service, news, order) == first
        assert "expired" in ask(service, news, command("measure", valid_s=-1)).message
        assert "must expire" in ask(service, news, command("measure", valid_s=1e9)).message
    assert {status.state for status in of(Status, news)} == {"ready", "offline"}
    assert len(list(store.records)) == 1


def test_the_garbage_collector_has_little_to_walk_while_it_samples(store):
    gc.unfreeze()
    loaded = len(gc.get_objects())
    with serving(store):
        assert len(gc.get_objects()) < loaded / 10


def test_order_does_not_depend_on_the_wall_clock(store):
    with serving(store) as (service, _, news):
        for count, now in enumerate([time.time(), 5.0, 4e9], 1):
            with patch("time.time", return_value=now):
                service.submit(Press.SHORT)
                eventually(lambda count=count: len(of(Result, news)) == count)
    assert list(store.records) == of(Result, news)
    assert [result.sequence for result in store.records] == [1, 2, 3]


def test_a_library_from_another_rig_is_refused_by_name(store):
    store.records.add([record(taught="tea")])
    with serving(store) as (service, bench, news):
        refusal = ask(service, news, command("teach", label="tea")).message
        bench.press()
        (result,) = eventually(lambda: of(Result, news))
    assert "number of sensors is 16 here but 4" in refusal
    assert (result.verdict, result.reason) == ("unclassified", refusal)


def test_a_full_disk_prunes_only_what_a_hub_holds_and_then_refuses(store):
    held, taught, waiting = store.records.add([record(), record(taught="tea"), record()])
    store.outbox.settle([], [(held.id, 0, None), (taught.id, 0, None)])
    with serving(store, replace(configured(), storage=Storage(10**9))) as (service, _, news):
        assert "1 records are not yet at a hub" in ask(service, news, command("measure")).message
    kept = [store.records.trace(r.id, "bench") is not None for r in (held, taught, waiting)]
    assert kept == [False, True, True]


def test_a_result_outlives_a_failed_write(store):
    with serving(store) as (service, bench, news):
        with patch.object(store.records, "add", side_effect=StoreError("disk full")) as add:
            bench.press()
            eventually(lambda: add.called)
        service.submit(Press.SHORT)
        eventually(lambda: len(of(Result, news)) == 2)
    assert [result.verdict for result in store.records] == ["unclassified"] * 2


def test_a_simulated_run_is_refused_by_a_service_on_a_real_rig(store):
    with serving(store) as (service, bench, news):
        service._simulated = False
        assert (
            "real rig" in ask(service, news, command("teach", label="tea", simulated=True)).message
        )
        assert (bench.air(), list(store.records)) == (Air.STILL, [])


def test_an_open_input_that_ghosts_its_neighbour_makes_a_measurement_invalid(store):
    with serving(store, configured("nidaq")) as (_, bench, news):
        bench.unplug(5)
        bench.press()
        (result,) = eventually(lambda: of(Result, news))
    assert (result.verdict, result.reason[:8]) == ("invalid", "sensor 6")
