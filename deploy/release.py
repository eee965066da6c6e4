"""Make keys, and build, sign and publish releases into a static folder."""

import dataclasses
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipapp
from pathlib import Path

from deploy import DeployError, manifest
from deploy.layout import replace_file
from deploy.manifest import DATA, File, Manifest

PLATFORMS = [f"{cpu}-py{python}" for cpu in ("aarch64", "x86_64") for python in ("3.11", "3.13")]
_PROJECT = Path(__file__).parents[1]
_PINS = _PROJECT / "deploy/pins.txt"
_EXTRAS = {"aarch64": ["pi", "postgres"], "x86_64": ["ni", "postgres"]}
_GLIBC = range(17, 37)  # Bookworm has 2.36


def make_keys(folder: Path) -> None:
    """Two, so that losing one does not strand the fleet. Keep the spare offline."""
    if folder.exists() and any(folder.iterdir()):
        raise DeployError(f"{folder} is not empty, and keys are never overwritten")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    lines = []
    for name in ("release", "spare"):
        _run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", name, "-f", folder / name)
        public = (folder / f"{name}.pub").read_text()
        lines.append(f'enose namespaces="enose-release,enose-data" {public}')
    (folder / "allowed_signers").write_text("".join(lines))


def wheelhouse(platform: str, folder: Path) -> list[Path]:
    """Every wheel for that platform, each with a hash from the pins, and our own."""
    cpu, python = platform.split("-py")
    (folder / "pip.in").write_text("pip")  # a unit's own Python may have none
    extras = [f"--extra={extra}" for extra in _EXTRAS[cpu]]
    # pip would judge markers by this machine's Python, so uv resolves and pip only fetches.
    resolve = [
        sys.executable,
        "-m",
        "uv",
        "pip",
        "compile",
        _PROJECT / "pyproject.toml",
        folder / "pip.in",
    ]
    target = [f"--python-version={python}", "--only-binary=:all:"]
    resolved = _run(
        *resolve, *extras, *target, f"--python-platform={cpu}-manylinux_2_36", "-c", _PINS
    )
    pins = re.findall(r"(?m)^\S+==\S+", resolved)
    tags = [f"--platform=manylinux_2_{minor}_{cpu}" for minor in _GLIBC]
    pip = [sys.executable, "-m", "pip"]
    _run(
        *pip,
        "download",
        "--no-deps",
        "-d",
        folder,
        *target,
        *tags,
        f"--platform=manylinux2014_{cpu}",
        *pins,
    )
    pinned = _PINS.read_text()
    for wheel in folder.glob("*.whl"):
        if manifest.sha256(wheel) not in pinned:
            raise DeployError(f"{wheel.name} has no hash in {_PINS.name}: run `make pins`")
    _run(*pip, "wheel", "--no-deps", "-w", folder, _PROJECT)
    return sorted(folder.glob("*.whl"))


def release(out: Path, key: Path, platforms: list[str], channel: str, sequence: int | None) -> int:
    sequence = sequence or next_sequence(out)
    for platform in platforms:
        with tempfile.TemporaryDirectory() as scratch:
            wheels = wheelhouse(platform, Path(scratch))
            version = next(w.name.split("-")[1] for w in wheels if w.name.startswith("enose-"))
            publish(out, key, Manifest(channel, platform, sequence, version, store(out, wheels)))
    write_installer(out, key)
    return sequence


def send_data(out: Path, key: Path, channel: str, library: Path | None, method: Path | None) -> int:
    """A unit sees only the last list, so that also holds whichever of the two is not sent now."""
    named = {"library.zip": library, "method.toml": method}
    given = {name: path for name, path in named.items() if path}
    if not given:
        raise DeployError("give --library, --method or both")
    sequence = next_sequence(out)
    files = _standing_data(out, key, {channel, "stable"})
    with tempfile.TemporaryDirectory() as scratch:
        # Copies, so that what is signed is what was checked.
        copies = {name: Path(shutil.copyfile(p, Path(scratch, name))) for name, p in given.items()}
        for name in files.keys() - given.keys():
            if not files[name].matches(stored := out / "files" / files[name].sha256):
                raise DeployError(f"the {name} that was sent before is damaged: send it again too")
            shutil.copyfile(stored, Path(scratch, name))
        check_data(Path(scratch))
        for file in store(out, list(copies.values())):
            files[file.name] = dataclasses.replace(file, since=sequence)
    publish(out, key, Manifest(channel, DATA, sequence, "", list(files.values())))
    return sequence


def check_data(folder: Path) -> None:
    """Only the product knows a sound library or method. It is run, since it cannot be imported."""
    options = [f"--{path.stem}={path}" for path in sorted(folder.iterdir())]
    no_settings = os.environ | {"ENOSE_HOME": str(folder / "home")}
    try:
        _run(sys.executable, "-m", "edge", "check-data", *options, environment=no_settings)
    except DeployError as error:
        reason = str(error).removeprefix("Error: ").replace(f"{folder}{os.sep}", "")
        raise DeployError(f"nothing was signed: {reason}") from error


def promote(out: Path, key: Path) -> None:
    """Sign for the stable channel whatever the canary channel has that is newer."""
    found = [canary for p in (*PLATFORMS, DATA) if (canary := _signed(out, key, "canary", p))]
    if not found:
        raise DeployError(f"{out} has nothing on the canary channel")
    for canary in found:
        if canary.sequence > _sequence(out / manifest.name("stable", canary.platform)):
            files = canary.files
            if canary.platform == DATA:
                files = list(_standing_data(out, key, {"canary", "stable"}).values())
            publish(out, key, dataclasses.replace(canary, channel="stable", files=files))


def _standing_data(out: Path, key: Path, channels: set[str]) -> dict[str, File]:
    """The newest library and the newest method on those channels."""
    files = [
        dataclasses.replace(file, since=file.since or listing.sequence)
        for channel in channels
        if (listing := _signed(out, key, channel, DATA))
        for file in listing.files
    ]
    return {file.name: file for file in sorted(files, key=lambda file: file.since)}


def _signed(out: Path, key: Path, channel: str, platform: str) -> Manifest | None:
    """Verified, because whoever can write to the folder must not get anything signed."""
    if not (path := out / manifest.name(channel, platform)).exists():
        return None
    return manifest.verify(path.read_bytes(), key.with_name("allowed_signers"), channel, platform)


def store(out: Path, paths: list[Path]) -> list[File]:
    (out / "files").mkdir(parents=True, exist_ok=True)
    files = [File(path.name, path.stat().st_size, manifest.sha256(path)) for path in paths]
    for path, file in zip(paths, files, strict=True):
        if not file.matches(out / "files" / file.sha256):
            shutil.copyfile(path, out / "files" / file.sha256)
    return files


def publish(out: Path, key: Path, listing: Manifest) -> None:
    replace_file(out / manifest.name(listing.channel, listing.platform), listing.sign(key))


def write_installer(out: Path, key: Path) -> None:
    shutil.copyfile(key.with_name("allowed_signers"), out / "allowed_signers")
    with tempfile.TemporaryDirectory() as scratch:
        skipped = shutil.ignore_patterns("__pycache__", _PINS.name)
        shutil.copytree(_PROJECT / "deploy", Path(scratch, "deploy"), ignore=skipped)
        zipapp.create_archive(
            scratch, out / "deploy.pyz", main="deploy.__main__:main", compressed=True
        )


def next_sequence(out: Path) -> int:
    return 1 + max(map(_sequence, out.glob("*.signed")), default=0)


def _sequence(signed: Path) -> int:
    text = signed.read_text() if signed.exists() else '{"sequence": 0}'
    return int(json.loads(text[text.index("{") :])["sequence"])


def _run(*command: object, environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(
        list(map(str, command)), env=environment, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise DeployError(done.stderr.strip()[-1500:])
    return done.stdout
