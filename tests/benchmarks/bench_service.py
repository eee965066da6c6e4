"""The running unit: start-up, memory, and how soon a verdict or a reply arrives."""

import statistics
import subprocess
import time
import urllib.request
from pathlib import Path

import numpy as np
import psutil
import pytest

from edge import config
from edge.config import Mqtt
from edge.files import export
from edge.link.messages import encode
from edge.link.uplink import Uplink
from edge.records import command
from hal.guard import guarded
from hal.outputs import Outputs
from hal.sim.odours import GINSENGS
from tests.benchmarks import stock
from tests.benchmarks.bench_commands import LOADING, script
from tests.benchmarks.timing import best, cli, once, report
from tests.servers import Watcher, free_port
from tests.support import ENOSE, QUICK_TOML, SIM, enose, eventually, serving


def peak_mb(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def fetch(port, path):
    with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}") as response:
        return response.read()


def await_validation(port):
    page = "/units/bench/library"
    eventually(lambda: time.sleep(0.5) or b"Evaluating" not in fetch(port, page), 300)


def started(spawn, *options):
    service = spawn(*ENOSE, "run", *SIM, *options, stderr=subprocess.PIPE)
    assert "ready\n" in iter(service.stderr.readline, "")
    return service


@pytest.mark.parametrize("count", [315, 3150, 10_000])
def test_start_up_and_memory(home, store, mosquitto, spawn, count):
    """The peak covers verdicts, a refit after teaching, and the page's validation beside them."""
    # Fewer rows save disk and time. The reaction is the usual one, and so has all its looks.
    (home / "enose.toml").write_text("" if count == 315 else "[protocol]\nrate_hz = 2\n")
    stock.fill(store, config.load(home / "enose.toml").setup(simulated=True), count)
    port, floor, peaks = free_port(), script(LOADING), []
    for _ in range(2):  # the first fills the caches
        began = time.perf_counter()
        service = started(spawn, "--port", port, "--broker", mosquitto.url)
        ready = time.perf_counter() - began
        assert enose("measure", "--json")[0]["library_size"]
        enose("teach", GINSENGS[0])
        fetch(port, "/units/bench/library")
        enose("measure")
        await_validation(port)
        peaks.append(peak_mb(service.pid))
        service.terminate()
        service.wait()
    with guarded(Outputs("replay", (), None, "")):  # a simulated rig has no guard of its own
        (guard,) = (p.pid for p in psutil.Process().children() if "hal.guard" in p.cmdline())
        guard_mb = peak_mb(guard)
    report(f"enose run until ready, {count} samples", ready, "the imports", floor)
    print(f"; at most {max(peaks):.0f} MB, and {guard_mb:.0f} MB for the guard", end="")


@pytest.mark.parametrize("count", [315, 3150, 10_000])
def test_commands_beside_the_service(home, store, spawn, tmp_path, count):
    (home / "enose.toml").write_text("" if count == 315 else QUICK_TOML)
    setup, file = config.load(home / "enose.toml").setup(), tmp_path / "recording.csv"
    *_, sample = stock.fill(store, setup, count)
    trace = stock.trace(GINSENGS[0], setup, np.random.default_rng(1))
    export.save(file, export.trace_csv(trace, setup))
    started(spawn, "--port", 0)
    classify, floor = cli("classify", file), script(LOADING)
    assert GINSENGS[0] in classify().stdout.decode()
    report(f"enose classify, {count} samples", best(classify), "the imports", floor)
    labelling = min(once(cli("label", sample.id, label)) for label in GINSENGS[:5])
    report(f"enose label, {count} samples", labelling, "the imports", floor)
    report(f"enose classify just after that, {count} samples", once(classify))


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
    started(spawn, "--port", port := free_port())
    await_validation(port)
    floor, result = best(lambda: fetch(port, "/static/icon.svg")), f"/results/bench/{sample.id}"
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
        report(what, best(lambda path=path: fetch(port, path)), "a static file", floor)
