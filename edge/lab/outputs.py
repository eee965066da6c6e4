"""Which outputs drive the pumps, even by a settings file that has a mistake in it."""

import codecs
import difflib
import logging
import re
from pathlib import Path

from edge import config
from edge.config import Config, Gpio, Nidaq
from edge.errors import EnoseError
from hal.outputs import Outputs

log = logging.getLogger(__name__)
_LOADS = ("inlet_pump", "outlet_pump", "valve")
_SETTING = re.compile(r"(\w+)[ \t]*[=:][^\w\n]*([\w-]+)")


def outputs_of(settings: Config) -> Outputs:
    pins = tuple(settings.gpio.wiring[name] for name in _LOADS)
    return Outputs(settings.rig.backend, pins, settings.gpio.chip, settings.nidaq.device)


def real_outputs(file: Path) -> Outputs | None:
    """None if the file chooses the simulator."""
    try:
        settings = config.load(file)
    except (EnoseError, OSError) as error:
        log.warning("%s; going by what can be read of it", error)
        return _salvage(_text_of(file))
    return None if settings.sim.enabled else outputs_of(settings)


def _text_of(file: Path) -> str:
    try:
        content = file.read_bytes()
    except OSError:
        return ""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell saves
    text = content.decode("utf-16" if wide else "utf-8", errors="replace")
    return re.sub("#.*", "", text)


def _salvage(text: str) -> Outputs | None:
    """Take each `key = value` by itself. What is missing or senseless has its default."""
    if re.search(r"(?i)\[sim\][^\[]*\benabled\s*=\s*true", text):
        return None
    found: dict[str, str] = {key.lower(): value for key, value in _SETTING.findall(text)}

    def value(key: str) -> str:
        return found.get(_nearest(key, list(found)), "")

    def number(key: str) -> int | None:
        return int(value(key)) if value(key).isdecimal() else None

    def pin(key: str) -> int:
        given = number(key)
        return given if given and 4 <= given <= 27 else Gpio().wiring[key]

    backend = _nearest(value("backend").lower(), ["ads1115", "nidaq", "replay"])
    device = value("device")
    return Outputs(
        backend or ("nidaq" if device else "ads1115"),
        tuple(map(pin, _LOADS)),
        number("chip"),
        device or Nidaq().device,
    )


def _nearest(word: str, candidates: list[str]) -> str:
    """Near enough to be a slip of the finger, and not so far as inlet is from outlet."""
    return next(iter(difflib.get_close_matches(word, candidates, n=1, cutoff=0.8)), "")
