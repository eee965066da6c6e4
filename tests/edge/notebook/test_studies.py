"""What `enose evaluate` adds for amounts, for times and for very many classes."""

import numpy as np
import pandas as pd

from edge import Lab
from edge.estimators import ConformalRegressor
from edge.library.validation import Study, Validation
from edge.records import Method
from tests.support import blobs, enose, write_recording


def test_amounts_are_validated_and_drawn_in_evaluate_and_the_report(home, tmp_path):
    lines = ["file,label,amount"]
    for n, amount in enumerate([0, 10, 20, 30, 40] * 3):
        heights = np.array([0.5, 0.3, 0.8]) + amount * np.array([0.02, 0.01, -0.01])
        lines.append(f"{write_recording(tmp_path / f'{n}.csv', heights, n).name},oil,{amount} ppm")
    (tmp_path / "manifest.csv").write_text("\n".join(lines))
    with Lab(home) as lab:
        lab.import_folder(tmp_path)
        evaluation = lab.evaluate()
        points = evaluation.figures()["amounts"].data.to_pandas()
        table = lab.features().to_pandas()
        assert lab.evaluate(table).summary()["amounts"] == evaluation.amounts
        assert lab.evaluate(table).samples.amount_unit == "ppm"
        assert ConformalRegressor().fit(table, table["amount (ppm)"]).n_features_in_ == 30
        html = lab.library_report(lab.library(), evaluation.survey())
    (report,) = enose("evaluate", "--json")

    found = report["amounts"]["oil"]
    assert (report["amount_unit"], found["n"], found["range"]) == ("ppm", 15, [0, 40])
    assert points.drop(columns="label").to_numpy().tolist() == found["points"]
    assert (points["estimate"] - points["truth"]).abs().median() < 2
    assert "0 to 40 ppm" in enose("evaluate")
    assert all(words in html for words in ("0 to 40 ppm", "True amount (ppm)", "told from zero"))


def test_a_table_with_times_is_tried_with_early_stops(tmp_path):
    samples = blobs(each=12, width=4, spread=0.1)
    table = pd.DataFrame(samples.features, columns=[f"ch1_t{s}s" for s in (10, 20, 40, 80)])
    table.assign(label=samples.labels).to_csv(tmp_path / "table.csv")
    (report,) = enose("evaluate", tmp_path / "table.csv", "--json")
    assert 10 <= report["early"]["mean_s"] <= report["early"]["full_s"] == 80
    assert [row["seconds"] for row in report["by_time"]] == [10, 20, 40, 80]


def test_very_many_classes_get_a_list_of_mistakes(tmp_path):
    samples = blobs(classes=40, each=2, spread=0.5)
    table = pd.DataFrame(samples.features, columns=samples.names).assign(label=samples.labels)
    table.to_csv(tmp_path / "table.csv")
    text = enose("evaluate", tmp_path / "table.csv", "--method", "paper")
    assert "commonest mistakes" in text
    assert "true \\" not in text


def test_a_survey_of_a_part_says_so_and_still_names_the_whole_library():
    whole = Validation(blobs(each=14), Method("paper")).survey()
    part = Validation(blobs(each=14), Method("paper"), Study(most=36)).survey()
    assert (part["n"], part["size"], part["library"]) == (36, 42, whole["library"])
    assert "36 of the library's 42 samples" in part["notes"][0]
