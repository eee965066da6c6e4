import io
import pickle

import numpy as np
import pandas as pd
import pytest

from edge import Lab
from edge.errors import EnoseError
from edge.estimators import FeatureExtractor
from edge.lab.home import Home
from edge.records import RunDetails, Verdict
from tests.support import blobs, enose, record, synthetic, write_recording


def exported(*what):
    return pd.read_csv(io.StringIO(enose("export", *what)))


@pytest.fixture
def taught(home, tmp_path):
    for n in range(6):
        label, heights = [("tea", (0.5, 0.3, 0.8)), ("-80 °C", (0.8, 0.6, 0.3))][n % 2]
        (tmp_path / "files" / label).mkdir(parents=True, exist_ok=True)
        write_recording(tmp_path / "files" / label / f"{n}.csv", heights, n)
    with Lab(home) as lab:
        lab.import_folder(tmp_path / "files", baseline_s=20)
        yield lab


def test_results_and_lots_have_the_exports_columns_and_keep_their_text(taught, tmp_path):
    new = write_recording(tmp_path / "new.csv", (0.5, 0.3, 0.8), 9)
    enose("import", new, "--baseline", 20, "--lot", "007", "--expected", "tea")
    results, lots = taught.results().to_pandas(), taught.lots().to_pandas()
    assert list(results) == list(exported("results"))
    assert list(lots) == list(exported("lots"))
    assert set(results["taught"].dropna()) == {"tea", "-80 °C"}
    assert results["lot"].dropna().tolist() == lots["lot"].tolist() == ["007"]
    assert results["lot_outcome"].dropna().tolist() == lots["outcome"].tolist()
    assert str(results["time"].dt.tz) == "UTC"
    assert results["temperature_c"].dtype == float
    assert taught.results()[-2:].to_pandas()["id"].tolist() == results["id"][-2:].tolist()
    assert len(taught.results(since=results["time"].min())) == 7
    assert list(taught.results(until="2001-01-01").to_pandas())[:2] == ["id", "unit"]


def test_features_and_traces_give_the_same_numbers_by_every_way(taught, tmp_path):
    table, traces = taught.features().to_pandas(), taught.traces()
    features = table.filter(regex="^ch")
    pd.testing.assert_frame_equal(features, exported("features").filter(regex="^ch"))
    assert "ch01_max" in taught.features(method="paper").to_pandas()
    assert [run.result.id for run in traces] == table["id"].tolist()
    assert FeatureExtractor().fit_transform(traces) == pytest.approx(features.to_numpy())

    runs = [run for _, run in traces.to_pandas().groupby("id", sort=False)]
    assert FeatureExtractor().fit_transform(runs) == pytest.approx(features.to_numpy())
    tea = traces.to_pandas().query("label == 'tea'")[:500]
    assert tea["time_s"].iloc[[0, 100]].tolist() == [-20, 0]
    assert tea["ch02 S2"].tolist() == synthetic((0.5, 0.3, 0.8), 0)[0].values[:, 1].tolist()


def test_a_hub_s_store_gives_frames_of_each_unit(hub_home):
    for n in range(6):
        fields = {"taught": "ab"[n // 2 % 2], "ticket": RunDetails(kind="training")}
        result, trace = record(("north", "south")[n % 2], n, verdict=Verdict.UNCLASSIFIED, **fields)
        with hub_home.hub_store.db.write():
            hub_home.hub_store.records.add([(result, trace)])
    with Lab(Home(hub_home.path)) as hub:
        assert hub.results().to_pandas()["unit"].tolist() == ["north", "south"] * 3
        assert set(hub.traces(unit="south").to_pandas()["unit"]) == {"south"}
        assert hub.features(unit="north").to_pandas()["label"].tolist() == ["a", "b", "a"]
        assert len(hub.evaluate(unit="north").figures()["curves"].data)
        assert hub.lots().to_pandas().empty
        with pytest.raises(EnoseError, match="north, south"):
            hub.features()


def test_a_data_frame_is_evaluated_as_its_file_is(home, tmp_path):
    samples = blobs(each=6, spread=0.9)
    table = pd.DataFrame(samples.features, columns=samples.names)
    table = table.assign(
        Label=samples.labels, remark="fine", specimen=[None, *"abc" * 5, None, None]
    )
    table.to_csv(tmp_path / "table.csv")
    with Lab(home) as lab:
        theirs = lab.evaluate(tmp_path / "table.csv", k=1).summary()
        for frame in (table, table.set_index("Label"), pd.read_csv(tmp_path / "table.csv")):
            assert lab.evaluate(frame, k=1).summary() == theirs

        for frame, options, message in [
            (table.drop(columns="Label"), {}, "needs a label column"),
            (table.assign(f2=np.nan), {}, "row 0 of the data frame: f2 is missing"),
            (table.astype({"f1": str}), {}, "f1 holds numbers as text"),
            (table, {"significance": 10}, "significance"),
        ]:
            with pytest.raises(EnoseError, match=message):
                lab.evaluate(frame, **options)


def test_an_import_names_what_it_leaves_out_and_a_wrong_option(taught, tmp_path):
    write_recording(tmp_path / "files/tea/flat.csv", (0, 0, 0))
    with pytest.warns(UserWarning, match=r"tea/flat\.csv is left out"):
        taught.import_folder(tmp_path / "files", baseline_s=20)
    assert len(taught.features()) == 6
    assert pickle.loads(pickle.dumps(taught.results())) == taught.results()
    with pytest.raises(EnoseError, match="no option 'rate'"):
        taught.import_folder(tmp_path / "files", rate=5)
    with pytest.raises(EnoseError, match="channels"):
        taught.import_folder(tmp_path / "files", channels=[2, 3])
