"""Each test runs with a toy release by default, and with the real one under `make slow`."""

import dataclasses
import itertools
import json
import os
import random
import select
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from deploy import manifest, release
from deploy.layout import PLATFORM
from tests import released
from tests.deploy.fleet import SABOTAGE, Shop, Unit, toy_wheels, wheel
from tests.servers import program
from tests.support import eventually


@pytest.fixture(scope="module", params=["toy", pytest.param("real", marks=pytest.mark.slow)])
def wheels(request, tmp_path_factory):
    program("ssh-keygen")
    folder = tmp_path_factory.mktemp("wheels")
    return toy_wheels(folder) if request.param == "toy" else release.wheelhouse(PLATFORM, folder)


@pytest.fixture
def unit(wheels, tmp_path):
    """Running release 1, with a record to lose."""
    real = len(wheels) > 3
    unit = Unit(tmp_path / "root", Shop(tmp_path, wheels), patience_s=20 if real else 2)
    unit.real, unit.kept = real, set()
    unit.shop.offer(1)
    assert unit.update() == 0
    works(unit, 1)
    yield unit
    unit.power_cut()
    shutil.rmtree(unit.layout.base, ignore_errors=True)


def works(unit, sequence):
    """It settles on that release, makes a new record with it, and has lost nothing."""
    expected = str(unit.layout.releases / str(sequence)).encode()

    def service_is_up():
        pid = unit.launcher.pid
        try:
            children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
            return children and expected + b"/" in Path(f"/proc/{children[0]}/cmdline").read_bytes()
        except OSError:
            return False

    unit.run_until(lambda: (unit.state.good, unit.state.trial) == (sequence, 0) and service_is_up())
    before = unit.records()
    if unit.real:
        time.sleep(1)  # until the service has the hardware, the command would take it
        assert json.loads(unit.enose("measure", "--json"))["verdict"] == "unclassified"
    unit.run_until(lambda: unit.records() > before)
    assert unit.records() >= unit.kept
    assert (unit.layout.home / "enose.toml").read_text() == unit.configuration
    unit.kept = unit.records()


def test_a_code_only_update_fetches_only_the_code(unit):
    with unit.shop.served() as (url, sent):
        for sequence in (2, 3):
            unit.shop.offer(sequence)
            assert unit.update(url) == 0
            if unit.real:
                began = unit.run_until(lambda: unit.phase() == "offline" and time.monotonic())
                unit.run_until(lambda: unit.phase() == "ready")
                print(f"\nout of service for {time.monotonic() - began:.1f} s")
            works(unit, sequence)
    assert len(sent) == 4
    assert sum(sent[:2]) < 1_000_000
    assert unit.state.outcome == "updated to release 3"
    assert unit.update() == 0
    assert sorted(path.name for path in unit.layout.releases.iterdir()) == ["2", "3"]
    assert len(list(unit.layout.libraries.iterdir())) == 1
    print(f"\na code-only update fetched {sum(sent[:2])} bytes")


def test_the_updater_may_die_at_any_step(unit):
    rng, kills, sequence = random.Random(0), 0, 2
    unit.shop.offer(sequence)
    for step in itertools.count(1, 1 if unit.real else 4):
        status = unit.update(die_at=step)
        kills += status == -9
        if unit.state.trial:
            works(unit, sequence)
            if status == 0:
                break
            unit.shop.offer(sequence := sequence + 1)
        works(unit, sequence - 1)

    # And from nothing: in the midst of downloading, unpacking and compiling.
    unit.shop.wheels = [*unit.shop.wheels, wheel(unit.shop.key.parent, "extra", {"extra.py": ""})]
    shutil.rmtree(unit.layout.downloads / "wheels")
    unit.shop.offer(sequence + 1)
    for _ in range(15 if unit.real else 3):
        updater = unit.start("update", unit.shop.folder)
        time.sleep(rng.uniform(0.1, 15 if unit.real else 1.2))
        if updater.poll() is None:
            os.killpg(updater.pid, 9)
            kills += 1
        updater.wait()
        works(unit, unit.state.trial or unit.state.good)
    assert unit.update() == 0
    works(unit, sequence + 1)
    print(f"\nthe updater was killed {kills} times")


def test_the_launcher_may_die_at_any_step_of_a_trial(unit):
    for step in range(1, 11, 1 if unit.real else 3):
        unit.power_cut()
        unit.shop.offer(step + 1)
        assert unit.update() == 0
        unit.launcher = unit.start("launch", die_at=step)
        eventually(lambda: unit.launcher.poll() is not None or not unit.state.trial)
        works(unit, step + 1)


def test_a_release_that_never_finishes_its_trial_is_given_up(unit):
    unit.power_cut()
    unit.shop.offer(2, SABOTAGE["hangs"])
    unit.update()
    for left in (2, 1, 0):
        unit.run_until(lambda left=left: unit.state.tries_left == left)
        unit.power_cut()
    works(unit, 1)
    assert "never finished its trial" in unit.state.outcome


def test_a_bad_release_rolls_back_and_is_not_tried_again(unit):
    reasons = {"crashes": "crashed", "hangs": "hung", "freezes": "hung", "is blind": "its sensors"}
    for sequence, (fault, reason) in enumerate(reasons.items(), 2):
        unit.shop.offer(sequence, SABOTAGE[fault])
        assert (unit.update(), unit.state.trial) == (0, sequence)
        works(unit, 1)
        assert unit.state.outcome.startswith(f"release {sequence} was rolled back")
        assert reason in unit.state.outcome
        assert (unit.update(), unit.state.trial) == (0, 0)


def test_only_a_broker_that_worked_before_must_work_after(unit):
    if unit.real:  # a broker that is down
        unit.configuration += '[mqtt]\nbroker = "mqtt://127.0.0.1:1"\n'
        (unit.layout.home / "enose.toml").write_text(unit.configuration)
    unit.shop.offer(2)
    unit.update()
    works(unit, 2)
    unit.power_cut()
    with unit.layout.changing() as state:
        state.working = ["broker", "sensors"]
    unit.shop.offer(3)
    unit.update()
    works(unit, 2)
    assert "could not reach its broker" in unit.state.outcome
    eventually(lambda: unit.state.working == ["sensors"])
    unit.update()  # that was no final verdict
    works(unit, 3)


def test_what_is_not_rightly_signed_is_refused(unit, tmp_path):
    shop, listing = unit.shop, unit.shop.offer(3)
    signed = shop.folder / manifest.name("stable", PLATFORM)
    release.make_keys(tmp_path / "other")
    escaping = dataclasses.replace(listing.files[0])
    object.__setattr__(escaping, "name", "../../../escaped.whl")

    def changed(**fields):
        return dataclasses.replace(listing, **fields).sign(shop.key)

    for content, reason in [
        (listing.sign(tmp_path / "other/release"), "no valid signature"),
        (listing.sign(shop.key).replace(b'"sequence": 3', b'"sequence": 4'), "no valid signature"),
        (b"<html>Sign in to this network</html>", "no valid signature"),
        (changed(platform="data"), "no valid signature"),
        (changed(platform="riscv64-py3.11"), "platform riscv64"),
        (changed(channel="canary"), "channel canary"),
        (changed(sequence=0), "older than release 1"),
        (changed(updater=99), "newer updater"),
        (changed(files=[escaping]), "not a plain file name"),
    ]:
        signed.write_bytes(content)
        assert (unit.update(), unit.state.trial) == (1, 0)
        assert reason in unit.state.outcome
    signed.write_bytes(listing.sign(shop.key.with_name("spare")))
    file = shop.folder / "files" / listing.files[0].sha256
    file.write_bytes((sound := file.read_bytes())[::-1] + b"more")
    assert unit.update() == 1
    assert "signed hash" in unit.state.outcome
    assert not list(tmp_path.rglob("escaped.whl"))
    works(unit, 1)
    file.write_bytes(sound)
    unit.update()
    works(unit, 3)


def test_a_cut_download_resumes(unit):
    listing = unit.shop.offer(2)
    shutil.rmtree(unit.layout.downloads / "wheels")
    with unit.shop.served(cut_after=60_000) as (url, sent):
        assert unit.update(url) == 1
        works(unit, 1)
        assert unit.update(url) == 0
    signed = (unit.shop.folder / manifest.name("stable", PLATFORM)).stat().st_size
    assert sum(sent) == sum(file.size for file in listing.files) + 2 * signed
    works(unit, 2)


def test_a_full_disk_postpones_the_update(unit):
    slots, moved = unit.layout.base, unit.layout.base.with_name("moved")
    unit.power_cut()
    slots.rename(moved).with_name("enose").mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=1G", "none", slots], check=False
    ).returncode:
        moved.replace(slots)
        pytest.skip("only root can make a small disk")
    try:
        shutil.copytree(moved, slots, symlinks=True, dirs_exist_ok=True)
        unit.shop.offer(2)
        for left in (100_000_000, 0):
            with (slots / "filler").open("wb") as filler:
                os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(slots).free - left)
            assert unit.update() == 1
            works(unit, 1)
            (slots / "filler").unlink()
        assert "MB free" in unit.state.outcome
        assert unit.update() == 0
        works(unit, 2)
    finally:
        unit.power_cut()
        subprocess.run(["umount", "--lazy", slots], check=True)


def test_a_clock_in_1970_and_an_emptied_numba_cache_stop_nothing(unit):
    faketime = list(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"))
    if not faketime:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("libfaketime is not installed")
    unit.power_cut()
    if not unit.real:  # libfaketime hangs its timed waits, so it meets 1970 in the virtual machine
        unit.env |= {"LD_PRELOAD": str(faketime[0]), "FAKETIME": "@1970-01-02 00:00:00"}
    unit.shop.offer(2)
    assert unit.update() == 0
    for file in (cached := list(unit.layout.caches.rglob("*.nb?"))):
        file.write_bytes(b"")
    assert bool(cached) == unit.real
    unit.env = dict(os.environ)
    works(unit, 2)


def test_a_damaged_state_stops_nothing(unit, capfd):
    unit.shop.offer(2)
    unit.update()
    works(unit, 2)
    files = unit.layout.state_file, unit.layout.spare_state_file
    unit.power_cut()
    sound = unit.state
    for damage in (b"", bytes(99), b"\xff", b"[]", b'{"goo": 2}', b'{"good": "2"}', b'{"good": 7}'):
        files[0].write_bytes(damage)
        assert unit.state == sound
    for file in files:
        file.write_bytes(b"")
    assert unit.update() == 0
    works(unit, 2)
    assert json.loads(files[0].read_text())["previous"] == 1
    assert "Traceback" not in capfd.readouterr().err


def test_canary_reaches_a_stable_unit_only_when_promoted(unit):
    unit.shop.offer(2, channel="canary")
    assert (unit.update(), unit.state.trial) == (0, 0)
    release.promote(unit.shop.folder, unit.shop.key)
    unit.update()
    works(unit, 2)


def test_a_hung_service_dies_with_its_launcher(unit):
    pid = unit.launcher.pid
    (child,) = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    service = os.pidfd_open(int(child))
    signal.pidfd_send_signal(service, signal.SIGSTOP)
    unit.launcher.send_signal(signal.SIGABRT)  # as systemd's watchdog does
    assert select.select([service], [], [], 10)[0]


@pytest.mark.slow
def test_a_unit_that_release_0_1_0_installed_updates_and_rolls_back(tmp_path):
    source = released.check_out(tmp_path / "source")
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
    build = f"import deploy.release as r; r.wheelhouse({PLATFORM!r}, r.Path(r'{tmp_path}/old'))"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True)
    unit = Unit(
        tmp_path / "root", Shop(tmp_path, sorted((tmp_path / "old").glob("*.whl"))), 20, source
    )
    unit.real, unit.kept = True, set()
    shutil.copy(released.unpack_data(tmp_path / "data") / "enose.db", unit.layout.home)
    try:
        unit.shop.offer(1)
        assert unit.update() == 0
        works(unit, 1)
        unit.shop.wheels = release.wheelhouse(PLATFORM, tmp_path / "new")
        unit.shop.offer(2, SABOTAGE["is blind"])
        assert (unit.update(), unit.state.trial) == (0, 2)
        works(unit, 1)
        with closing(sqlite3.connect(unit.layout.home / "enose.db")) as db:
            assert db.execute(
                "SELECT * FROM alembic_version"
            ).fetchall()  # the trial did migrate it
        assert len(unit.enose("results").splitlines()) == len(unit.kept) == 30
        unit.shop.offer(3)
        assert unit.update() == 0
        works(unit, 3)
        assert len(unit.enose("results").splitlines()) == 31
        assert "A-17" in unit.enose("lots")
    finally:
        unit.power_cut()
        shutil.rmtree(unit.layout.base, ignore_errors=True)
