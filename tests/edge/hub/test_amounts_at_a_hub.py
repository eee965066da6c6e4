import pytest

from edge.errors import EnoseError
from edge.lab.lab import Lab
from tests.edge.cli.test_amounts import manifest, recording
from tests.edge.hub.test_fleet import online  # noqa: F401 - a fixture
from tests.servers import collecting
from tests.support import enose, eventually


@pytest.fixture
def hub(tmp_path, mosquitto):
    with Lab(tmp_path / "hub", hub=True) as opened, collecting(opened.home, mosquitto.url):
        yield opened


def test_a_hub_agrees_on_amounts_and_limits(lab, hub, online, tmp_path):  # noqa: F811
    enose("import", "--manifest", manifest(tmp_path), "--baseline", 20)
    enose("import", recording(tmp_path, 30, 100), "--baseline", 20, "--lot", "A")
    lab.set_limits("A", most=50)
    with online(lab):
        eventually(lambda: [lot.basis for lot in hub.lots()] == [lab.lot("A").basis])
        assert (hub.lot("A").outcome, hub.lot("A").amount) == ("pass", lab.lot("A").amount)
        eventually(lambda: len(hub.results()) == 26)
        assert hub.library().settings.amount_unit == "ppm"

        first = hub.results()[0].id
        hub.label(first, "tea", amount=1)
        eventually(lambda: hub.result(first).known_amount == 1)
    hub.set_limits("A", most=10)
    assert hub.lot("A").outcome == "fail"


def test_a_pool_s_file_must_be_named_as_one(tmp_path):
    with Lab(tmp_path, hub=True) as hub, pytest.raises(EnoseError, match=r"ends in \.zip"):
        hub.pool(["b", "c"], "a")
