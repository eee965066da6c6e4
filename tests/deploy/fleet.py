"""A release folder and a unit's tree, with a loop that restarts the launcher as systemd would."""

import http.server
import os
import py_compile
import signal
import sqlite3
import subprocess
import sys
import threading
import zipfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pip

from deploy import release
from deploy.layout import PLATFORM, Layout
from deploy.manifest import Manifest
from tests.support import QUICK_TOML, ROOT, eventually

# Keeps the same promises to the launcher as the product, and starts in no time.
TOY = """
import os, signal, socket, sqlite3, sys, time, toy_dependency
if sys.argv[1] == "check":
    print(17, 27)
    sys.exit("mistake" in open(sys.argv[2]).read() and "there is a mistake" or 0)
if sys.argv[1] == "run":
    signal.signal(signal.SIGUSR1, lambda *_: sys.exit())
    db = sqlite3.connect(os.environ["ENOSE_HOME"] + "/enose.db", isolation_level=None)
    db.executescript("PRAGMA journal_mode=WAL; CREATE TABLE IF NOT EXISTS records (id)")
    while True:
        db.execute("INSERT INTO records VALUES (?)", [os.urandom(8).hex()])
        beat = "WATCHDOG=1\\nX_WORKING=" + globals().get("WORKING", "sensors")
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as out:
            out.sendto(beat.encode(), "\\0" + os.environ["NOTIFY_SOCKET"][1:])
        time.sleep(0.05)
"""
# Each passes its self-test, and goes wrong only as the service.
SABOTAGE = {
    "crashes": "sys.exit(3)",
    "hangs": "import time; time.sleep(9999)",
    "freezes": "import socket; socket.socket.sendto = lambda s, *a, send=socket.socket.sendto: "
    "(send(s, *a), os.kill(os.getpid(), 19))",
    "is blind": "WORKING = ''\n    with suppress(ImportError):\n"
    "        from hal.sim.ads1115 import EmulatedAds1115 as chip; chip.read = lambda *_: bytes(2)",
}
# Runs the deploy program, and kills it and its children just before its Nth change to the world.
DYING = """
import os, runpy, sys
left = [int(sys.argv.pop(1))]
def hook(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    changes = "os.rename", "os.mkdir", "os.symlink", "shutil.rmtree", "subprocess.Popen"
    if writes or event in changes:
        left[0] -= 1
        if not left[0]:
            os.killpg(0, 9)
sys.addaudithook(hook)
runpy.run_module("deploy", run_name="__main__")
"""


def wheel(folder, name, files):
    path, info = folder / f"{name}-1-py3-none-any.whl", f"{name}-1.dist-info"
    metadata = {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in (files | metadata).items():
            archive.writestr(member, content)
    return path


def toy_wheels(folder):
    home, files = Path(pip.__file__).parents[1], {}
    for path in (home / "pip").rglob("*"):
        if path.is_file() and path.suffix not in (".pyc", ".exe"):
            files[name := str(path.relative_to(home))] = path.read_bytes()
            if path.suffix == ".py":  # compiled, or each run of pip would spend a second on it
                mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
                compiled = py_compile.compile(path, folder / "pyc", invalidation_mode=mode)
                files[f"{name}c"] = Path(compiled).read_bytes()
    return [
        wheel(folder, "enose", {"edge/__init__.py": "", "edge/__main__.py": TOY}),
        wheel(folder, "toy_dependency", {"toy_dependency.py": f"# {os.urandom(50_000).hex()}"}),
        wheel(folder, "pip", files),
    ]


class Shop:
    def __init__(self, folder, wheels):
        self.folder, self.key, self.wheels = folder / "releases", folder / "keys/release", wheels
        release.make_keys(self.key.parent)

    def offer(self, sequence, sabotage="", channel="stable"):
        """The same dependencies, and new code."""
        own = next(path for path in self.wheels if path.name.startswith("enose-"))
        lead = "import os, sys\nfrom contextlib import suppress\n"
        lead += f"if 'run' in sys.argv:\n    {sabotage}\n"
        with (
            zipfile.ZipFile(own) as old,
            zipfile.ZipFile(self.key.with_name(own.name), "w", 8) as new,
        ):
            for name in old.namelist():
                prefix = f"# {sequence}\n{lead if sabotage else ''}" * (name == "edge/__main__.py")
                new.writestr(name, prefix.encode() + old.read(name))
        files = release.store(self.folder, [Path(new.filename), *(set(self.wheels) - {own})])
        release.publish(
            self.folder, self.key, listing := Manifest(channel, PLATFORM, sequence, "1", files)
        )
        return listing

    @contextmanager
    def served(self, cut_after=None):
        """Yields its URL and the bytes sent. The first big file stops after `cut_after` bytes."""
        folder, sent, cuts = self.folder, [], [cut_after] if cut_after else []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                if not (path := folder / self.path[1:]).exists():
                    return self.send_error(404)
                start = int(self.headers.get("Range", "bytes=0-")[6:-1])
                body = path.read_bytes()[start:]
                self.send_response(206 if start else 200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                body = body[: cuts.pop()] if cuts and len(body) > cuts[0] else body
                sent.append(len(body))
                return self.wfile.write(body)

        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}", sent
            finally:
                server.shutdown()


class Unit:
    def __init__(self, root, shop, patience_s, source=ROOT):
        self.source = source  # of its launcher and updater
        self.layout, self.shop, self.env = Layout(root), shop, dict(os.environ)
        self.arguments, self.launcher = ["--root", str(root)], None
        self.layout.create()
        self.layout.signers.parent.mkdir(parents=True)
        self.layout.signers.write_text(shop.key.with_name("allowed_signers").read_text())
        self.configuration = (
            f"{QUICK_TOML}[sim]\nenabled = true\nspeed = 1e6\n[page]\nport = 0\n"
            f"[update]\nsettle_s = 0.5\npatience_s = {patience_s}\n"
        )
        (self.layout.home / "enose.toml").write_text(self.configuration)

    @property
    def state(self):
        return self.layout.state()

    def start(self, *command, die_at=0, **options):
        program = ["-c", DYING, str(die_at)] if die_at else ["-m", "deploy"]
        command = [sys.executable, "-B", *program, *self.arguments, *map(str, command)]
        return subprocess.Popen(
            command, cwd=self.source, env=self.env, start_new_session=True, **options
        )

    def update(self, place=None, **options):
        return self.start("update", place or self.shop.folder, **options).wait()

    def enose(self, *arguments):
        good = self.state.good
        command, env = self.layout.command(good, *arguments), self.layout.environment(good)
        return subprocess.run(command, env=env, check=True, capture_output=True, text=True).stdout

    def power_cut(self):
        with suppress(ProcessLookupError):
            os.killpg(self.launcher.pid, signal.SIGKILL)
        self.launcher.wait()

    def run_until(self, condition, seconds=120):
        def restart_always():
            if not self.launcher or self.launcher.poll() is not None:
                self.launcher = self.start("launch")
            return condition()

        return eventually(restart_always, seconds)

    def records(self):
        with (
            closing(sqlite3.connect(self.layout.home / "enose.db")) as db,
            suppress(sqlite3.OperationalError),
        ):
            return {id for (id,) in db.execute("SELECT id FROM records")}
        return set()

    def phase(self):
        with closing(sqlite3.connect(self.layout.home / "enose.db")) as db:
            return db.execute("SELECT status ->> 'state' FROM units").fetchone()[0]
