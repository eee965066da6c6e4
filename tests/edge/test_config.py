import pytest

from edge import config
from edge.errors import EnoseError


def load(home, text):
    (home / "enose.toml").write_text(text)
    return config.load(home / "enose.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[protocol]\nbaseline = 5", "protocol.baseline: did you mean baseline_s?"),
        ("k = 3", "move it under [method]"),
        ("[rig]\nunit = 'a'", "above the first [section]"),
        ("[rig]\nbackend = 'ni'", "rig.backend: use one of 'ads1115', 'nidaq', 'replay'"),
        ("[method]\nsignificance = 10", "method.significance: expected float < 1.0"),
        ("[method]\nsignificance = nan", "method.significance"),
        ("[ads1115]\naddresses = [0x50]", "ads1115.addresses[0]: use one of"),
        ("[ads1115]\nsamples_per_s = 8", "too slow"),
        ("[gpio]\nled = 17", "gpio.inlet_pump and gpio.led are both 17"),
        ("[gpio]\nvalve = 5", "pulled up at boot"),
        ("[protocol]\nwash_min_s = 999", "wash_min_s must not be above"),
        (f"[rig]\nsensors = {['a'] * 17}", "add to ads1115.buses"),
        ("unit = 'a/#'", "unit: use letters"),
        ("[rig", "enose.toml"),
    ],
)
def test_a_mistake_names_the_key_and_the_fix(home, text, message):
    with pytest.raises(EnoseError) as caught:
        load(home, text)
    assert message in str(caught.value)


def test_the_paper_preset_fixes_the_wash_and_can_be_overridden(home):
    protocol = load(home, '\ufeff[Protocol]\npreset = "paper"\nPurge_S = 60').protocol
    assert (protocol.wash_min_s, protocol.wash_max_s, protocol.purge_s) == (360, 360, 60)
