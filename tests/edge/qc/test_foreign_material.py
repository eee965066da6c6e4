"""Can a pass be trusted? The figures of docs/figures.md, with floors just under them."""

from collections import Counter

import numpy as np
import pytest

from edge.config import Config
from edge.conformal import untaught
from edge.conformal.classifier import Classifier
from edge.conformal.model import Samples
from edge.features import extract
from edge.provenance import stamp
from edge.qc.lots import decide
from edge.records import Method, RunDetails, window_s
from edge.traces import Trace
from hal.sim.odours import GINSENGS
from tests import real
from tests.benchmarks import stock
from tests.support import delayed, enose, write_recording


def library_without(samples, rows):
    return Classifier(samples.take(np.delete(np.arange(len(samples)), rows)), Method())


def outcome(library, rows, claim):
    runs = [
        stamp(library.assess(x), "r", "u", None, ticket=RunDetails(expected=claim)) for x in rows
    ]
    found = decide(runs)
    assert found.outcome != "pass" or found.p_values[claim] > found.significance
    return found.outcome


@pytest.mark.parametrize(("name", "most"), [("ginseng", 0.33), ("dendrobium", 0.4), ("wine", 0.16)])
def test_a_class_left_out_is_seldom_identified(data, name, most):
    summary = untaught.summary(untaught.study(real.samples(name), Method()))
    print(f"\n{name}: {summary}")
    assert summary.rate <= most


@pytest.mark.parametrize(
    ("name", "least"), [("ginseng", 0.9), ("dendrobium", 0.64), ("wine", 0.82)]
)
def test_one_class_alone(data, name, least):
    accepted, refused = real.one_class_rates(real.samples(name))
    print(f"\n{name}: accepted {np.mean(accepted):.1%}, refused {np.mean(refused):.1%}")
    assert np.mean(accepted) >= 0.88
    assert np.mean(refused) >= least


def test_each_wine_bottle_as_a_lot(data):
    wine, tally = real.samples("wine"), Counter()
    labels = np.array(wine.labels)
    lacking = {c: library_without(wine, np.flatnonzero(labels == c)) for c in set(wine.labels)}
    for rows in wine.by_specimen():
        library, truth = library_without(wine, rows), wine.labels[rows[0]]
        likest = lacking[truth].assess(wine.features[rows[0]]).label
        for runs in (1, 3):
            x = wine.features[rows[:runs]]
            for claim in lacking:
                kind = "genuine" if claim == truth else "false"
                tally[kind, runs] += outcome(library, x, claim) == "pass"
            tally["untaught", runs] += outcome(lacking[truth], x, likest) == "pass"
    print(f"\npasses: {dict(tally)}")
    assert tally["genuine", 1] >= 23
    assert tally["genuine", 3] >= 24
    assert max(tally["false", 1], tally["false", 3]) <= 2
    assert max(tally["untaught", 1], tally["untaught", 3]) <= 3


def test_wine_that_is_late_or_at_half_the_rate(data):
    wine, recordings = real.samples("wine"), real.recordings("wine")
    window = window_s([recordings[0].setup])
    changes = {f"{s} s late": lambda trace, s=s: delayed(trace, s) for s in (0, 5, 15)}
    changes["half the rate"] = lambda trace: Trace(trace.time_s[::2], trace.values[::2])
    right = Counter()
    for rows in wine.by_specimen():
        library = library_without(wine, rows)
        for row in rows:
            trace, setup, _ = recordings[row]
            for name, change in changes.items():
                found = library.assess(extract(change(trace), setup, Method(), window))
                right[name] += (found.verdict, found.label) == ("identified", wine.labels[row])
    print(f"\nidentified rightly, of 300: {dict(right)}")
    assert min(right.values()) >= max(260, right["0 s late"] - 4)


@pytest.mark.parametrize("count", [10, pytest.param(100, marks=pytest.mark.slow)])
def test_simulated_lots_of_thirty_drums(count):
    rng, setup = np.random.default_rng(0), Config().setup()

    def measure(odour, drum=None):
        return extract(stock.trace(odour, setup, rng, drum, rate_hz=1), setup, Method(), 300)

    labels, ids = GINSENGS * 20, [str(n) for n in range(180)]
    library = Classifier(Samples(np.array([*map(measure, labels)]), labels, ids, ids), Method())

    def lot(name, odours, claim):
        runs, waiting = [], list(odours)
        for _ in range(3):
            for drum in waiting:
                found = library.assess(measure(odours[drum], f"{name} {drum}"))
                runs.append(
                    stamp(found, "r", "u", None, ticket=RunDetails(expected=claim, sample=drum))
                )
            decision = decide(runs)
            waiting = [sample.sample for sample in decision.samples if sample.retest]
        return decision.outcome

    genuine, mixed = Counter(), Counter()
    for n in range(count):
        drums = {f"drum {d}": GINSENGS[n % 3] for d in range(1, 31)}
        genuine[lot(f"good {n}", drums, GINSENGS[n % 3])] += 1
        mixed[lot(f"bad {n}", drums | {"drum 30": GINSENGS[5 + n % 4]}, GINSENGS[n % 3])] += 1
    print(f"\ngenuine {dict(genuine)}, with an American drum {dict(mixed)}")
    assert genuine["pass"] >= 0.85 * count
    assert genuine["fail"] <= 0.05 * count
    assert mixed["fail"] >= 0.95 * count


TEA, COFFEE = (0.5, 0.3, 0.8, 0.4), (0.8, 0.6, 0.3, 0.4)


def teach(folder, label, heights, count, first_seed=0):
    seeds = range(first_seed, first_seed + count)
    files = [write_recording(folder / f"{label}{n}.csv", heights, n) for n in seeds]
    enose("import", *files, "--label", label, "--separate")


def test_one_class_quotes_no_figure_that_means_nothing(tmp_path):
    teach(tmp_path, "tea", TEA, 25)
    files = [write_recording(tmp_path / f"{n}.csv", h, 100) for n, h in enumerate([TEA, COFFEE])]
    tea, coffee = enose("classify", *files, "--json")
    assert (tea["verdict"], tea["confidence"], coffee["verdict"]) == ("identified", None, "unknown")
    assert tea["credibility"] == tea["p_values"]["tea"] < 1
    assert "confidence" not in enose("classify", files[0])
    (report,) = enose("evaluate", "--json")
    assert (report["accuracy"], report["untaught"]) == (None, {})
    assert "correct" not in enose("evaluate")
    enose("report", "library", page := tmp_path / "library.html")
    assert "100.0 %" not in page.read_text()


def test_a_manifest_names_drums_and_a_later_label_fails_a_lot(tmp_path):
    teach(tmp_path, "tea", TEA, 20)
    teach(tmp_path, "coffee", COFFEE, 20, 20)
    teach(tmp_path, "mate", (0.2, 0.9, 0.2, 0.9), 1)  # one specimen must spoil no other lot
    rows = [("A", "bag", TEA), ("B", "drum 1", TEA), ("B", "drum 2", COFFEE)]
    lines = [
        f"{write_recording(tmp_path / f'{n}.csv', heights, 100 + n).name},,{lot},tea,{sample}"
        for n, (lot, sample, heights) in enumerate(rows)
    ]
    (tmp_path / "m.csv").write_text("\n".join(["file,label,lot,expected,sample", *lines]))
    bag, *_ = enose("import", "--manifest", tmp_path / "m.csv", "--json")
    assert bag["untaught"]["rate"] == 0
    assert "PASS: it is typical" in enose("lot", "A")
    assert "FAIL: drum 2: tea is ruled out" in enose("lot", "B")

    for _ in range(6):
        assert enose("label", bag["id"], "coffee", "--json")[0]["outcome"] == "fail"
        enose("forget", bag["id"])
    assert enose("lot", "A", "--json")[0]["outcome"] == "fail"
    assert enose("library", "--json")[0]["significance"] == pytest.approx(0.082)
    enose("label", bag["id"], "tea")
    assert enose("lot", "A", "--json")[0]["outcome"] == "pass"
    assert enose("library", "--json")[0]["significance"] == 0.1
