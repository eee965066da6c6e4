"""Commands that work on files."""

import numpy as np
import pytest

from tests.support import WINE, blobs, enose, write_recording

TEA, COFFEE = (0.5, 0.3, 0.8, 0.4), (0.8, 0.6, 0.3, 0.4)


@pytest.fixture
def table(tmp_path):
    samples = blobs(each=12)
    rows = zip(samples.ids, samples.labels, samples.features, strict=True)
    lines = [f"{id},{label},{','.join(map(str, x))}" for id, label, x in rows]
    (tmp_path / "table.csv").write_text("\n".join(["id,label,a,b,c,d", *lines]))
    return tmp_path / "table.csv"


def test_the_paper_s_studies_on_ginseng(data):
    file = data / "ginseng/features.csv"
    (report,) = enose("evaluate", file, "--method", "paper", "--samples", "--json")
    assert (report["n"], len(report["samples"])) == (315, 315)
    assert report["correct"] in (264, 265)
    assert 258 <= report["by_k"][-1]["correct"] <= 260
    assert sum(row[label] for label, row in report["confusion"].items()) == report["correct"]
    options = "--method", "paper", "--online", "--json", "--seed"
    orders = [enose("evaluate", file, *options, seed)[0] for seed in range(5)]
    assert {order["n"] for order in orders} == {270}
    sizes = np.mean(
        [[row["mean_set_size"] for row in order["by_k"][:3]] for order in orders], axis=0
    )
    assert sizes == pytest.approx([1.12, 1.3, 1.57], rel=0.15)  # those came from five other orders


def test_wine_goes_through_import_evaluate_and_classify(data):
    stored = enose("import", "--manifest", data / "wine/manifest.csv", *WINE, "--json")
    assert sum(result["taught"] is not None for result in stored) == 300
    (single,) = enose("evaluate", "--method", "paper", "--ignore-specimens", "--json")
    assert single["verdicts"]["identified"] >= 270
    (bottles,) = enose("evaluate", "--method", "paper", "--json")
    assert (bottles["study"], round(bottles["accuracy"], 2)) == ("leave-one-specimen-out", 0.91)
    results = enose("classify", *[data / "wine" / r["source"] for r in stored], "--json")
    assert [r["label"] for r in results] == [r["taught"] for r in stored]


def test_evaluate_prints_the_tables_and_draws_the_figures(table, tmp_path):
    trace = write_recording(tmp_path / "trace.csv")
    text = enose(
        "evaluate", table, "--samples", "--compare", "--plots", tmp_path / "p", "--trace", trace
    )
    assert all(
        heading in text for heading in ("credibility", "simple k-NN", "multiple (M)", "true \\")
    )
    assert [file.read_bytes()[1:4] for file in (tmp_path / "p").iterdir()] == [b"PNG"] * 8


def test_initial_rows_are_the_library_and_the_rest_keep_their_order(table):
    (report,) = enose("evaluate", table, "--online", "--initial", 30, "--samples", "--json")
    assert [row["id"] for row in report["samples"]] == [f"s{n}" for n in range(30, 36)]


def test_classify_matches_a_table_s_columns_by_name(table, tmp_path):
    x = blobs(each=12).features[1]
    (tmp_path / "new.csv").write_text(f"d,c,b,a\n{','.join(map(str, x[::-1]))}\n99,99,99,99")
    near, far = enose("classify", tmp_path / "new.csv", "--library", table, "--json")
    assert (near["label"], far["verdict"]) == ("c1", "unknown")
    (tmp_path / "new.csv").write_text("a,b\n1,2")
    assert "lacks 2" in enose("classify", tmp_path / "new.csv", "--library", table, fails=True)


def test_import_label_and_forget(tmp_path):
    for label, heights in [("Tea", TEA), ("coffee", COFFEE)]:
        files = [write_recording(tmp_path / f"{label}{n}.csv", heights, n) for n in range(12)]
        assert len(enose("import", *files, "--label", label, "--json")) == 12
    assert enose("import", *files, "--label", "coffee", "--json") == []
    assert "same recording" in enose("import", files[0], "--label", "tea", fails=True)
    (new,) = enose("import", write_recording(tmp_path / "new.csv", TEA, 99), "--json")
    assert (new["label"], new["taught"]) == ("Tea", None)
    assert enose("label", new["id"][:8], "tea", "--json")[0]["taught"] == "Tea"
    assert enose("library", "--json")[0]["classes"]["Tea"]["samples"] == 13
    enose("forget", "--all")
    assert (enose("library", "--json")[0]["size"], len(enose("results", "--json"))) == (0, 25)


def test_a_failed_import_changes_nothing(tmp_path):
    good, other = write_recording(tmp_path / "a.csv"), write_recording(tmp_path / "b.csv", TEA[:3])
    assert "b.csv: the library is from another rig" in enose(
        "import", good, other, "--label", "x", fails=True
    )
    assert enose("results", "--json") == []


def test_features_agree_with_the_python_interface(tmp_path):
    from edge.features import paper_features

    file = write_recording(tmp_path / "a.csv")
    (printed,) = enose("features", file, "--method", "paper", "--json")
    expected = paper_features(5 / np.loadtxt(file, delimiter=",", skiprows=1)[:, 1:] - 1, rate_hz=5)
    assert list(printed["features"].values()) == pytest.approx(expected.ravel())
    assert enose("features", file, "--method", "paper").startswith("id,ch01_max,")


VANILLA = ["--baseline", "10", "--channels", "2-11", "--signal", "raw"]


@pytest.mark.parametrize(
    ("source", "accuracy", "identified", "multiple"),
    [
        ("ginseng/features.csv", 0.925, 0.83, 0.01),
        ("ginseng/features_first_70s.csv", 0.885, 0.78, 0.05),
        ("dendrobium/features.csv", 0.89, 0.8, 0.05),
        (["wine/manifest.csv", *WINE], 0.945, 0.87, 0.02),
        (["vanilla/manifest.csv", *VANILLA], 0.82, 0.48, 0.35),
    ],
    ids=["ginseng", "ginseng-70s", "dendrobium", "wine", "vanilla"],
)
def test_the_default_method_on_real_data(data, source, accuracy, identified, multiple):
    if isinstance(source, list):
        enose("import", "--manifest", data / source[0], *source[1:])
    (report,) = enose("evaluate", *([] if isinstance(source, list) else [data / source]), "--json")
    assert report["accuracy"] >= accuracy
    assert report["identified_rightly"] >= identified
    assert report["multiple_rate"] <= multiple
    for row in report["by_k"]:
        level = row["significance"]
        assert row["error_rate"] <= level + 2 * (level * (1 - level) / row["n"]) ** 0.5


def test_the_default_method_holds_its_error_under_drift(data):
    options = "--online", "--initial", 445, "--label-every", 10, "--json"
    (report,) = enose("evaluate", data / "drift/features.csv", *options)
    assert report["error_rate"] <= 0.12
    assert report["mean_set_size"] <= 1.3
    assert report["drift_alarm_at"] <= 30


@pytest.mark.parametrize(("options", "specimens"), [([], 1), (["--separate"], 3)])
def test_files_taught_in_one_go_are_one_specimen(tmp_path, options, specimens):
    files = [write_recording(tmp_path / f"{n}.csv", TEA, n) for n in range(3)]
    enose("import", *files, "--label", "tea", *options)
    assert enose("library", "--json")[0]["classes"]["tea"] == {"samples": 3, "specimens": specimens}


def test_a_table_made_by_features_classifies_recordings(tmp_path):
    files = [write_recording(tmp_path / f"{n}.csv", (TEA, COFFEE)[n % 2], n) for n in range(21)]
    header, *rows = enose("features", *files[:20]).splitlines()
    labelled = [f"{('tea', 'coffee')[n % 2]},{row}" for n, row in enumerate(rows)]
    (tmp_path / "table.csv").write_text("\n".join([f"label,{header}", *labelled]))
    assert (
        enose("classify", files[20], "--library", tmp_path / "table.csv", "--json")[0]["label"]
        == "tea"
    )
    (report,) = enose("evaluate", tmp_path / "table.csv", "--json")
    assert [row["seconds"] for row in report["by_time"]] == [3, 12.2, 27.4, 48.6, 76]
    assert (report["by_time"][-1]["accuracy"], report["shortest_s"]) == (1, 3)


def test_accuracy_against_time_sees_only_what_is_known_by_then(tmp_path):
    noise = np.random.default_rng(0).normal(size=(60, 3))
    rows = [f"c{n % 2},{a},{b + 20 * (n % 2)},{c}" for n, (a, b, c) in enumerate(noise)]
    (tmp_path / "table.csv").write_text("\n".join(["label,a_t5s,a_t30s,a_t90s", *rows]))
    (report,) = enose("evaluate", tmp_path / "table.csv", "--json")
    early, *later = (row["accuracy"] for row in report["by_time"])
    assert (early < 0.75, later, report["shortest_s"]) == (True, [1, 1], 30)
    assert report["by_time"][0]["seconds"] < report["shortest_s"] < 80
