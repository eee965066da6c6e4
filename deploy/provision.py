"""Configure a unit that has no screen, from files on its boot partition."""

import logging
import re
import subprocess
from pathlib import Path

from deploy.layout import Layout, replace_file

log = logging.getLogger(__name__)
_BEGIN, _END = "# enose: begin", "# enose: end"


def with_boot_block(config_txt: str, outputs: list[str]) -> str:
    """Enable I2C, drive the outputs low from boot, and release them when their owner dies."""
    rest = re.sub(rf"(?s)\n*{_BEGIN}.*?{_END}", "", config_txt).rstrip("\n")
    block = [
        "[all]",
        "dtparam=i2c_arm=on",
        "dtparam=strict_gpiod",
        f"gpio={','.join(outputs)}=op,dl,pd",
    ]
    if not re.search(r"(?m)^[^#\n]*i2c\w*_baudrate", rest):
        # An idle Pi 4 runs the bus at 0.4 of this, so the default would fall to 40 kHz.
        block.append("dtparam=i2c_arm_baudrate=400000")
    return "\n".join([rest, "", _BEGIN, *block, _END, ""])


def provision(layout: Layout, folder: Path, *, consume: bool = True) -> None:
    """Take enose.toml and enose-*.pem if the configuration is sound, and leave a note."""
    offered, candidate = folder / "enose.toml", layout.home / "offered.toml"
    if offered.exists():
        _give(layout, offered, candidate)
        verdict = _check(layout, candidate)
        if verdict.returncode == 0:
            secrets = [*folder.glob("enose-*.pem"), offered]
            for file in secrets:
                _give(layout, file, layout.home / file.name)
            for file in secrets * consume:  # anyone can read a boot partition
                file.unlink()
        note = (
            verdict.stderr.replace(str(candidate), offered.name).strip() or "enose.toml was applied"
        )
        candidate.unlink()
        log.info("%s", note)
        if consume:
            (folder / "enose-result.txt").write_text(f"{note}\n")
    config_txt = layout.boot / "config.txt"
    if config_txt.exists() and (
        outputs := _check(layout, layout.home / "enose.toml").stdout.split()
    ):
        old = config_txt.read_text()
        if (new := with_boot_block(old, outputs)) != old:
            replace_file(config_txt, new.encode())


def _give(layout: Layout, source: Path, target: Path) -> None:
    owner = layout.home.stat()
    replace_file(target, source.read_bytes(), 0o600, (owner.st_uid, owner.st_gid))


def _check(layout: Layout, file: Path) -> subprocess.CompletedProcess[str]:
    """The release knows what a sound configuration is. It prints the output pins."""
    good, owner = layout.state().good, layout.home.stat()
    command, environment = layout.command(good, "check", file), layout.environment(good)
    return subprocess.run(
        command,
        env=environment,
        user=owner.st_uid,
        group=owner.st_gid,
        capture_output=True,
        text=True,
        check=False,
    )
