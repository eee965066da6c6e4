"""The folder that holds a unit's or a hub's configuration and data."""

import json
import logging
import os
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from msgspec.structs import replace

from edge import config
from edge.errors import EnoseError

if TYPE_CHECKING:
    from edge.store import Store

log = logging.getLogger(__name__)
METHOD_FILE = "fleet-method.toml"


class Home:
    def __init__(self, path: Path | str | None = None) -> None:
        self.path = home_path(path)
        self.config = config.with_method(
            config.load(self.path / "enose.toml"), self.path / METHOD_FILE
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for opened in {"store", "hub_store"} & set(self.__dict__):
            getattr(self, opened).close()

    def override(self, section: str, **values: Any) -> None:
        """Apply the command-line options that were given."""
        given = {key: value for key, value in values.items() if value is not None}
        changed = replace(getattr(self.config, section), **given)
        self.config = replace(self.config, **{section: changed})

    @cached_property
    def store(self) -> "Store":
        from edge.store import Store

        self.path.mkdir(parents=True, exist_ok=True)
        return Store(self.path / "enose.db")

    @cached_property
    def hub_store(self) -> "Store":
        """Never the unit's own file: a unit prunes what it believes a hub holds."""
        from edge.store import Store

        self.path.mkdir(parents=True, exist_ok=True)
        return Store(self.config.hub.database or self.path / "hub.db")

    @property
    def is_hub(self) -> bool:
        """Does this folder hold a hub, and no unit's results?"""
        if not (self.config.hub.database or (self.path / "hub.db").exists()):
            return False
        return not ((self.path / "enose.db").exists() and self.store.records.page(1))

    @property
    def mqtt(self) -> config.Mqtt:
        """With its files found relative to this folder."""
        files = {
            key: getattr(self.config.mqtt, key) for key in ("ca_file", "cert_file", "key_file")
        }
        return replace(self.config.mqtt, **{k: str(self.path / v) for k, v in files.items() if v})

    @property
    def unit(self) -> str:
        """As the service last ran, since it may have been given --unit."""
        return self.store.db.get("unit") or self.configured_unit

    @property
    def configured_unit(self) -> str:
        # Not the host name: every new Pi has the same one.
        known = self.config.unit or self.store.db.get("unit")
        return known or f"enose-{self.store.db.identity[:6]}"

    def take_configured_name(self) -> None:
        """Every name is remembered, so that a hub can follow a change."""
        db, name = self.store.db, self.configured_unit
        names = self.names or [db.get("unit") or name]
        db.put("names", json.dumps(names if names[-1] == name else [*names, name]))
        db.put("unit", name)

    @property
    def names(self) -> list[str]:
        return list(json.loads(self.store.db.get("names") or "[]"))

    def claim_hardware(self, wait_s: float = 0.2) -> AbstractContextManager[object] | None:
        """The lock that makes this process the service, or None if another one is."""
        return claim_hardware(self.path, wait_s)

    def service_is_running(self) -> bool:
        if lock := self.claim_hardware(wait_s=0):
            with lock:
                return False
        return True

    def mend(self, name: str = "enose.db") -> str | None:
        """Salvage the store if it is damaged. Returns what was lost, in words."""
        from edge.store import salvage, wreck

        if not ((self.path / name).exists() and wreck.examine(self.path / name)):
            return None
        log.error("%s", report := salvage.mend(self.path / name))
        return report


def home_path(given: Path | str | None = None) -> Path:
    # Absolute, because lgpio may change the working directory.
    return Path(given or os.environ.get("ENOSE_HOME") or "~/.enose").expanduser().resolve()


def claim_hardware(folder: Path, wait_s: float) -> AbstractContextManager[object] | None:
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    try:  # the wait outlasts another process that is only looking
        return FileLock(folder / "hardware.lock", thread_local=False).acquire(wait_s)
    except Timeout:
        return None


def check_name(name: str) -> str:
    try:
        return str(config.parse({"unit": name}).unit)
    except EnoseError as error:
        raise EnoseError(f"--{error}") from error
