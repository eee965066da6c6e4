"""Discovery messages: https://www.home-assistant.io/integrations/mqtt"""

from collections.abc import Iterator
from typing import Any

import msgspec

from edge import __version__
from edge.link.messages import topic
from edge.records import Result

BIRTH = "homeassistant/status"
_AVAILABLE = "{{ 'offline' if value_json.state == 'offline' else 'online' }}"
_SENSORS = {
    "state": "status",
    "backlog": "status",
    "verdict": "latest",
    "label": "latest",
    "confidence": "latest",
    "amount": "latest",
}
_NUMBERS = ("backlog", "confidence", "amount")


def discovery(unit: str) -> Iterator[tuple[str, bytes]]:
    device = {"identifiers": [f"enose_{unit}"], "name": f"enose {unit}", "sw_version": __version__}
    for name, source in _SENSORS.items():
        sensor = {
            "name": name.capitalize(),
            "unique_id": f"enose_{unit}_{name}",
            "state_topic": topic(unit, source),
            "value_template": f"{{{{ value_json.{name} }}}}",
            "availability_topic": topic(unit, "status"),
            "availability_template": _AVAILABLE,
            "device": device,
        }
        if name in _NUMBERS:  # or it is taken for text, and never plotted
            sensor["state_class"] = "measurement"
        yield f"homeassistant/sensor/{unit}/enose_{name}/config", msgspec.json.encode(sensor)


def latest(unit: str, result: Result) -> tuple[str, bytes]:
    """The newest verdict. The result topic will not do, since it also carries resent ones."""
    summary: dict[str, Any] = dict.fromkeys(("label", "confidence", "amount"))
    if result.verdict == "identified":
        summary |= {"label": result.label, "confidence": result.confidence, "amount": result.amount}
    return topic(unit, "latest"), msgspec.json.encode(
        {"version": 1, "verdict": result.verdict, **summary}
    )
