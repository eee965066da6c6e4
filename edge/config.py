"""The one TOML file that describes the rig, the protocol and the method."""

import difflib
import math
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from edge.errors import EnoseError
from edge.records import Label, Level, Method, Name, Seconds, Setup, Timing

Duration = Annotated[float, Meta(gt=0, le=86_400)]
Volts = Annotated[float, Meta(gt=0, le=24)]
Port = Annotated[int, Meta(ge=0, le=65535)]
Pin = Annotated[int, Meta(ge=4, le=27)]  # 0 to 3 belong to the EEPROM and I2C

_PAPER_TYPES = (800, 813, 813, 816, 821, 822, 822, 826, 830, 832, 800, 2620, 2600, 2602, 2610, 2611)
_KEYWORDS = ("backend", "preset", "injection", "name")  # their values may be in any letter case
_PRESETS = {"paper": {"wash_min_s": 360, "wash_max_s": 360, "warm_up_max_s": 150}}


class RigSettings(Struct, frozen=True):
    backend: Literal["ads1115", "nidaq", "replay"] = "ads1115"
    sensors: Annotated[tuple[Label, ...], Meta(min_length=1, max_length=256)] = tuple(
        f"TGS{number}" for number in _PAPER_TYPES
    )
    circuit_v: Volts = 5.0


class Ads1115(Struct, frozen=True):
    buses: tuple[Annotated[int, Meta(ge=0)], ...] = (1,)
    addresses: tuple[Literal[0x48, 0x49, 0x4A, 0x4B], ...] = (0x48, 0x49, 0x4A, 0x4B)
    samples_per_s: Literal[8, 16, 32, 64, 128, 250, 475, 860] = 128
    supply_v: Annotated[float, Meta(ge=2, le=5.5)] = 5.0
    divider: Annotated[float, Meta(gt=0, le=1)] = 1.0


class Gpio(Struct, frozen=True):
    # These pins are pulled down at boot, so nothing switches on before the software starts.
    inlet_pump: Pin = 17
    outlet_pump: Pin = 27
    valve: Pin = 22
    button: Pin = 23
    led: Pin = 24
    buzzer: Pin = 25
    chip: Annotated[int, Meta(ge=0)] | None = None

    @property
    def wiring(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in self.__struct_fields__ if name != "chip"}


class Accessories(Struct, frozen=True):
    sht4x: bool = False
    ssd1306: bool = False
    font: str | None = None


class Nidaq(Struct, frozen=True):
    device: Name = "Dev1"


class Replay(Struct, frozen=True):
    files: tuple[str, ...] = ()


class Protocol(Struct, frozen=True):
    preset: Literal["adaptive", "paper"] = "adaptive"
    rate_hz: Annotated[float, Meta(ge=0.5, le=1000)] = 10.0
    warm_up_min_s: Seconds = 150.0
    warm_up_max_s: Seconds = 1800.0
    wash_min_s: Seconds = 20.0
    wash_max_s: Seconds = 600.0
    steady_per_min: Level = 0.01
    baseline_s: Annotated[float, Meta(ge=1, le=3600)] = 20.0
    injection: Literal["syringe", "pump"] = "syringe"
    pump_s: Duration = 10.0
    reaction_s: Duration = 200.0
    purge_s: Seconds = 120.0
    stop_early: bool = True
    blank_limit: Level = 0.03
    min_response: Annotated[float, Meta(ge=0, lt=1)] = 0.02

    @property
    def duration_s(self) -> float:
        return self.baseline_s + self.reaction_s + self.purge_s

    @property
    def adapts(self) -> bool:
        """To the sample. Otherwise every run keeps the published timing."""
        return self.preset == "adaptive"

    @property
    def timing(self) -> Timing:
        return Timing(**{name: getattr(self, name) for name in Timing.__struct_fields__})


class Mqtt(Struct, frozen=True):
    broker: str | None = None
    username: str | None = None
    password: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    home_assistant: bool = False


class Page(Struct, frozen=True):
    enabled: bool = True
    host: str = "127.0.0.1"
    port: Port | None = None
    password: Annotated[str, Meta(min_length=8)] | None = None


class Certificate(Struct, frozen=True):
    lab: Label | None = None  # its name, and perhaps its address


class Hub(Struct, frozen=True):
    database: str | None = None
    mqtt_port: Port = 1883


class Update(Struct, frozen=True):
    """Read by the updater and the launcher."""

    url: Annotated[str, Meta(pattern="^(https?://|/|$)")] = ""
    channel: Literal["canary", "stable"] = "stable"
    settle_s: Duration = 30.0
    patience_s: Annotated[float, Meta(gt=0, le=800)] = 300.0


class Sim(Struct, frozen=True):
    enabled: bool = False
    speed: Annotated[float, Meta(gt=0)] = 1.0


class Storage(Struct, frozen=True):
    min_free_mb: Annotated[int, Meta(ge=1)] = 100


class Config(Struct, frozen=True):
    unit: Name | None = None
    rig: RigSettings = RigSettings()
    ads1115: Ads1115 = Ads1115()
    gpio: Gpio = Gpio()
    accessories: Accessories = Accessories()
    nidaq: Nidaq = Nidaq()
    replay: Replay = Replay()
    protocol: Protocol = Protocol()
    method: Method = Method()
    storage: Storage = Storage()
    mqtt: Mqtt = Mqtt()
    page: Page = Page()
    certificate: Certificate = Certificate()
    hub: Hub = Hub()
    update: Update = Update()
    sim: Sim = Sim()

    def setup(self, *, simulated: bool = False) -> Setup:
        """How this rig records."""
        rig, protocol = self.rig, self.protocol
        ceilings = {"ads1115": self.ads1115.supply_v / self.ads1115.divider, "nidaq": 10.0}
        return Setup(
            origin="replayed" if self.replay.files else "simulated" if simulated else "measured",
            sensors=rig.sensors,
            signal="volts",
            rate_hz=protocol.rate_hz,
            baseline_s=protocol.baseline_s,
            duration_s=protocol.duration_s,
            reaction_s=protocol.reaction_s,
            injection=protocol.injection,
            pump_s=protocol.pump_s if protocol.injection == "pump" else None,
            circuit_v=rig.circuit_v,
            ceiling_v=min(rig.circuit_v, ceilings.get(rig.backend, math.inf)),
        )


def load(path: Path) -> Config:
    """Read the file, or give the defaults if there is none."""
    if not path.exists():
        return Config()
    try:
        return parse(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError as error:
        raise EnoseError(f"{path} is not UTF-8 text: save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, EnoseError) as error:
        raise EnoseError(f"{path}: {error}") from error


def with_method(config: Config, path: Path) -> Config:
    """A fleet's method takes the place of the unit's own."""
    return msgspec.structs.replace(config, method=load(path).method) if path.exists() else config


def parse(table: dict[str, Any]) -> Config:
    table = _known_keys(table, Config(), "")
    if isinstance(protocol := table.get("protocol"), dict):
        table["protocol"] = _PRESETS.get(str(protocol.get("preset")), {}) | protocol
    try:
        config = msgspec.convert(table, Config)
    except msgspec.ValidationError as error:
        raise EnoseError(_explain(error)) from error
    if conflict := _conflict(config):
        raise EnoseError(conflict)
    return config


def _known_keys(table: dict[str, Any], defaults: Struct, prefix: str) -> dict[str, Any]:
    known = {}
    for typed, value in table.items():
        key, fields = typed.lower(), defaults.__struct_fields__
        if key not in fields:
            raise EnoseError(f"unknown key {prefix}{typed}: {_suggest(key, fields)}")
        section = getattr(defaults, key)
        if isinstance(section, Struct) and isinstance(value, dict):
            value = _known_keys(value, section, f"{key}.")
        known[key] = value.lower() if key in _KEYWORDS and isinstance(value, str) else value
    return known


def _suggest(key: str, fields: tuple[str, ...]) -> str:
    for name in Config.__struct_fields__:
        if key in getattr(getattr(Config(), name), "__struct_fields__", ()):
            return f"move it under [{name}]"
    if key in Config.__struct_fields__:
        return "move it above the first [section]"
    close = difflib.get_close_matches(key, fields, n=1)
    return f"did you mean {close[0]}?" if close else f"use one of {', '.join(fields)}"


def _explain(error: msgspec.ValidationError) -> str:
    complaint, _, place = str(error).partition(" - at `$.")
    key = place.rstrip("`")
    kind: Any = msgspec.inspect.type_info(Config)
    for part in re.findall(r"[a-z]\w*", key):
        kind = next(field.type for field in kind.fields if field.name == part)
    kind = getattr(kind, "item_type", kind)
    if isinstance(kind, msgspec.inspect.LiteralType):
        complaint = f"use one of {', '.join(map(repr, kind.values))}"
    elif "regex" in complaint:
        complaint = {"update.url": "use http://, https:// or a folder"}.get(
            key, "use letters, digits, - and _"
        )
    return f"{key}: {complaint[0].lower()}{complaint[1:]}".replace("`", "")


def _conflict(config: Config) -> str | None:
    """Settings that are each fine but do not go together."""
    protocol, adc, sensors = config.protocol, config.ads1115, len(config.rig.sensors)
    for phase in ("warm_up", "wash"):
        if getattr(protocol, f"{phase}_min_s") > getattr(protocol, f"{phase}_max_s"):
            return f"protocol.{phase}_min_s must not be above protocol.{phase}_max_s"
    if protocol.injection == "pump" and protocol.pump_s > protocol.reaction_s:
        return "protocol.pump_s must not be above protocol.reaction_s, which includes it"
    if protocol.duration_s * protocol.rate_hz * sensors > 4_000_000:
        return "a recording would pass 4 million readings: lower protocol.rate_hz"
    if config.accessories != Accessories() and config.rig.backend == "nidaq":
        return "[accessories] need the I2C bus of the ads1115 backend: remove them"
    users: dict[int, str] = {}
    for name, pin in config.gpio.wiring.items():
        if users.setdefault(pin, name) != name:
            return f"gpio.{users[pin]} and gpio.{name} are both {pin}: give each its own pin"
        if pin <= 8 and name in ("inlet_pump", "outlet_pump", "valve"):
            return f"gpio.{name} = {pin} is pulled up at boot, switching it on: use 9 to 27"
    if config.rig.backend == "replay" and not config.replay.files:
        return 'rig.backend = "replay" needs replay.files, a list of recordings'
    if config.rig.backend == "nidaq" and sensors > 16:
        return f"rig.sensors lists {sensors}, but a USB-6211 has 16 inputs"
    if config.rig.backend == "ads1115":
        for key in ("buses", "addresses"):
            if len(set(getattr(adc, key))) < len(getattr(adc, key)):
                return f"ads1115.{key} lists one twice"
        if sensors > (inputs := 4 * len(adc.buses) * len(adc.addresses)):
            return (
                f"rig.sensors lists {sensors}, but there are {inputs} inputs: add to ads1115.buses"
            )
        if min(sensors, 4) * 1.12 / adc.samples_per_s > 1 / protocol.rate_hz:
            return "ads1115.samples_per_s is too slow for protocol.rate_hz: raise it or lower that"
    return None
