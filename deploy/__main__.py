"""python3 -m deploy, or python3 deploy.pyz from a release folder."""

import argparse
import logging
import os
import pwd
import sys
import tomllib
from pathlib import Path

from deploy import DeployError, install, launcher, provision, release, updater
from deploy.layout import Layout


def main() -> None:
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    os.umask(0o022)
    try:
        if sys.argv[1:2] == ["enose"]:  # before parsing, so that its options are left alone
            _enose(Layout(), sys.argv[2:])
        sys.exit(_dispatch(_parser().parse_args()))
    except (DeployError, OSError, tomllib.TOMLDecodeError) as error:
        sys.exit(f"Error: {error}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="deploy")
    parser.add_argument("--root", type=Path, default=Path("/"), help="a unit's tree, if not /")
    add = parser.add_subparsers(dest="command", required=True).add_parser

    add("keys", help="make signing keys").add_argument("folder", type=Path)
    build = add("release", help="build and sign a release")
    build.add_argument("--platform", action="append", choices=release.PLATFORMS)
    build.add_argument("--sequence", type=int, help="default: one more than the folder's last")
    data = add("data", help="sign a library or a method for the fleet")
    data.add_argument("--library", type=Path, help="from `enose export library`")
    data.add_argument("--method", type=Path, help="a TOML file with a [method] section")
    for signing in (build, data, add("promote", help="give the stable channel what canary has")):
        signing.add_argument("folder", type=Path, help="the folder that units fetch from")
        signing.add_argument("--key", type=Path, required=True)
    for staged in (build, data):
        staged.add_argument("--channel", choices=["canary", "stable"], default="canary")

    add("install", help="make this system a unit").add_argument("--hub", action="store_true")
    add("uninstall", help="remove the software and keep the data")
    add("update", help="look for an update now").add_argument("places", nargs="*")
    add("launch", help="run the service (for systemd)")
    add("provision", help="take enose.toml from the boot partition (for systemd)")
    return parser


def _dispatch(given: argparse.Namespace) -> int:
    layout = Layout(given.root.resolve())
    match given.command:
        case "keys":
            release.make_keys(given.folder)
        case "release":
            platforms = given.platform or release.PLATFORMS[:2]
            sequence = release.release(
                given.folder, given.key, platforms, given.channel, given.sequence
            )
            print(f"release {sequence} is on the {given.channel} channel")
        case "data":
            sequence = release.send_data(
                given.folder, given.key, given.channel, given.library, given.method
            )
            print(f"data {sequence} is on the {given.channel} channel")
        case "promote":
            release.promote(given.folder, given.key)
        case "install":
            install.install(layout, Path(sys.argv[0]).resolve().parent, hub=given.hub)
        case "uninstall":
            install.uninstall(layout)
        case "provision":
            provision.provision(layout, layout.boot)
        case "update":
            _become_owner(layout)
            places = given.places or filter(None, [str(layout.usb), layout.settings().url])
            return 0 if updater.update(layout, list(places)) else 1
        case "launch":
            return launcher.launch(layout)
    return 0


def _enose(layout: Layout, arguments: list[str]) -> None:
    """Run a command of the good release, as the unit's user."""
    _become_owner(layout)
    if os.geteuid() != layout.home.stat().st_uid:
        raise DeployError("run this with sudo")
    good = layout.state().good
    command = layout.command(good, *arguments)
    os.execve(command[0], command, layout.environment(good))


def _become_owner(layout: Layout) -> None:
    if os.geteuid() == 0 and (owner := pwd.getpwuid(layout.home.stat().st_uid)).pw_uid:
        os.initgroups(owner.pw_name, owner.pw_gid)
        os.setgid(owner.pw_gid)
        os.setuid(owner.pw_uid)
        os.environ["HOME"] = owner.pw_dir


if __name__ == "__main__":
    main()
