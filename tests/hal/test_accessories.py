import numpy as np
import pytest

from edge import config
from edge.lab.rig import open_rig
from edge.records import Result
from hal import sht4x, ssd1306
from tests.support import QUICK, eventually, measure, serving

BOTH = config.parse(
    {"protocol": QUICK | {"rate_hz": 10}, "accessories": {"sht4x": True, "ssd1306": True}}
)


def test_the_checksum_is_the_datasheet_s():
    assert sht4x.crc(bytes.fromhex("beef")) == 0x92


@pytest.mark.parametrize(("fitted", "core_idle"), [(True, False), (True, True), (False, False)])
def test_they_never_delay_a_sample(fitted, core_idle):
    with open_rig(BOTH, sim=True, seed=0) as wired:
        wired.bench.buses[0].core_idle = core_idle
        chips, display = wired.bench.buses[0].chips, wired.rig.display
        screen = chips[ssd1306.ADDRESS]
        if not fitted:
            del chips[ssd1306.ADDRESS], chips[sht4x.ADDRESS]
        trace = measure(BOTH, wired, lambda phase: display.show([phase * 3] * 4))
    assert np.abs(trace.time_s - np.arange(700) / 10).max() < 0.001
    assert (screen.lit and screen.memory == display._wanted) == fitted


def test_the_weather_is_logged_and_the_verdict_is_shown(store):
    with serving(store, BOTH) as (_, bench, news):
        bench.press()
        (result,) = eventually(lambda: [item for item in news if isinstance(item, Result)])
        expected = ssd1306.Ssd1306(None, bench.clock)
        expected.show(["unclassified"])
        eventually(lambda: bench.buses[0].chips[ssd1306.ADDRESS].memory == expected._wanted)
    assert any(expected._wanted)
    assert (result.temperature_c, result.humidity_pct) == (23.5, 55.0)
