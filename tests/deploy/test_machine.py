"""The real thing, emulated: under systemd with power cuts, and on a 64-bit ARM processor."""

import json
import os
import random
import re
import subprocess
import sys
import time
import zipfile

import pytest

from deploy import release
from tests.deploy.fleet import SABOTAGE, Shop
from tests.deploy.machine import Machine
from tests.servers import program
from tests.support import QUICK_TOML

pytestmark = pytest.mark.slow
STATE = "/opt/enose/state/state.json"
SETTINGS = f"{QUICK_TOML}[sim]\nenabled = true\nspeed = 1e6\n[update]\nsettle_s = 20\n"


def test_a_unit_s_life_under_systemd(tmp_path, request):
    (tmp_path / "wheels").mkdir()
    shop, machine = (
        Shop(tmp_path, release.wheelhouse("x86_64-py3.11", tmp_path / "wheels")),
        Machine(tmp_path),
    )
    request.addfinalizer(machine.cut_power)
    rng, told, began = random.Random(5), set(), time.monotonic()

    def step(what):
        print(f"\n{time.monotonic() - began:5.0f} s  {what}", end="", flush=True)

    def measures():
        machine.wait("systemctl -q is-active enose")
        result = json.loads(machine.run("enose measure --json 2>/dev/null"))
        assert told <= set(re.findall(r'"id":"(\w+)","unit"', machine.run("enose results --json")))
        told.add(result["id"])
        return result

    def cut():
        machine.cut_power()
        step(f"power cut {machine.cuts}")
        machine.boot(shop.folder)

    shop.offer(1)
    release.write_installer(shop.folder, shop.key)
    (shop.folder / "enose.toml").write_text(SETTINGS)
    machine.boot(shop.folder)
    machine.run("mount -o ro /dev/vdb /mnt && python3 /mnt/deploy.pyz install")
    measures()
    machine.run("python3 /mnt/deploy.pyz install && umount /mnt")
    step("installed twice; resident KB: " + machine.run("ps -o rss= -u enose").replace("\n", " +"))

    for signal in ("KILL", "STOP"):  # the second is for the watchdog to find
        before = machine.run("systemctl show -P MainPID enose")
        machine.run(f"kill -{signal} $(pgrep -P {before})")
        machine.wait(f"[ $(systemctl show -P MainPID enose) != {before} ]", 200)
        measures()
        step(f"recovered from SIG{signal}")
    machine.run("! journalctl -u enose | grep 'Control process exited'")  # pumps-off succeeded

    machine.run("mkdir -p /boot/firmware && touch /boot/firmware/config.txt")
    named = "echo 'unit = \"field-7\"'; cat /var/lib/enose/enose.toml"
    machine.run(f"({named}) > /boot/firmware/enose.toml; sync")
    for _ in range(5):
        machine.run("enose teach tea --repeats 99 --json >/run/taught 2>/dev/null &")
        machine.wait("[ -s /run/taught ]")
        time.sleep(rng.uniform(0, 8))
        told.update(re.findall(r'"id":"(\w+)","unit"', machine.run("cat /run/taught")))
        cut()
        assert measures()["unit"] == "field-7"

    shop.offer(2)
    cut()  # the stick is found at boot, and starts the updater
    moments = ["[ -d /opt/enose/slots/releases/2 ]"] * 2 + ["pgrep -f 'edge [s]elftest' >/dev/null"]
    for moment in [*moments, f"grep -q '\"tries_left\": 2' {STATE}"]:
        machine.wait(moment)
        time.sleep(rng.uniform(0, 10))
        cut()
    machine.run("date -s 1970-01-02")
    machine.wait(f"grep -q 'updated to release 2' {STATE}")
    assert measures()["time"].startswith("1970")
    step("updated, with the clock in 1970")

    shop.offer(3, SABOTAGE["crashes"])
    cut()
    machine.run("date -s 1970-01-02 && [ ! -e /opt/enose/slots/releases/3 ]")
    machine.wait(f"grep -q 'release 3 was rolled back' {STATE}")
    measures()
    step("built, tried and rolled back a bad release, all in 1970")
    machine.run("enose doctor")
    machine.run("python3 /opt/enose/deploy.pyz uninstall")
    machine.run("[ ! -e /opt/enose ] && [ -s /var/lib/enose/enose.db ] && ! pgrep -u enose")
    step(f"uninstalled, after {machine.cuts} power cuts, with all {len(told)} reported records")
    assert machine.cuts >= 10


SEEDED = """
import json, numpy as np, platform
from edge import config
from edge.lab.rig import open_rig
from edge.conformal.classifier import Classifier
from edge.conformal.model import Samples
from edge.features import extract
from edge.records import Method
from edge.unit.cycle import Cycle
from edge.unit.run import Run
from hal.sim.odours import GINSENGS

settings = config.parse({"protocol": {"rate_hz": 1, "reaction_s": 40, "purge_s": 10}})
labels, runs = list(GINSENGS[:4] * 7), []
with open_rig(settings, sim=True, seed=3) as wired:
    for wired.bench.odour in labels:
        runs.append(Run())
        Cycle(wired.rig, settings, lambda phase: None).measure(runs[-1])
out = []
for method in (Method(), Method("paper")):
    X = np.array([extract(run.trace(), settings.setup(), method, 50) for run in runs])
    ids = [str(n) for n in range(24)]
    library = Classifier(Samples(X[:24], labels[:24], ids, ids), method)
    out += [library.assess(x).p_values for x in X[24:]]
print(json.dumps([platform.machine(), out]))
"""


def test_the_arm_release_gives_the_same_p_values(tmp_path):
    for platform in ("aarch64-py3.13", "aarch64-py3.11"):
        (tmp_path / platform).mkdir()
        wheels = release.wheelhouse(platform, tmp_path / platform)
        assert any("lgpio-0.2.2" in wheel.name for wheel in wheels)
        assert any("psycopg_binary" in wheel.name for wheel in wheels)
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(tmp_path / "site")
    root, options = (
        tmp_path / "arm",
        ["--variant=extract", "--arch=arm64", "--include=python3,libstdc++6"],
    )
    subprocess.run([program("mmdebstrap"), "-q", *options, "bookworm", root], check=True)
    python = [
        program("qemu-aarch64-static"),
        "-cpu",
        "cortex-a72",
        "-L",
        root,
        root / "usr/bin/python3.11",
    ]
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "PYTHONHOME": str(root / "usr")}
    arm = json.loads(subprocess.check_output([*python, "-c", SEEDED], env=env, cwd=tmp_path))
    here = json.loads(subprocess.check_output([sys.executable, "-c", SEEDED], cwd=tmp_path))
    assert (arm[0], arm[1]) == ("aarch64", here[1])
    subprocess.run([*python, "-m", "edge", "selftest"], env=env, cwd=tmp_path, check=True)
