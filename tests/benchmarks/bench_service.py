"""The running unit: start-up, memory, and how soon a verdict or a reply arrives."""

import statistics
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

from edge import config
from edge.config import Mqtt
from edge.link.messages import encode
from edge.link.uplink import Uplink
from edge.records import command
from tests.benchmarks import stock
from tests.benchmarks.bench_commands import script
from tests.benchmarks.timing import best, report
from tests.servers import Watcher, free_port
from tests.support import ENOSE, QUICK_TOML, SIM, enose, eventually, serving


@pytest.mark.parametrize("count", [315, 3150, 10_000])
def test_start_up_and_memory(home, store, mosquitto, spawn, count):
    (home / "enose.toml").write_text("" if count == 315 else QUICK_TOML)  # to save disk
    stock.fill(store, config.load(home / "enose.toml").setup(simulated=True), count)
    port, floor = free_port(), script("import edge.library.assessor")
    for _ in range(2):  # the first fills the caches
        began, options = time.perf_counter(), ["--port", port, "--broker", mosquitto.url]
        service = spawn(*ENOSE, "run", *SIM, *options, stderr=subprocess.PIPE)
        assert "ready\n" in iter(service.stderr.readline, "")
        ready = time.perf_counter() - began
        assert enose("measure", "--json")[0]["library_size"] == count
        status = Path(f"/proc/{service.pid}/status").read_text()
        service.terminate()
        service.wait()
    report(f"enose run until ready, {count} samples", ready, "loading the kernels", floor)
    print(f"; at most {int(status.split('VmHWM:')[1].split()[0]) * 1024 // 10**6} MB", end="")


@pytest.mark.parametrize("count", [315, 3150])
def test_from_the_last_sample_to_a_subscriber(store, mosquitto, count):
    mosquitto.restart("set_tcp_nodelay true")
    settings = config.parse({"rig": {"backend": "nidaq"}})
    stock.fill(store, settings.setup(simulated=True), count)
    store.outbox.settle([], [(*entry, None) for entry in store.outbox.oldest(10**6, sent=False)])
    with (
        # Flat out, the work of the wash and the early looks would pile up behind the last sample.
        serving(store, settings, speed=100) as (service, _, _),
        Uplink("bench", Mqtt(mosquitto.url), store, service.submit) as uplink,
        Watcher(mosquitto.port) as watcher,
    ):
        service.listeners.append(uplink.announce)
        eventually(uplink.is_connected)
        read, sampled = service._rig.sampler.read, []
        service._rig.sampler.read = lambda: (read(), sampled.append(time.monotonic()))[0]

        def arrival(kind, send):
            watcher.messages.clear()
            sent = time.monotonic()
            send()
            eventually(lambda: time.sleep(0.1) or watcher.payloads(kind))
            return sent, next(m.timestamp for m in watcher.messages if m.topic.endswith(kind))

        def verdict():
            _, at = arrival("result", lambda: service.submit(command("measure")))
            return at - max(moment for moment in sampled if moment < at)

        def round_trip(kind, topic):
            sent, at = arrival(
                kind, lambda: watcher.client.publish(topic, encode(command("abort")))
            )
            return at - sent

        echo = statistics.median(round_trip("echo", "enose/echo") for _ in range(9))
        reply = statistics.median(round_trip("reply", "enose/bench/cmd") for _ in range(9))
        report(f"MQTT command to reply, {count} samples", reply, "the broker's echo", echo)
        delays = [verdict() for _ in range(30)]
        report(
            f"last sample to published verdict, {count} samples",
            statistics.median(delays),
            "the broker's echo",
            echo,
        )
        print(f"; worst {max(delays) * 1000:.0f} ms", end="")


@pytest.mark.parametrize("count", [315, 3150])
def test_a_unit_s_pages(store, spawn, count):
    *_, sample = stock.fill(store, config.Config().setup(simulated=True), count)
    service = spawn(*ENOSE, "run", *SIM, "--port", port := free_port(), stderr=subprocess.PIPE)
    assert "ready\n" in iter(service.stderr.readline, "")

    def fetch(path):
        with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}") as response:
            return response.read()

    eventually(lambda: time.sleep(0.5) or b"Evaluating" not in fetch("/units/bench/library"), 120)
    floor, result = best(lambda: fetch("/static/icon.svg")), f"/results/bench/{sample.id}"
    for path in [
        "/",
        "/units/bench/controls",
        "/units/bench/library/report",
        "/lot?name=A-17",
        "/results.csv",
        result,
        f"{result}/report",
        f"{result}/trace.csv",
    ]:
        what = f"{path.replace(sample.id, 'ID')}, {count} samples"
        report(what, best(lambda path=path: fetch(path)), "a static file", floor)
