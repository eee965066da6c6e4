"""Each action, through each face, leaves the same stored state."""

import re
import shlex
import shutil
import time
from contextlib import closing, contextmanager

import msgspec
import pytest

from edge import Lab
from edge.config import Mqtt
from edge.link.uplink import Uplink
from edge.records import RunDetails, new_id
from edge.store import Store
from tests import bench
from tests.edge.web.client import Client
from tests.servers import Watcher
from tests.support import QUICK_TOML, SIM, enose, eventually, lab_of, serving

BAG = {"sample": "bag 9", "lot": "Q", "expected": "TEA"}
# The command line, MQTT's fields, and Python.
ACTIONS = [
    (
        "queue --sample 'bag 9' --lot Q --expected TEA",
        {"action": "queue", "ticket": BAG},
        lambda lab, **k: lab.queue([RunDetails(**BAG)], **k),
    ),
    (
        "queue --kind training --expected mate --library herbs",
        {"action": "queue", "ticket": {"kind": "training", "expected": "mate"}, "library": "herbs"},
        lambda lab, **k: lab.queue(
            [RunDetails(kind="training", expected="mate")], library="herbs", **k
        ),
    ),
    (
        "queue --kind blank",
        {"action": "queue", "tickets": [{"kind": "blank"}]},
        lambda lab, **k: lab.queue([RunDetails(kind="blank")], **k),
    ),
    (
        "queue --edit 1 --lot R --sample ''",
        {"action": "edit", "entry": "1", "details": {"lot": "R", "sample": None}},
        lambda lab, **k: lab.edit(1, {"lot": "R", "sample": None}, **k),
    ),
    (
        "queue --move 3 1",
        {"action": "move", "entry": "3", "position": 1},
        lambda lab, **k: lab.move(3, 1, **k),
    ),
    ("queue --skip", {"action": "remove", "entry": "1"}, lambda lab, **k: lab.remove(1, **k)),
    (
        "label a tea --specimen jar",
        {"action": "label", "result": "a", "label": "tea", "specimen": "jar"},
        lambda lab, **k: lab.label("a", "tea", "jar", **k),
    ),
    (
        "forget a tea0 tea1",
        {"action": "forget", "results": ["a", "tea0", "tea1"]},
        lambda lab, **k: lab.forget("a", "tea0", "tea1", **k),
    ),
    (
        "forget --undo tea0",
        {"action": "unforget", "result": "tea0"},
        lambda lab, **k: lab.unforget("tea0", **k),
    ),
    (
        "reclassify b",
        {"action": "reclassify", "result": "b"},
        lambda lab, **k: lab.reclassify("b", **k),
    ),
    (
        "amend b --lot M",
        {"action": "amend", "result": "b", "details": {"lot": "M"}},
        lambda lab, **k: lab.amend("b", lot="M", **k),
    ),
    ("void b", {"action": "void", "result": "b"}, lambda lab, **k: lab.void("b", **k)),
    ("void b --undo", {"action": "unvoid", "result": "b"}, lambda lab, **k: lab.unvoid("b", **k)),
    (
        "lot L --samples 1",
        {"action": "size", "lot": "L", "size": 1},
        lambda lab, **k: lab.set_size("L", 1, **k),
    ),
    (
        "lot M --most 5",
        {"action": "limits", "lot": "M", "limits": [None, 5.0]},
        lambda lab, **k: lab.set_limits("M", None, 5.0, **k),
    ),
    ("release L", {"action": "release", "lot": "L"}, lambda lab, **k: lab.release("L", **k)),
    (
        "rename tea chai",
        {"action": "rename", "label": "tea", "to": "chai"},
        lambda lab, **k: lab.rename("tea", "chai", **k),
    ),
    (
        "rename coffee chai --yes",
        {"action": "rename", "label": "coffee", "to": "chai", "confirm": True},
        lambda lab, **k: lab.rename("coffee", "chai", confirm=True, **k),
    ),
    (
        "sensors --without 2",
        {"action": "sensors", "without": [2]},
        lambda lab, **k: lab.go_without([2], **k),
    ),
    (
        "configure --library herbs --reaction 90",
        {"action": "configure", "library": "herbs", "settings": {"reaction_s": 90.0}},
        lambda lab, **k: lab.configure({"reaction_s": 90.0}, library="herbs", **k),
    ),
    ("library --rearm", {"action": "rearm"}, lambda lab, **k: lab.rearm(**k)),
    ("recalibrate", {"action": "recalibrate"}, lambda lab, **k: lab.recalibrate(**k)),
    ("forget --all", {"action": "forget", "all": True}, lambda lab, **k: lab.forget(all=True, **k)),
    ("forget --undo", {"action": "unforget"}, lambda lab, **k: lab.unforget(**k)),
    (
        "libraries --use herbs",
        {"action": "use", "library": "herbs"},
        lambda lab, **k: lab.use("herbs", **k),
    ),
    (
        "queue --clear",
        {"action": "remove", "all": True},
        lambda lab, **k: lab.remove(all=True, **k),
    ),
    (
        "libraries --delete herbs",
        {"action": "delete", "library": "herbs"},
        lambda lab, **k: lab.delete("herbs", **k),
    ),
]

RESULT, LIBRARY, WORKLIST = "/results/bench/", "/units/bench/library", "/units/bench/worklist"
# The same on the page, in order: a screen, its form, and what is typed. {0} is the first entry.
FORMS = [
    ("/", "run", BAG | {"on": "queue"}),
    ("/", "teach", {"label": "mate", "library": "herbs", "on": "queue"}),
    ("/", "run", {"kind": "blank", "on": "queue"}),
    (WORKLIST + "/{0}", "edit", {"lot": "R", "sample": ""}),
    (WORKLIST + "/{2}", "place", {"position": "1"}),
    (WORKLIST, "remove", {"on": "{0}"}),
    (RESULT + "a", "label", {"label": "tea", "specimen": "jar"}),
    (LIBRARY, "forget", {"results": ["a", "tea0", "tea1"]}),
    (RESULT + "tea0", "unforget", {}),
    (RESULT + "b", "reclassify", {}),
    (RESULT + "b", "amend", {"lot": "M"}),
    (RESULT + "b", "void", {}),
    (RESULT + "b", "unvoid", {}),
    ("/lots/one?name=L", "size", {"size": "1"}),
    ("/lots/one?name=M", "limits", {"most": "5"}),
    ("/lots/one?name=L", "release", {"on": "{basis}"}),
    (LIBRARY, "rename", {"label": "tea", "to": "chai"}),
    (LIBRARY, "rename", {"label": "coffee", "to": "chai", "confirm": ""}),
    (LIBRARY, "sensors", {"without": "2"}),
    (LIBRARY + "?library=herbs", "configure", {"reaction_s": "90"}),
    (LIBRARY, "rearm", {}),
    (LIBRARY, "recalibrate", {}),
    (LIBRARY, "empty", {}),
    (LIBRARY, "unforget", {}),
    (LIBRARY + "?library=herbs", "use", {}),
    (WORKLIST, "clear", {}),
    (LIBRARY + "?library=herbs", "delete", {}),
]


def state(lab):
    """Without the times, ids and numbers that differ from one try to the next."""
    libraries = [library.settings for library in lab.catalogue().all()]
    whole = lab.results(), lab.lots(), lab.worklist(), lab.libraries(), libraries, lab.changes()
    text = msgspec.json.encode(whole, order="sorted").decode()
    return re.sub(r"\d{4}-\d\d-\d\dT[\d:+]+|\b[0-9a-f]{24}\b|\d{8}-[0-9A-F]{6}", "", text)


@contextmanager
def command_line(lab, _):
    yield lambda action: enose(*shlex.split(action[0]), "--by", "QC", "--why", "a test")


@contextmanager
def python(lab, _):
    with Lab(lab.home.path) as own:
        yield lambda action: action[2](own, who="QC", why="a test")


@contextmanager
def mqtt(lab, broker):
    with (
        serving(lab.store, lab.home.config) as (service, *_),
        Uplink("bench", Mqtt(broker.url), lab.store, service.submit) as uplink,
        Watcher(broker.port, "enose/bench/reply") as watcher,
    ):
        service.listeners.append(uplink.announce)
        eventually(uplink.is_connected)

        def send(action):
            order = {"id": new_id(), "expires": time.time() + 60, "who": "QC", "why": "a test"}
            watcher.messages.clear()
            watcher.send("enose/bench/cmd", order | action[1])
            (reply,) = eventually(lambda: watcher.json("reply"))
            assert reply["ok"], reply

        yield send


@contextmanager
def page(lab, _):
    browser, forms = Client(lab), iter(FORMS)

    def send(_):
        def filled(text):
            ids = [entry.id for entry in lab.worklist()]
            return text.format(*ids, basis=lab.lot("L").basis) if isinstance(text, str) else text

        path, form, typed = next(forms)
        said = {key: filled(value) for key, value in typed.items()} | {"why": "a test"}
        if form not in ("run", "teach"):  # there, the name would be the run's operator too
            said["who"] = "QC"
        assert browser.send(filled(path), form, **said).status_code == 303, form

    yield send


FACES = [command_line, python, mqtt, page]


def test_every_face_stores_the_same(lab, home, tmp_path, monkeypatch, mosquitto):
    bench.stock(lab)
    bench.run(lab, "tea", "a", lot="L", expected="tea")
    bench.run(lab, "coffee", "b", lot="L", expected="tea")
    first, states = state(lab), {}
    lab.store.close()
    for face in FACES:
        monkeypatch.setenv(
            "ENOSE_HOME", str(copy := shutil.copytree(home, tmp_path / face.__name__))
        )
        with (
            closing(Store(copy / "enose.db")) as store,
            face(own := lab_of(store), mosquitto) as do,
        ):
            states[face] = [first]
            for action in ACTIONS:
                do(action)
                states[face].append(state(own))
    for n, action in enumerate(ACTIONS, 1):
        assert states[python][n] != states[python][n - 1], action[0]
        for face in FACES:
            assert states[face][n] == states[python][n], (face.__name__, action[0])


def test_python_measures_and_teaches_with_no_service(home):
    (home / "enose.toml").write_text(f"{QUICK_TOML}[sim]\nenabled = true\nspeed = 1e6")
    with Lab(home) as lab:
        assert lab.teach("tea", library="herbs").taught == "tea"
        assert lab.measure(library="herbs").library_size == 1
    assert not lab.home.service_is_running()
    assert Lab(home).measure().library_size == 0


def test_a_command_with_its_own_service_does_not_poll_the_store(home, monkeypatch):
    (home / "enose.toml").write_text(QUICK_TOML)
    monkeypatch.setattr("edge.cli.operate.on_termination", lambda stop: None)
    monkeypatch.setattr("edge.store.commands.Commands.issue", pytest.fail)
    assert enose("teach", "tea", *SIM, "--json")[0]["taught"] == "tea"
