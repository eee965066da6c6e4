import numpy as np

from edge.config import Config
from edge.lab.rig import open_rig
from edge.unit.diagnosis import examine
from hal import Air


def faults(sabotage):
    with open_rig(Config(), sim=True, seed=0) as wired:
        wired.rig.clock.sleep(1000)
        sabotage(wired.bench)
        found = {f.check: f.detail for f in examine(wired.rig, Config().setup()) if not f.ok}
        assert wired.bench.air() is Air.STILL
    return found


def test_a_sound_rig_has_nothing_to_fix():
    assert faults(lambda bench: None) == {}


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
