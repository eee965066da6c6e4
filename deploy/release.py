"""Make keys, and build, sign and publish releases into a static folder."""

import dataclasses
import json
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
_EXTRAS = {"aarch64": ["pi"], "x86_64": ["ni", "postgres"]}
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
    named = {"library.zip": library, "method.toml": method}
    files = [
        dataclasses.replace(store(out, [path])[0], name=name)
        for name, path in named.items()
        if path
    ]
    if not files:
        raise DeployError("give --library, --method or both")
    publish(out, key, Manifest(channel, DATA, sequence := next_sequence(out), "", files))
    return sequence


def promote(out: Path, key: Path) -> None:
    """Sign for the stable channel whatever the canary channel has that is newer."""
    found = {p: out / manifest.name("canary", p) for p in (*PLATFORMS, DATA)}
    if not (found := {platform: path for platform, path in found.items() if path.exists()}):
        raise DeployError(f"{out} has nothing on the canary channel")
    for platform, path in found.items():
        canary = manifest.verify(
            path.read_bytes(), key.with_name("allowed_signers"), "canary", platform
        )
        if canary.sequence > _sequence(out / manifest.name("stable", platform)):
            publish(out, key, dataclasses.replace(canary, channel="stable"))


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


def _run(*command: object) -> str:
    done = subprocess.run(
        [str(part) for part in command], capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise DeployError(done.stderr.strip()[-1500:])
    return done.stdout
