import pytest
from msgspec.structs import replace

from edge.config import Config
from edge.library.compatibility import mismatch
from edge.records import Method, window_s
from tests.support import synthetic


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"sensors": ("S1",)}, "the number of sensors is 1 here but 4"),
        ({"sensors": ("S1", "S3", "S2", "S4")}, "sensor 2 is S3 here but S2"),
        ({"origin": "simulated"}, "simulated here but real"),
        ({"baseline_s": 5}, "baseline_s"),
        ({"injection": "pump"}, "injection"),
        ({"differences": (1,)}, "differences"),
    ],
)
def test_a_difference_in_rig_or_protocol_is_named(change, named):
    setup = synthetic()[1]
    assert named in mismatch([setup], replace(setup, **change), Method())
    assert mismatch([setup], replace(setup, rate_hz=2), Method()) is None


def test_only_the_learned_method_can_shorten_its_protocol():
    full = Config().setup()
    short = replace(full, reaction_s=60, duration_s=80)
    assert mismatch([full], short, Method()) is None
    assert "reaction_s is 60" in mismatch([full], short, Method("paper"))
    assert "reaction_s is 200" in mismatch([short], full, Method())
    assert (window_s([full, full]), window_s([full], short)) == (300, 40)
