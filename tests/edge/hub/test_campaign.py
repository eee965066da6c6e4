"""Real processes, killed at random, behind a broker that misbehaves."""

import json
import random
import signal
import time
from collections import Counter
from subprocess import DEVNULL

import pytest

from tests.servers import holds_all
from tests.support import ENOSE, QUICK_TOML, SIM, eventually


@pytest.mark.parametrize(
    ("measurements", "kills"), [(30, 9), pytest.param(1000, 120, marks=pytest.mark.slow)]
)
def test_every_committed_record_reaches_the_hub_once(
    home, store, hub_home, mosquitto, spawn, tmp_path, measurements, kills
):
    rng, printed, tally = random.Random(2027), tmp_path / "printed", Counter()
    (home / "enose.toml").write_text(f"{QUICK_TOML}[page]\nenabled = false")
    moods = {"well": "", "small packets": "max_packet_size 2000"}
    moods["overflow"] = "max_queued_messages 2\nmax_inflight_messages 1"
    for kind in ("trace", "ack"):
        (tmp_path / kind).write_text(f"topic deny enose/+/{kind}\ntopic readwrite #\n")
        moods[f"{kind} denied"] = f"acl_file {tmp_path / kind}"

    def start_unit(presses=10**6):
        with printed.open("a") as out:
            options = "--presses", presses, "--broker", mosquitto.url, "--json"
            return spawn(*ENOSE, "run", *SIM, *options, stdout=out, stderr=DEVNULL)

    def start_hub():
        return spawn(*ENOSE, "hub", "--broker", mosquitto.url, home=hub_home.path, stderr=DEVNULL)

    def measured():
        return sum(result.verdict != "invalid" for result in store.records)

    unit, hub, mood = start_unit(), start_hub(), "well"
    upcoming = [*moods][1:]
    victims = ["broker", "unit", "broker", "hub", "broker", "broker"]  # each fault at least once
    victims += rng.choices(["unit", "hub", "broker"], k=kills)
    for kill in range(1, kills + 1):
        if mood == "overflow":
            hub.send_signal(signal.SIGSTOP)
        eventually(
            lambda kill=kill: time.sleep(0.1) or measured() >= measurements * kill / kills, 120
        )
        time.sleep(rng.uniform(0, 0.3))  # so that a kill lands anywhere in a cycle
        hub.send_signal(signal.SIGCONT)
        tally[victim := victims[kill - 1]] += 1
        if victim == "broker":
            tally[mood := upcoming.pop() if upcoming else rng.choice([*moods])] += 1
            mosquitto.restart(moods[mood])
        elif victim == "unit":
            unit.kill()
            unit.wait()
            unit = start_unit()
        else:
            hub.kill()
            hub = start_hub()

    unit.kill()
    unit.wait()
    mosquitto.restart(moods["small packets"])
    start_unit(presses=0)
    eventually(
        lambda: (
            {s.state for s in store.fleet.statuses().values()} == {"ready"}
            and not len(store.outbox)
        ),
        200,
    )
    ids = [result.id for result in store.records]
    announced = {json.loads(line)["id"] for line in printed.read_text().splitlines()}
    assert announced <= set(ids)
    assert sorted(result.id for result in hub_home.hub_store.records) == sorted(ids)
    assert holds_all(hub_home.hub_store, store)
    print(f"\n{len(ids)} records, {measured()} of them complete, none lost: {dict(tally)}")
