import numpy as np

from edge.qc import controls
from edge.records import Result, RunDetails, Verdict
from tests.support import synthetic


def run(sequence=0, kind="sample", name=None, **fields):
    ticket = RunDetails(kind=kind, sample=name)
    return Result(
        id=f"r{sequence}",
        unit="u",
        verdict=Verdict.UNKNOWN,
        sequence=sequence,
        ticket=ticket,
        **fields,
    )


def flagged(*day):
    """Each run is "sample", or a control's name and outcome. Gives the flagged samples' places."""
    runs = []
    for place, words in enumerate(day, 1):
        name, _, outcome = words.partition(" ")
        kind = name if name in ("sample", "blank") else "standard"
        runs.append(run(place, kind, name, outcome=outcome or None))
    lapses = controls.lapses(runs)
    return [r.sequence for r in runs if controls.flags(r, lapses, r.sequence)]


def test_each_standard_has_its_own_history():
    assert flagged("ethanol pass", "sample", "sample", "new inconclusive", "ethanol fail") == [2, 3]
    assert flagged(
        "ethanol pass",
        "acetone pass",
        "sample",
        "acetone pass",
        "ethanol fail",
        "acetone pass",
        "sample",
    ) == [3, 7]


def test_a_doubt_ends_when_the_standard_or_its_successor_passes():
    failed = "sample", "ethanol pass", "sample", "ethanol fail", "sample"
    assert flagged(*failed, "ethanol fail", "ethanol pass", "sample") == [3, 5]
    assert flagged(*failed, "new inconclusive", "sample", "new pass", "sample") == [3, 5, 7]


def test_a_blank_speaks_only_for_what_follows():
    assert flagged("blank pass", "sample", "blank fail", "sample", "blank pass", "sample") == [4]


def test_a_steady_standard_seldom_fails_and_an_aged_sensor_is_named():
    rng, setup = np.random.default_rng(0), synthetic([1] * 16)[1]

    def standard(gain=1.0):
        responses = -0.3 * rng.normal(1, 0.03, 16) * np.where(np.arange(16) == 6, gain, 1)
        return run(setup=setup, responses=tuple(responses))

    charts = [[standard() for _ in range(5)] for _ in range(300)]
    assert sum(controls.judge_standard(standard(), c).outcome == "fail" for c in charts) <= 6
    assert all("sensor 7 " in controls.judge_standard(standard(0.6), c).reason for c in charts)
