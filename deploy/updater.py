"""Build a new release beside the running one, and offer it to the launcher.

It may be killed at any point. Until its last step, it has changed nothing that runs.
"""

import hashlib
import logging
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from collections.abc import Sequence
from pathlib import Path

from deploy import DeployError, manifest
from deploy.layout import MOST_FAILURES, PLATFORM, TRIES, Layout, locked
from deploy.manifest import DATA, Manifest
from deploy.source import Source

log = logging.getLogger(__name__)
_SPARE_BYTES = 150_000_000  # the service stops measuring when it has less than 100 MB
_STEP_S = 1800


def update(layout: Layout, places: list[str]) -> bool:
    """Look in each place for a release, and then for data. Returns whether all went well."""
    well = True
    with locked(layout.releases):
        for source in map(Source, places):
            for platform, take in ((PLATFORM, _stage), (DATA, _adopt)):
                try:
                    if offer := _offer(layout, source, platform):
                        take(layout, source, offer)
                except (DeployError, OSError) as error:
                    well = False
                    log.error("%s", error)
                    _tidy(layout)  # first, in case the disk is too full to record the outcome
                    with layout.changing() as state:
                        state.outcome = f"no update: {error}"[:300]
        _tidy(layout)
    return well


def _offer(layout: Layout, source: Source, platform: str) -> Manifest | None:
    channel = layout.settings().channel
    signed = source.read(manifest.name(channel, platform))
    return None if signed is None else manifest.verify(signed, layout.signers, channel, platform)


def _stage(layout: Layout, source: Source, release: Manifest) -> None:
    state, sequence = layout.state(), release.sequence
    if sequence < state.good:
        raise DeployError(f"release {sequence} is older than release {state.good}, which runs")
    if (
        state.trial
        or sequence == state.good
        or state.failures.get(str(sequence), 0) >= MOST_FAILURES
    ):
        return
    wheels = _download(layout, source, release)
    log.info(
        "building release %d (%s); fetched %d bytes", sequence, release.version, source.fetched
    )
    try:
        _build(layout, sequence, wheels)
    except subprocess.SubprocessError as error:
        _require_space(layout, 0)  # then it was not the release's fault
        with layout.changing() as state:
            state.fail(sequence, "could not be built", final=False)
        raise DeployError(f"release {sequence} could not be built: {_last_words(error)}") from error
    os.sync()
    with layout.changing() as state:
        if state.good:
            state.trial, state.tries_left = sequence, TRIES
            state.outcome = f"release {sequence} starts when the unit is idle"
        else:
            state.good, state.outcome = sequence, f"release {sequence} is installed"
    log.info("%s", state.outcome)


def _adopt(layout: Layout, source: Source, data: Manifest) -> None:
    state = layout.state()
    if data.sequence <= state.data or not state.good:
        return
    files = [f"--{path.stem}={path}" for path in _download(layout, source, data)]
    try:
        _run(layout.command(state.good, "adopt", *files), layout.environment(state.good))
    except subprocess.SubprocessError as error:
        raise DeployError(f"data {data.sequence} was refused: {_last_words(error)}") from error
    with layout.changing() as state:
        state.data, state.outcome = data.sequence, f"data {data.sequence} is adopted"


def _download(layout: Layout, source: Source, offer: Manifest) -> list[Path]:
    cache = layout.downloads / ("data" if offer.platform == DATA else "wheels")
    cache.mkdir(exist_ok=True)
    _keep_only(cache, {file.sha256 for file in offer.files})
    absent = [file for file in offer.files if not (cache / file.sha256).exists()]
    _require_space(layout, sum(file.size for file in absent))
    return [source.fetch(file, cache) for file in offer.files]


def _build(layout: Layout, sequence: int, wheels: list[Path]) -> None:
    """Releases with the same dependencies share them, so a code-only update writes little."""
    pip, own = (next(w for w in wheels if w.name.startswith(f"{n}-")) for n in ("pip", "enose"))
    others = sorted(set(wheels) - {pip, own})
    shared = layout.libraries / hashlib.sha256(repr([PLATFORM, others]).encode()).hexdigest()[:16]

    def install(folder: Path, chosen: list[Path]) -> None:
        unpacked = 0
        for wheel in chosen:
            with zipfile.ZipFile(wheel) as archive:
                unpacked += sum(member.file_size for member in archive.infolist())
        _require_space(layout, unpacked * 3 // 2)
        options = ["--isolated", "install", "--no-index", "--no-deps", "--target", folder]
        # pip unpacks in TMPDIR first, and /tmp may be a small RAM disk.
        _run(
            [sys.executable, "-I", pip / "pip", *options, *chosen],
            os.environ | {"TMPDIR": str(layout.libraries)},
        )

    _tidy(layout)
    if not shared.exists():
        install(partial := shared.with_suffix(".partial"), others)
        os.sync()
        partial.rename(shared)
    folder = layout.releases / str(sequence)
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    install(site, [own])
    (site / "shared.pth").write_text(str(shared))
    log.info("warming the kernels")
    _run(layout.command(sequence, "selftest"), layout.environment(sequence))


def _tidy(layout: Layout) -> None:
    """Delete whatever the state does not name, which includes anything half built."""
    state = layout.state()
    kept = {str(sequence) for sequence in (state.good, state.previous, state.trial)}
    _keep_only(layout.releases, kept)
    _keep_only(layout.caches, kept)
    links = layout.releases.glob("*/lib/*/site-packages/shared.pth")
    _keep_only(layout.libraries, {Path(link.read_text()).name for link in links})


def _keep_only(folder: Path, names: set[str]) -> None:
    for path in folder.iterdir():
        if path.name not in names:
            # Renamed first, so that a half-deleted folder is never taken for a whole one.
            shutil.rmtree(path.rename(folder / f"gone-{os.urandom(4).hex()}"), ignore_errors=True)


def _require_space(layout: Layout, needed: int) -> None:
    free = shutil.disk_usage(layout.base).free
    if free < needed + _SPARE_BYTES:
        raise DeployError(
            f"the disk has {free // 10**6} MB free, of {(needed + _SPARE_BYTES) // 10**6} needed"
        )


def _run(command: Sequence[object], environment: dict[str, str]) -> None:
    subprocess.run(
        list(map(str, command)),
        env=environment,
        check=True,
        capture_output=True,
        text=True,
        timeout=_STEP_S,
    )


def _last_words(error: subprocess.SubprocessError) -> str:
    lines = str(getattr(error, "stderr", None) or "it gave no reason").strip().splitlines()
    return lines[-1]
