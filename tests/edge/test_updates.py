import pytest

from edge import updates


@pytest.mark.parametrize("damage", [b"", b"\xff", b"[1]"])
def test_a_damaged_updater_state_is_reported_and_stops_no_service(tmp_path, monkeypatch, damage):
    (tmp_path / "state.json").write_bytes(damage)
    monkeypatch.setenv("ENOSE_UPDATE_STATE", str(tmp_path / "state.json"))
    assert "cannot be read" in updates.outcome()
