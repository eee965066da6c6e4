"""Real servers on loopback, and a plain client to watch them."""

import itertools
import json
import os
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
from paho.mqtt.client import CallbackAPIVersion, Client

from edge.cli.hub import running_hub
from tests.support import eventually


def program(name, *folders):
    """Its path. Without it a test is skipped, except in CI."""
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def answers(port, host="127.0.0.1"):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


class Mosquitto:
    def __init__(self, folder):
        self._program, self._file = program("mosquitto", "/usr/sbin"), folder / "mosquitto.conf"
        self.port, self.process = free_port(), None
        self.url = f"mqtt://127.0.0.1:{self.port}"

    def __enter__(self):
        self.restart()
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def restart(self, settings="", whole=None):
        self.kill()
        text = (
            whole
            or f"{settings}\nsys_interval 1\nallow_anonymous true\nlistener {self.port} 127.0.0.1\n"
        )
        self._file.write_text(f"user root\n{text}")  # or, run by root, it could not read our files
        self.process = subprocess.Popen(
            [self._program, "-c", self._file], stderr=subprocess.DEVNULL
        )
        eventually(lambda: answers(self.port))


@contextmanager
def postgres():
    """Yields a function that makes an empty database and returns its URL."""
    tools = Path(program("pg_ctl", *Path("/usr/lib/postgresql").glob("*/bin"))).parent
    user, port, names = "postgres" if os.geteuid() == 0 else None, free_port(), itertools.count()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(tool, *arguments):
            command = [tools / tool, "-D", folder, *arguments]
            subprocess.run(command, user=user, cwd="/", check=True, stdout=subprocess.DEVNULL)

        def create():
            name, server = f"hub{next(names)}", f"postgresql://enose:hush@127.0.0.1:{port}"
            with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            return f"{server}/{name}"

        run("initdb", "--auth=trust", "--username=enose", "--no-sync", "--encoding=UTF8")
        run("pg_ctl", "start", "-o", f"-p {port} -h 127.0.0.1 -k {folder}")
        try:
            yield create
        finally:
            run("pg_ctl", "stop", "-m", "immediate")


class Watcher:
    """A subscriber that knows nothing of enose."""

    def __init__(self, port, topic="#", prepare=lambda client: None):
        self.messages, self.client = [], Client(CallbackAPIVersion.VERSION2)
        subscribed = threading.Event()
        self.client.on_message = lambda _client, _data, message: self.messages.append(message)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, 1)
        self.client.on_subscribe = lambda *_: subscribed.set()
        prepare(self.client)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        assert subscribed.wait(10)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()

    def send(self, topic, payload, retain=False):
        payload = json.dumps(payload) if isinstance(payload, dict) else payload
        self.client.publish(topic, payload, 1, retain).wait_for_publish(10)

    def payloads(self, kind):
        return [m.payload for m in self.messages[:] if m.topic.endswith(f"/{kind}")]

    def json(self, kind):
        return [json.loads(payload.partition(b"\n")[0]) for payload in self.payloads(kind)]


@contextmanager
def collecting(home, url):
    """A hub on its own thread. Yields its store."""
    home.override("mqtt", broker=url)
    home.override("page", enabled=False)
    with running_hub(home):
        yield home.hub_store


def holds_all(hub, unit):
    """Is each of the unit's records at the hub, with its trace bit for bit?"""
    return all(
        hub.records.get(r.id, r.unit) == r
        and hub.records.trace(r.id, r.unit) == unit.records.trace(r.id, r.unit)
        for r in unit.records
    )
