"""A simulated year on one unit, with a hub, and with everything going wrong now and then."""

import itertools
import os
import random
import time
from collections import Counter
from pathlib import Path
from subprocess import DEVNULL

import numpy as np
import pytest

from edge import provenance
from edge.config import Mqtt
from edge.link.uplink import Uplink
from edge.records import Command, Reply, Result, Status, command
from hal.sim.odours import GINSENGS
from tests.servers import holds_all
from tests.support import ENOSE, configured, eventually, lab_of, serving

YEAR_S = 365 * 86_400


def use(pid):
    """Megabytes of private memory, open descriptors, and threads."""
    status = dict(
        line.split()[:2]
        for line in Path(f"/proc/{pid}/status").read_text().splitlines()
        if line.split()[1:]
    )
    return (
        int(status["RssAnon:"]) // 1000,
        len([*Path(f"/proc/{pid}/fd").iterdir()]),
        int(status["Threads:"]),
    )


@pytest.mark.parametrize("count", [60, pytest.param(10_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("hub_home", ["sqlite"], indirect=True)
def test_a_year(store, hub_home, mosquitto, spawn, monkeypatch, count):
    rng, wall, jump_s, tally, readings = random.Random(7), time.time, [0], Counter(), []
    monkeypatch.setattr(time, "time", lambda: wall() + jump_s[0])
    monkeypatch.setattr(
        provenance, "now", lambda: time.strftime("%FT%T+00:00", time.gmtime(time.time()))
    )
    hub = spawn(*ENOSE, "hub", "--broker", mosquitto.url, home=hub_home.path, stderr=DEVNULL)
    settings = configured(rate_hz=1, baseline_s=10, reaction_s=40, purge_s=5)
    troubles = itertools.cycle(["glitch", "outage", "jump", "dead bus", "broker back", "jump back"])
    library_full, every = count // 3, max(8, count // 125)
    with (
        serving(store, settings) as (service, bench, news),
        Uplink("bench", Mqtt(mosquitto.url), store, service.submit) as uplink,
    ):
        service.listeners.append(uplink.announce)
        bus, ids, lab = bench.buses[0], [], lab_of(store, settings)
        recalibrated, quarters = -1, [[], [], [], []]

        def latest(kind):
            return next((item for item in reversed(news) if isinstance(item, kind)), None)

        def break_the_bus(item):
            if isinstance(item, Command):  # not before, or the unit would refuse to start
                bus.failures = {"glitch": 3, "dead bus": 400}.get(trouble, 0)

        service.listeners.append(break_the_bus)
        for n in range(count):
            tally[trouble := "calm" if n % every else next(troubles)] += 1
            jump_s[0] = {"jump": -wall() + 86_400, "jump back": 0}.get(trouble, jump_s[0] + 1)
            {"outage": mosquitto.kill, "broker back": mosquitto.restart}.get(
                trouble, lambda: None
            )()
            bench.clock.sleep(YEAR_S / count)
            month = 12 * n // count
            if latest(Status).drift and month > recalibrated and not len(store.worklist):
                recalibrated = month
                lab.recalibrate()
                tally["recalibrations"] += 1
            queued = store.worklist.entries(1)
            bench.odour = queued[0].expected if queued else rng.choice(GINSENGS)
            teaching = not queued and (n < 27 or (n < library_full and n % 10 == 0))
            news.clear()
            service.submit(command("teach", label=bench.odour) if teaching else command("measure"))
            assert (reply := eventually(lambda: latest(Reply), 120)).ok, reply
            result = eventually(lambda: latest(Result), 120)
            ids.append(result.id)
            tally.update([result.verdict.value, *["in doubt"] * result.drift])
            tally["stopped early"] += result.setup.stopped
            if result.ticket.kind == "sample" and result.verdict != "invalid":
                named = result.label if result.verdict == "identified" else None
                quarters[month // 3].append(
                    (named == bench.odour, named not in (None, bench.odour))
                )
            if trouble == "dead bus":
                eventually(lambda: any(getattr(item, "state", "") == "fault" for item in news))
            bus.failures = 0
            eventually(lambda: (now := latest(Status)) and (now.state, now.detail) == ("ready", ""))
            if (n + 1) % (count // 10) == 0:
                readings.append((use(os.getpid()), use(hub.pid)))
                print(n + 1, dict(tally), flush=True)
        mosquitto.restart()
        eventually(lambda: not len(store.outbox), 200)

    print(
        f"\n{dict(tally)}\nlibrary of {len(store.members('default'))}; at each tenth:",
        *readings,
        sep="\n",
    )
    shares = np.array([np.mean(quarter, axis=0) for quarter in quarters if quarter])
    print("identified rightly and wrongly, by quarter:", shares.round(3).tolist())
    assert [result.id for result in store.records] == ids
    assert sorted(result.id for result in hub_home.hub_store.records) == sorted(ids)
    assert holds_all(hub_home.hub_store, store)
    assert 0 < tally["invalid"] <= tally["dead bus"] + count / 100
    # The library stops growing after a third of the year, and so must everything else.
    for process in zip(*readings[4:], strict=True):
        memory, descriptors, threads = (
            values[-1] - values[0] for values in zip(*process, strict=True)
        )
        assert (memory <= 6, descriptors <= 4, threads <= 2) == (True, True, True)
    if count > 1000:  # the first quarter begins with only three samples a class
        assert (shares[:, 0] >= [0.84, 0.85, 0.85, 0.85]).all()
