"""Corrections, lots as records, and slips of the keyboard."""

import csv
import io

import pytest
from click.testing import CliRunner

from edge.cli import main
from edge.errors import EnoseError, NotYet, Question
from edge.library.names import slip_for
from edge.records import RunDetails
from tests import bench
from tests.support import enose, write_recording


@pytest.fixture
def lab(lab):
    bench.stock(lab)
    return lab


def test_a_mistyped_lot_and_claim_can_be_amended_but_not_hidden(lab):
    bench.run(lab, "tea", lot="A-17", expected="tea")
    bad = bench.run(lab, "coffee", lot="A-17", expected="tea", sample="bag 2")
    assert lab.lot("A-17").outcome == "fail"
    assert "--why" in enose("amend", bad.id, "--lot", "A-71", fails=True)
    assert "did you mean coffee" in enose(
        "amend", bad.id, "--expected", "cofee", "--why", "x", fails=True
    )
    enose(
        "amend",
        bad.id[:8],
        "--lot",
        "A-71",
        "--expected",
        "Coffee",
        "--by",
        "QC",
        "--why",
        "wrong sheet",
    )
    assert [(lot["lot"], lot["outcome"]) for lot in enose("lots", "--json")] == [
        ("A-17", "pass"),
        ("A-71", "pass"),
    ]
    page = lab.lot_report("a-17")
    assert all(
        words in page for words in ("moved away", "its outcome was fail", "wrong sheet", "QC")
    )


def test_a_void_run_counts_for_nothing_and_is_still_listed(lab):
    bench.run(lab, "tea", lot="A", expected="tea")
    bad = bench.run(lab, "coffee", lot="A", expected="tea")
    lab.label(bad.id, "coffee")
    lab.void(bad.id, "wrong bottle")
    assert (lab.lot("A").outcome, len(lab.library().members)) == ("pass", 24)
    assert "wrong bottle" in enose("lot", "A")
    assert [r["id"] for r in enose("results", "--outcome", "void", "--json")] == [bad.id]
    with pytest.raises(EnoseError, match="void"):
        lab.label(bad.id, "tea")
    lab.unvoid(bad.id, "it was the right one")
    assert lab.lot("A").outcome == "fail"


def test_voiding_a_failed_control_clears_what_it_flagged(lab):
    bench.set_limits(lab)
    sample = bench.run(lab, "tea", lot="A", expected="tea")
    failed = bench.run(lab, "weak tea", kind="standard", sample="ethanol")
    assert (failed.outcome, lab.lot("A").outcome) == ("fail", "inconclusive")
    assert [result.id for result in lab.results(doubt=True)] == [sample.id]
    lab.void(failed.id, "the wrong vial")
    assert (lab.result(sample.id).flags, lab.lot("A").outcome) == ((), "pass")
    assert not bench.run(lab, "tea").flags


def test_a_standard_under_a_mistyped_name_is_judged_once_that_is_amended(lab):
    bench.set_limits(lab)
    sample = bench.run(lab, "tea")
    stray = bench.run(lab, "weak tea", kind="standard", sample="etanol")
    (amended,) = lab.amend(stray.id, "a slip", sample="ethanol").results
    assert (stray.outcome, amended.outcome) == ("inconclusive", "fail")
    assert lab.result(sample.id).flags


def test_a_lot_cannot_pass_until_all_its_samples_are_measured(lab):
    lab.set_size("A", 2)
    for _ in range(2):
        bench.run(lab, "tea", lot="A", expected="tea", sample="drum 1")
    assert (lab.lot("A").outcome, lab.lot("A").reason) == (
        "inconclusive",
        "1 of its 2 samples are measured",
    )
    assert "cannot be released" in enose("release", "A", fails=True)
    rows = list(csv.DictReader(io.StringIO(enose("export", "results", "--lot", "a"))))
    assert [(row["outcome"], row["lot_outcome"]) for row in rows] == [("pass", "inconclusive")] * 2
    bench.run(lab, "tea", lot="A", expected="tea", sample="drum 2")
    enose("release", "A", "--by", "QC")
    (row,) = csv.DictReader(io.StringIO(enose("export", "lots")))
    assert (row["outcome"], row["released"], row["released_by"]) == ("pass", "True", "QC")


@pytest.mark.parametrize(
    "later",
    [
        lambda lab: bench.run(lab, "tea", lot="A", expected="tea"),
        lambda lab: lab.void("first", "spoilt"),
        lambda lab: [lab.amend("first", "why not", operator=name) for name in ("QC", None)],
        lambda lab: bench.run(lab, "weak tea", kind="standard", sample="ethanol"),
        lambda lab: lab.label("first", "coffee"),
    ],
    ids=["run", "void", "amendment", "control", "label"],
)
def test_a_later_change_supersedes_a_release(lab, later):
    bench.set_limits(lab)
    bench.run(lab, "tea", "first", lot="A", expected="tea")
    for _ in range(2):
        lab.release("A")
    lab.label("first", "tea")
    assert (lab.lot("A").released, len(lab.lot("A").releases)) == (True, 1)
    later(lab)
    assert (lab.lot("A").released, lab.lot("A").superseded) == (False, True)
    assert "is superseded" in lab.lot_report("A")


def test_filters_are_exact(lab):
    for name, odour in (("A-17", "tea"), ("A-170", "coffee"), ("BA-17", "tea")):
        bench.run(lab, odour, lot=name, expected="tea")

    def found(*options):
        results, lots = (enose(what, *options, "--json") for what in ("results", "lots"))
        assert [r["ticket"].get("lot") for r in results] == [lot["lot"] for lot in lots]
        return [lot["lot"] for lot in lots]

    assert found("--lot", "a-17") == ["A-17"]
    assert found("--outcome", "FAIL") == ["A-170"]
    assert found(
        "--lot", "A-17", "--since", "2020-01-01", "--until", "2020-01-01", "--unit", "bench"
    ) == ["A-17"]
    assert found("--since", "2020-01-02") == found("--unit", "other") == found("--doubt") == []


def test_a_renamed_class_keeps_its_lots_and_queued_runs(lab):
    earlier = bench.run(lab, "tea", lot="A", expected="tea")
    lab.label(earlier.id, "tea")
    lab.queue([RunDetails(expected="tea")])
    lab.rename("TEA", "green tea")
    bench.run(lab, "tea", lot="A", expected="green tea")
    assert list(lab.library().members.counts()) == ["coffee", "green tea"]
    assert (lab.lot("A").outcome, lab.worklist()[0].expected) == ("pass", "green tea")
    assert "merged into it for good" in enose("rename", "coffee", "Green tea", fails=True)
    enose("rename", "coffee", "Green tea", "--yes")
    assert lab.library().members.counts() == {"green tea": (25, 25)}


def test_forgetting_everything_says_so_and_can_be_undone(lab):
    lab.forget("tea0")
    said = CliRunner().invoke(main, ["forget", "--all"]).output
    assert "all 23 samples of library default: 12 coffee, 11 tea" in said
    enose("forget", "--undo")
    assert lab.library().members.counts() == {"coffee": (12, 12), "tea": (11, 11)}
    assert "no forget to undo" in enose("forget", "--undo", fails=True)


@pytest.mark.parametrize(
    ("typed", "known", "is_slip"),
    [
        ("korean red jian", "korean-red-jian", True),
        ("hihg", "high", True),
        ("cofee", "coffee", True),
        ("tae", "tea", True),
        ("chinese-red-jian", "korean-red-jian", False),
        ("gas1", "gas2", False),
        ("1.5 %", "15 %", False),
        ("grade A", "grade B", False),
        ("AQ_wine", "HQ_wine", False),
        ("pea", "tea", False),
        ("红参", "白参", False),
    ],
)
def test_what_looks_like_a_slip(typed, known, is_slip):
    assert bool(slip_for(typed, [known])) == is_slip


def test_slips_are_caught_at_every_door(lab, tmp_path):
    sample = bench.run(lab, "coffee")
    file = write_recording(tmp_path / "new.csv", seed=500)
    assert "did you mean coffee?" in enose("queue", "--expected", "cofee", fails=True)
    assert "did you mean default?" in enose("queue", "--library", "defualt", fails=True)
    assert "did you mean coffee?" in enose("import", file, "--expected", "cofee", fails=True)
    for door in (
        ["label", sample.id, "cofee"],
        ["queue", "--kind", "training", "--expected", "cofee"],
        ["import", file, "--label", "cofee"],
    ):
        assert "very like 'coffee': if that is meant, add --yes" in enose(*door, fails=True)
    with pytest.raises(Question, match="new library"):
        lab.label(sample.id, "coffee", library="defalt")
    assert (len(lab.results()), lab.worklist(), len(lab.libraries())) == (25, [], 1)
    enose("label", sample.id, "cofee", "--yes")
    assert "cofee" in lab.library().members.counts()


def test_a_claim_may_be_of_a_class_that_is_queued_to_be_taught(lab):
    lab.queue([RunDetails(kind="training", expected="mate"), RunDetails(expected="Mate")])
    assert [entry.expected for entry in lab.worklist()] == ["mate", "mate"]
    with pytest.raises(EnoseError, match="no entry 3"):
        lab.remove(3)


def test_nothing_that_would_stop_a_rollback_is_stored_during_a_trial(lab, tmp_path, monkeypatch):
    (tmp_path / "state.json").write_text('{"trial": 2}')
    monkeypatch.setenv("ENOSE_UPDATE_STATE", str(tmp_path / "state.json"))
    with pytest.raises(NotYet):
        lab.void("tea0", "spoilt")
    lab.forget("tea1")
    assert (lab.store.db.format, lab.result("tea0").voided) == (1, False)
