"""Every screen of a hub that holds 100,000 results from 1,000 units. One unit made half of them."""

import subprocess
import time
import urllib.request

from msgspec.structs import replace

from edge.lab.lab import Lab
from edge.link import messages
from edge.records import Phase, RunDetails, Status, new_id
from tests import bench
from tests.benchmarks.timing import best, once, report, spell
from tests.servers import answers, free_port
from tests.support import ENOSE, eventually

RESULTS, UNITS, IN_A_LOT, BATCH = 100_000, 1000, 40, 5000
BIG = "/units/unit-0"
SCREENS = [
    *("/", "/?name=unit-77", BIG, f"{BIG}/now", "/units/unit-77", f"{BIG}/worklist"),
    *(f"{BIG}/library", f"{BIG}/controls", f"{BIG}/changes", "/units/absent"),
    *("/results", "/results?before=99", "/results?q=absent", "/results?q=tea+unit-77"),
    *("/results?unit=unit-0", "/results?lot=L-1250", "/results?outcome=fail", "/results?doubt=y"),
    *("/results?since=2020-01-01&kind=sample", "/results/unit-0/tea0", "/results/unit-0/r49999"),
    *("/lots", "/lots?outcome=pass", "/lots?unit=unit-0", "/lots?q=absent"),
    *("/lots/one?name=L-1250", "/lot?name=L-1250", "/people"),
]


def stock(lab, hub):
    """One run in twenty is a control, and on every tenth unit the last of those failed."""
    members, (*_, standard) = bench.stock(lab), bench.set_limits(lab)
    sample = bench.run(lab, "tea", lot="L", expected="tea")
    blank = replace(standard, ticket=RunDetails(kind="blank"))
    worklist = tuple(replace(sample.ticket, id=new_id(), sample=f"bag {n}") for n in range(20))
    status = Status(state=Phase.READY, time=1, libraries=tuple(lab.libraries()), worklist=worklist)
    hub.store.fleet.report({f"unit-{n}": status for n in range(UNITS)})

    def result(n):
        each = RESULTS // 2 // UNITS
        unit = (n - RESULTS // 2) // each if n >= RESULTS // 2 else 0
        said = {"id": f"r{n}", "unit": f"unit-{unit}", "sequence": 100 + n}
        if n % 20 == 0:
            failed = unit % 10 == 0 and n >= RESULTS // 2 and n % each >= each - 20
            return replace(
                blank if n % 40 else standard, outcome="fail" if failed else "pass", **said
            )
        ticket = replace(sample.ticket, lot=f"L-{n // IN_A_LOT}", sample=f"drum {n % IN_A_LOT}")
        return replace(sample, ticket=ticket, **said)

    def take(results):
        hub.store.intake.take_results([(r, messages.encode(r).decode()) for r in results])

    take([replace(member, unit="unit-0") for member in members])
    for member in members:
        packed = lab.store.records.trace_of(member)
        part = messages.Part("unit-0", member.id, member.trace_sha256, len(packed), 0, packed)
        hub.store.intake.take_parts([part])
    for start in range(0, RESULTS, BATCH):
        take([result(n) for n in range(start, start + BATCH)])
    hub.register.refresh()


def test_screens(lab, hub_home, mosquitto, spawn):
    stock(lab, hub := Lab(hub_home, hub=True))
    options = "--broker", mosquitto.url, "--port", (port := free_port())
    spawn(*ENOSE, "hub", *options, home=hub_home.path, stderr=subprocess.DEVNULL)
    eventually(lambda: answers(port))

    def fetch(path):
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}") as response:
                return response.read().decode()
        except urllib.error.HTTPError as error:
            assert (error.code, "absent" in path) == (404, True)
            return ""

    floor = best(lambda: fetch("/static/icon.svg"))
    for path in SCREENS:
        first = once(lambda path=path: fetch(path))
        eventually(lambda path=path: time.sleep(0.1) or "Evaluating" not in fetch(path), 120)
        what = f"{path} on {hub.store.db.engine.name}"
        report(what, best(lambda path=path: fetch(path)), "a static file", floor)
        print(f"; the first time, {spell(first)}", end="")
    assert "100,024 results" in fetch("/results")
    assert "1,000 units, of which <strong>100</strong>" in fetch("/")
