"""The parts of installing that need no system of their own. The rest is in test_machine.py."""

import subprocess

import pytest

from deploy import install, provision
from tests.deploy.fleet import Shop, Unit, toy_wheels
from tests.servers import program
from tests.support import ROOT

BOOKWORM = {"VERSION_CODENAME": "bookworm"}


def test_an_unsupported_system_is_refused():
    assert install.refusal(BOOKWORM, "aarch64", 64) is None
    assert "32-bit" in install.refusal(BOOKWORM, "aarch64", 32)  # a 64-bit kernel under a 32-bit OS
    assert "Old is not" in install.refusal(
        {"VERSION_CODENAME": "bullseye", "PRETTY_NAME": "Old"}, "aarch64", 64
    )


def test_the_boot_settings_are_written_once_and_keep_the_rest():
    once = provision.with_boot_block("[pi4]\narm_boost=1\n", ["17", "27"])
    assert once.startswith("[pi4]\narm_boost=1\n")
    assert "[all]\ndtparam=i2c_arm=on\n" in once
    assert provision.with_boot_block(once, ["17", "27"]) == once
    assert provision.with_boot_block(once, ["13"]) == once.replace("17,27", "13")


def test_the_bus_gets_a_rate_unless_the_owner_chose_one():
    assert "\ndtparam=i2c_arm_baudrate=400000\n" in provision.with_boot_block("", ["17"])
    assert "400000" in provision.with_boot_block("#dtparam=i2c_arm_baudrate=50000", ["17"])
    assert "400000" not in provision.with_boot_block("dtparam=i2c_arm_baudrate=50000", ["17"])


def test_a_file_on_the_boot_partition_configures_the_unit_only_if_sound(tmp_path):
    program("ssh-keygen")
    unit, boot = Unit(tmp_path, Shop(tmp_path, toy_wheels(tmp_path)), 2), tmp_path / "boot/firmware"
    unit.shop.offer(1)
    unit.update()
    boot.mkdir(parents=True)
    (boot / "config.txt").write_text("")
    (boot / "enose-ca.pem").write_text("certificate")
    for text, note, applied in [
        ("mistake", "there is a mistake", unit.configuration),
        ("", "applied", ""),
    ]:
        (boot / "enose.toml").write_text(text)
        assert unit.start("provision").wait() == 0
        assert note in (boot / "enose-result.txt").read_text()
        assert (unit.layout.home / "enose.toml").read_text() == applied
    assert sorted(path.name for path in boot.iterdir()) == ["config.txt", "enose-result.txt"]
    assert "gpio=17,27=op,dl" in (boot / "config.txt").read_text()
    assert (unit.layout.home / "enose-ca.pem").stat().st_mode & 0o777 == 0o600


def test_the_deploy_program_needs_only_the_standard_library():
    bare = subprocess.run(
        [program("python3"), "-S", "-m", "deploy", "--help"], cwd=ROOT, capture_output=True
    )
    assert b"uninstall" in bare.stdout


@pytest.mark.parametrize("wheel", ["lgpio==0.2", "adafruit-lgpio==0.2", "gpiod==2"])
def test_the_pins_avoid_the_gpio_traps(wheel):
    assert f"\n{wheel}" in (ROOT / "deploy/pins.txt").read_text()
