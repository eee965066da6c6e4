"""A Debian machine under QEMU, with no network, and a root shell on its second serial port."""

import os
import re
import select
import subprocess
import time

from tests.servers import program

PACKAGES = "systemd-sysv,udev,dbus,kmod,procps,linux-image-cloud-amd64,python3,openssh-client"
SHELL = """
[Service]
ExecStart=/bin/sh -c 'stty raw -echo; echo shell-is-up; cat | /bin/sh 2>&1 | cat'
StandardInput=tty
TTYPath=/dev/ttyS1
"""


def image(folder, file, size, label="root"):
    file.unlink(missing_ok=True)
    mke2fs = program("mke2fs", "/sbin")
    subprocess.run([mke2fs, "-q", "-t", "ext4", "-L", label, "-d", folder, file, size], check=True)


class Machine:
    def __init__(self, folder):
        self._folder, self._qemu, self.cuts = folder, None, 0
        root = folder / "root"
        subprocess.run(
            [
                program("mmdebstrap"),
                "-q",
                "--variant=minbase",
                f"--include={PACKAGES}",
                "bookworm",
                root,
            ],
            check=True,
        )
        (root / "etc/systemd/system/shell.service").write_text(SHELL)
        (root / "etc/fstab").write_text("/dev/vda / ext4 defaults 0 1\n")
        image(root, folder / "disk", "4G")

    def boot(self, stick):
        """With that folder on a disk labelled ENOSE."""
        folder = self._folder
        image(stick, folder / "stick", "400M", "ENOSE")
        kernel, initrd = (
            next(folder.glob(f"root/boot/{name}-*")) for name in ("vmlinuz", "initrd.img")
        )
        options = f"""-nodefaults -display none -nic none -m 1024 -cpu Nehalem
            -kernel {kernel} -initrd {initrd} -serial file:{folder}/console -serial stdio
            -drive file={folder}/disk,format=raw,if=virtio
            -drive file={folder}/stick,format=raw,if=virtio"""
        line = "root=/dev/vda rw console=ttyS0 systemd.wants=shell.service"
        line += " systemd.journald.forward_to_console=1"
        command = [program("qemu-system-x86_64"), *options.split(), "-append", line]
        self._qemu = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self._read("shell-is-up", 300)

    def run(self, command, seconds=1800):
        self._qemu.stdin.write(f"({command}) </dev/null; echo status=$?.\n".encode())
        found = self._read(r"(?s)(.*)status=(\d+)\.", seconds)
        assert found[2] == "0", f"{command}: {found[1]}"
        return found[1].strip()

    def wait(self, condition, seconds=1800):
        self.run(f"until {condition}; do sleep 1; done", seconds)

    def cut_power(self):
        if self._qemu and self._qemu.poll() is None:
            self._qemu.kill()
            self._qemu.communicate()
            self.cuts += 1

    def _read(self, pattern, seconds):
        text, deadline = "", time.monotonic() + seconds
        while not (found := re.search(pattern, text)):
            waiting = select.select(
                [self._qemu.stdout], [], [], max(0, deadline - time.monotonic())
            )[0]
            assert waiting and self._qemu.poll() is None, (
                f"see {self._folder}/console; so far: {text}"
            )
            text += os.read(self._qemu.stdout.fileno(), 65536).decode(errors="replace")
        return found
