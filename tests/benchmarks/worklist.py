"""Run a worklist of 40 mixed ginsengs on a simulated unit. It runs in release 0.1.0's tree too."""

import json
import random
import sys
import tempfile
from pathlib import Path

from edge import config
from edge.records import Result, command
from edge.store import Store
from hal import Air
from hal.sim.odours import GINSENGS
from tests.support import eventually, serving

OPERATOR_S, SAMPLES = 30, 40


def main(preset, each):
    settings = config.parse(
        {"rig": {"backend": "nidaq"}, "protocol": {"preset": preset, "rate_hz": 2}}
    )
    store = Store(Path(tempfile.mkdtemp()) / "enose.db")
    with serving(store, settings) as (service, bench, news):
        cycle, clock, ends = service._instrument.cycle, bench.clock, []
        measure = cycle.measure
        cycle.measure = lambda run: (measure(run), ends.append(clock.now()))

        def run(odour, action="measure", **said):
            news.clear()
            bench.odour = odour
            service.submit(command(action, **said))
            result = eventually(lambda: next((n for n in news if isinstance(n, Result)), None), 90)
            back_at = ends[-1] + OPERATOR_S
            eventually(lambda: bench.air() is Air.STILL or clock.now() >= back_at)
            clock.sleep(back_at - clock.now())
            return result

        for odour in GINSENGS * each:
            run(odour, "teach", label=odour)
        odours, began = random.Random(0).choices(GINSENGS, k=SAMPLES), ends[-1]
        results = [run(odour) for odour in odours]
    right = [result.label == odour for result, odour in zip(results, odours, strict=True)]
    named = [ok for ok, r in zip(right, results, strict=True) if r.verdict == "identified"]
    per_hour = 3600 * SAMPLES / (ends[-1] - began)
    counts = {"correct": sum(right), "rightly": sum(named), "wrongly": named.count(False)}
    print(json.dumps({"per_hour": round(per_hour, 2), **counts}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
