"""Turn a Debian or Raspberry Pi OS system into a unit or a hub, and back."""

import grp
import logging
import os
import platform
import pwd
import shutil
import subprocess
import sys
from importlib import resources
from pathlib import Path

from deploy import DeployError, manifest, provision
from deploy.layout import PLATFORM, Layout, replace_file
from deploy.source import Source

log = logging.getLogger(__name__)
_SYSTEMD = Path("/etc/systemd/system")
_WRAPPER = Path("/usr/local/bin/enose")
_MODULES = Path("/etc/modules-load.d/enose.conf")
_HUB = ["enose-hub.service"]
_UNIT = ["enose.service", "enose-update.timer", "enose-update.path"]
_WHEN_NEEDED = ["enose-provision.service", "media-enose.mount"]


def refusal(os_release: dict[str, str], machine: str, bits: int) -> str | None:
    if bits != 64 or machine not in ("aarch64", "x86_64"):
        return f"this is a {bits}-bit {machine} system, and Numba needs a 64-bit OS"
    if os_release.get("VERSION_CODENAME") not in ("bookworm", "trixie"):
        return (
            f"{os_release.get('PRETTY_NAME')} is not Raspberry Pi OS or Debian, Bookworm or Trixie"
        )
    return None


def install(layout: Layout, folder: Path, *, hub: bool) -> None:
    _check(layout, folder)
    if not any(user.pw_name == "enose" for user in pwd.getpwall()):
        _run("useradd", "--system", "--user-group", "--home-dir", layout.home, "enose")
    for group in {"i2c", "gpio"} & {group.gr_name for group in grp.getgrall()}:
        _run("usermod", "--append", "--groups", group, "enose")
    layout.create()
    layout.home.chmod(0o750)
    _run("chown", "-R", "enose:", layout.home, layout.releases.parent, layout.state_file.parent)
    if not layout.signers.exists():
        replace_file(layout.signers, (folder / "allowed_signers").read_bytes())
    replace_file(layout.program, (folder / "deploy.pyz").read_bytes())
    script = f'#!/bin/sh\nexec /usr/bin/python3 -I {layout.program} enose "$@"\n'
    replace_file(_WRAPPER, script.encode(), 0o755)

    log.info("building the release, which takes some minutes on a Pi")
    _stage_from_copy(layout, folder)
    for file in resources.files("deploy").joinpath("systemd").iterdir():
        replace_file(_SYSTEMD / file.name, file.read_bytes())
    if hub:  # it has no sensors to be judged by, so a newer release simply takes over
        with layout.changing() as state:
            if state.trial:
                state.previous, state.good, state.trial = state.good, state.trial, 0
    else:
        provision.provision(layout, folder, consume=False)
        if (layout.boot / "config.txt").exists():
            replace_file(_MODULES, b"i2c-dev\n")
    _run("systemctl", "daemon-reload")
    _run("systemctl", "enable", *(_HUB if hub else _UNIT + _WHEN_NEEDED))
    # A running unit is left to its launcher, which waits for the measurement to end.
    _run("systemctl", "--no-block", *(["restart", *_HUB] if hub else ["start", *_UNIT]))
    log.info("installed; on a Pi, reboot once so that I2C and the pin states take effect")


def uninstall(layout: Layout) -> None:
    if os.geteuid():
        raise DeployError("run this with sudo")
    files = [
        _SYSTEMD / file.name for file in resources.files("deploy").joinpath("systemd").iterdir()
    ]
    if present := [file.name for file in files if file.exists()]:
        _run("systemctl", "disable", "--now", *present)
    for file in (*files, _WRAPPER, _MODULES, layout.signers):
        file.unlink(missing_ok=True)
    shutil.rmtree(layout.base, ignore_errors=True)
    _run("systemctl", "daemon-reload")
    log.info("removed; kept are the data in %s, its user, and the safe pin states", layout.home)


def _check(layout: Layout, folder: Path) -> None:
    """Everything that can be refused, before anything changes."""
    if reason := refusal(
        platform.freedesktop_os_release(), platform.machine(), sys.maxsize.bit_length() + 1
    ):
        raise DeployError(reason)
    if not Path("/run/systemd/system").exists():
        raise DeployError("this system is not running systemd")
    if not shutil.which("ssh-keygen"):
        raise DeployError("ssh-keygen is missing: install openssh-client")
    if os.geteuid():
        raise DeployError("run this with sudo")
    channel = layout.settings().channel
    if (signed := Source(str(folder)).read(manifest.name(channel, PLATFORM))) is None:
        raise DeployError(
            f"{folder} has no {channel} release for {PLATFORM}: build one, and promote it"
        )
    signers = layout.signers if layout.signers.exists() else folder / "allowed_signers"
    manifest.verify(signed, signers, channel, PLATFORM)


def _stage_from_copy(layout: Layout, folder: Path) -> None:
    """The updater runs as the unit's user, who may not be allowed to read the stick."""
    copy = layout.base / "installing"
    shutil.rmtree(copy, ignore_errors=True)
    (copy / "files").mkdir(parents=True)
    channel = layout.settings().channel
    signed = Path(shutil.copyfile(folder / (name := manifest.name(channel, PLATFORM)), copy / name))
    try:
        for file in manifest.verify(signed.read_bytes(), layout.signers, channel, PLATFORM).files:
            shutil.copyfile(folder / "files" / file.sha256, copy / "files" / file.sha256)
        _run(sys.executable, "-I", layout.program, "update", copy)
    finally:
        shutil.rmtree(copy)


def _run(*command: object) -> None:
    if subprocess.run([str(part) for part in command], cwd="/", check=False).returncode:
        raise DeployError(f"`{' '.join(map(str, command))}` failed; the installer can be run again")
