"""What the updater says, and how to ask it to look."""

import json
import os
from pathlib import Path
from typing import Any


def outcome() -> str:
    return str(_state().get("outcome", ""))


def on_trial() -> bool:
    return bool(_state().get("trial"))


def request(home: Path) -> None:
    """systemd watches this file. The updater trusts only signatures, so anyone may ask."""
    (home / "update-now").write_text("")


def _state() -> dict[str, Any]:
    if not (path := os.environ.get("ENOSE_UPDATE_STATE")):
        return {}
    try:
        return dict(json.loads(Path(path).read_text()))
    except (OSError, TypeError, ValueError):  # it is the launcher's to mend
        return {"outcome": "the updater's state cannot be read"}
