"""Where things are on a unit, and the one file that says which release runs."""

import fcntl
import json
import os
import platform
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

MOST_FAILURES = 3
TRIES = 3
PLATFORM = f"{platform.machine()}-py{sys.version_info.major}.{sys.version_info.minor}"


@dataclass
class State:
    good: int = 0  # a sequence number; 0 is none
    previous: int = 0
    trial: int = 0
    tries_left: int = 0
    failures: dict[str, int] = field(default_factory=dict)
    working: list[str] = field(default_factory=lambda: ["sensors"])  # under the good release
    data: int = 0
    outcome: str = ""

    def fail(self, sequence: int, reason: str, *, final: bool) -> None:
        """A failure that may not be the release's own earns it another attempt."""
        count = MOST_FAILURES if final else self.failures.get(str(sequence), 0) + 1
        self.failures[str(sequence)] = count
        self.outcome = f"release {sequence} {reason}"
        if self.trial == sequence:
            self.trial = 0


@dataclass(frozen=True)
class Settings:
    """The [update] section of enose.toml."""

    url: str = ""
    channel: str = "stable"
    settle_s: float = 30.0
    patience_s: float = 300.0


class Layout:
    def __init__(self, root: Path = Path("/")) -> None:
        self.base = root / "opt/enose"
        self.home = root / "var/lib/enose"
        self.signers = root / "etc/enose/allowed_signers"
        self.boot = root / "boot/firmware"
        self.usb = root / "media/enose"
        self.program = self.base / "deploy.pyz"
        self.releases = self.base / "slots/releases"
        self.libraries = self.base / "slots/libraries"
        self.downloads = self.base / "slots/downloads"
        self.caches = self.base / "state/numba"
        self.state_file = self.base / "state/state.json"
        self.spare_state_file = self.base / "state/spare.json"

    def create(self) -> None:
        for folder in (self.home, self.releases, self.libraries, self.downloads, self.caches):
            folder.mkdir(parents=True, exist_ok=True)

    def command(self, sequence: int, *arguments: object) -> list[str]:
        python = self.releases / str(sequence) / "bin/python"
        return [str(python), "-I", "-m", "edge", *map(str, arguments)]

    def environment(self, sequence: int) -> dict[str, str]:
        ours = {
            "ENOSE_HOME": self.home,
            "ENOSE_UPDATE_STATE": self.state_file,
            "NUMBA_CACHE_DIR": self.caches / str(sequence),
        }
        return os.environ | {name: str(path) for name, path in ours.items()}

    def settings(self) -> Settings:
        file = self.home / "enose.toml"
        table = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file.exists() else {}
        section = _lower(_lower(table).get("update", {}))
        return Settings(**{key: section[key] for key in asdict(Settings()) if key in section})

    def state(self) -> State:
        """From the first sound copy, or else from the releases themselves."""
        copies = [file for file in (self.state_file, self.spare_state_file) if file.exists()]
        for file in copies:
            with suppress(OSError, ValueError, TypeError):
                if self._is_sound(state := State(**json.loads(file.read_bytes()))):
                    return state
        return self._rebuilt_state() if copies else State()

    @contextmanager
    def changing(self) -> Iterator[State]:
        """Read, change and durably replace the state, while nobody else does. It mends a copy."""
        with locked(self.state_file.parent):
            yield (state := self.state())
            content = json.dumps(asdict(state)).encode()
            for file in (self.state_file, self.spare_state_file):
                if not _holds(file, content):
                    replace_file(file, content)

    def _is_sound(self, state: State) -> bool:
        if any(
            type(value) is not type(getattr(State(), key)) for key, value in vars(state).items()
        ):
            return False
        return not state.good or (self.releases / str(state.good)).is_dir()

    def _rebuilt_state(self) -> State:
        """The newest release may never have passed its trial, so it has one now."""
        links = self.releases.glob("*/lib/*/site-packages/shared.pth")  # a build's last file
        names = [link.parents[3].name for link in links]
        built = sorted(int(name) for name in names if name.isdecimal())
        state = State(outcome="the updater's state was damaged, and has been rebuilt")
        if len(built) > 1:
            state.good, state.trial, state.tries_left = built[-2], built[-1], TRIES
        elif built:
            state.good = built[0]
        return state


def _holds(file: Path, content: bytes) -> bool:
    try:
        return file.read_bytes() == content
    except OSError:
        return False


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def replace_file(
    path: Path, content: bytes, mode: int = 0o644, owner: tuple[int, int] | None = None
) -> None:
    """After a power cut the file is whole: either the old one or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.new")
    partial.unlink(missing_ok=True)
    with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        if owner:
            os.fchown(file.fileno(), *owner)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _lower(table: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in table.items()}
