import numpy as np
import pytest

from edge import config
from edge.cli.wiring import wiring_checks
from edge.hosting import Hardware
from edge.lab.home import Home
from edge.lab.rig import open_rig
from edge.unit.diagnosis import examine
from edge.unit.whiff import WhiffTest
from hal import Air
from tests.support import QUICK_TOML, configured

BACKENDS = ["ads1115", "nidaq"]


def faults(sabotage, backend="ads1115", seed=0, age_s=1000):
    settings = config.parse({"rig": {"backend": backend}})
    with open_rig(settings, sim=True, seed=seed) as wired:
        wired.rig.clock.sleep(age_s)
        sabotage(wired.bench)
        found = {f.check: f.detail for f in examine(wired.rig, settings.setup()) if not f.ok}
        assert wired.bench.air() is Air.STILL
    return found


def guided_faults(sabotage, settings, without=()):
    with open_rig(settings, sim=True, seed=0) as wired:
        wired.rig.clock.sleep(1000)
        wired.bench.odour = "alcohol"
        sabotage(wired.bench)
        test = WhiffTest(wired.rig, settings.setup(), settings.protocol, lambda words: None)
        found = {f.check: f.detail for f in test.run(without) if not f.ok}
        assert not any(wired.bench.daq.lines if wired.bench.daq else wired.bench.air().value)
    return found


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_sound_rig_has_nothing_to_fix_cold_or_warm(backend):
    for seed, age_s in enumerate((0, 20, 1000)):
        assert faults(lambda bench: None, backend, seed, age_s) == {}


def test_noise_from_the_supply_is_no_ghost():
    def ripple(bench):
        steady, rng = bench.volts, np.random.default_rng(0)
        bench.daq._volts = lambda time_s: np.multiply(steady(time_s), rng.normal(1, 0.005))

    assert not any("ghost" in detail for detail in faults(ripple, "nidaq").values())


@pytest.mark.parametrize(("backend", "word"), [("ads1115", "floating"), ("nidaq", "ghosting")])
@pytest.mark.parametrize("unplugged", [[5], [12], [0, 9, 15], [*range(6, 16)]], ids=str)
def test_each_open_input_is_named(backend, word, unplugged):
    found = faults(lambda bench: [bench.unplug(channel) for channel in unplugged], backend)
    assert [int(check.split()[1]) - 1 for check in found] == unplugged
    assert all(word in detail for detail in found.values())


def test_a_still_input_and_a_copy_are_named_even_if_something_drives_them():
    def copy(bench):
        bench.broken[5] = lambda v: 0.9 * bench.chamber.volts(bench.clock.now())[4]
        bench.broken[8] = lambda v: 0.56

    found = faults(copy)
    assert list(found) == ["sensor 6 (TGS822)", "sensor 9 (TGS830)"]
    assert "ghosting sensor 5" in found["sensor 6 (TGS822)"]
    assert "floating" in found["sensor 9 (TGS830)"]


def test_each_bad_sensor_gets_its_remedy():
    rng = np.random.default_rng(0)
    broken = {0: lambda v: 0.0, 1: lambda v: 5.0, 2: lambda v: rng.uniform(0.3, 0.9)}
    found = faults(lambda bench: bench.broken.update(broken))
    assert [detail.split()[2] for detail in found.values()] == ["open;", "saturated;", "noisy;"]


def test_a_missing_chip_and_a_sagging_supply_are_found():
    def sag(bench):
        bench.broken = dict.fromkeys(
            range(16), lambda v: v if bench.air() is Air.STILL else 0.96 * v
        )

    assert "0x49" in faults(lambda bench: bench.buses[0].chips.pop(0x49))["converters"]
    assert "own supply" in faults(sag)["pumps"]


@pytest.mark.parametrize(
    ("settings", "cue"),
    [("", "Inject now"), ('injection = "pump"\n[rig]\nbackend = "nidaq"', "sample inlet")],
)
def test_a_sound_rig_passes_the_guided_test(home, capsys, settings, cue):
    (home / "enose.toml").write_text(QUICK_TOML + settings)
    with Home() as opened:
        checks = list(wiring_checks(opened, Hardware(sim=True, seed=0), (), guided=True))
    assert [found for found in checks if not found.ok] == []
    assert sum("by itself" in found.detail for found in checks) == 16
    assert [found.check for found in checks[-2:]] == ["purge", "scan"]
    assert cue in capsys.readouterr().err


@pytest.mark.parametrize(("backend", "word"), [("ads1115", "floating"), ("nidaq", "ghost of")])
def test_the_whiff_shows_an_input_that_does_not_respond_by_itself(backend, word):
    found = guided_faults(
        lambda bench: (bench.unplug(5), bench.unplug(9)), configured(backend), without=(10,)
    )
    assert list(found) == ["response of sensor 6 (TGS822)"]
    assert word in found["response of sensor 6 (TGS822)"]


def test_the_whiff_shows_dead_pumps_a_missed_injection_and_a_slow_scan():
    def dead_pumps(bench):
        bench.chamber._air = lambda: Air.STILL

    def no_alcohol(bench):
        bench.odour = "air"

    def slow_bus(bench):
        bench.buses[0].core_idle = True

    assert list(guided_faults(dead_pumps, configured("nidaq"))) == ["purge"]
    assert list(guided_faults(no_alcohol, configured("nidaq"))) == ["whiff"]
    assert list(guided_faults(slow_bus, configured(rate_hz=20, wash_max_s=20))) == ["scan"]
