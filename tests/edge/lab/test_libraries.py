"""Several libraries on one unit, and libraries as files."""

import zipfile

import pytest

from edge.lab.home import Home
from edge.lab.lab import Lab
from edge.library.sharing import export_library
from edge.records import Drift, Result, RunDetails, Watch, command
from tests import bench
from tests.support import configured, enose, eventually, lab_of, record, serving


def test_each_library_has_its_own_classes_method_protocol_and_sensors(store):
    def run(order):
        news.clear()
        service.submit(order) if order else rig.press()
        return eventually(lambda: [item for item in news if isinstance(item, Result)])[0]

    with serving(store, configured("nidaq")) as (service, rig, news):
        run(command("teach", label="tea"))
        enose("queue", "--kind", "training", "--expected", "red", "--library", "Ginseng")
        enose("configure", "--library", "ginseng", "--method", "paper", "--reaction", 60)
        enose("sensors", "--library", "ginseng", "--without", 3)
        assert run(None).taught == "red"
        usual = run(None)
        enose("libraries", "--use", "ginseng")
        other, blank = run(None), run(command("measure", ticket=RunDetails(kind="blank")))
    assert (usual.label, usual.method[:7], usual.setup.reaction_s, usual.setup.without) == (
        "tea",
        "learned",
        40,
        (),
    )
    assert (other.label, other.method[:5], other.setup.reaction_s, other.setup.without) == (
        "red",
        "paper",
        60,
        (3,),
    )
    assert (other.library_name, blank.setup.reaction_s) == ("Ginseng", 40)
    assert len(enose("changes", "--json")) == 3


def test_a_named_library_keeps_its_protocol_and_drifts_alone(lab):
    lab.catalogue().for_teaching("herbs")
    lab.store.libraries.save_drift("herbs", Drift(Watch(alarm_at=3)))
    later = lab_of(lab.store, configured())
    assert [(info.timing.reaction_s, info.drift) for info in later.libraries()] == [
        (40, False),
        (200, True),
    ]


def test_the_page_the_report_and_evaluate_agree(lab):
    bench.stock(lab, ("tea", "coffee"), each=8)
    (report,), survey = enose("evaluate", "--json"), lab.validate(lab.library()).survey()
    assert all(survey[key] == report[key] for key in ("study", "correct", "error_rate", "verdicts"))


@pytest.fixture
def other(tmp_path):
    with Lab(Home(tmp_path / "other"), hub=False) as lab:
        yield lab


def test_an_older_export_undoes_no_correction(lab, tmp_path):
    bench.stock(lab, each=3)
    export_library(lab.library(), file := tmp_path / "old.zip")
    lab.forget("tea0")
    lab.label("tea1", "coffee")
    lab.void("tea2", "spoilt")
    before = lab.results()
    assert lab.import_library(file) == 0
    assert lab.results() == before


def test_a_newer_export_brings_its_corrections_and_keeps_where_samples_came_from(
    lab, other, tmp_path
):
    lab.store.records.add([record(id="warm", taught="tea", temperature_c=31.5)])
    other.store.records.add(
        [record("there", taught="Tea", seed=9), record("there", taught="mate", seed=8)]
    )
    for label in ("tea", "mate", "tea"):
        lab.label("warm", label)
        export_library(lab.library(), file := tmp_path / "library.zip")
        other.import_library(file)
        copy = other.result("warm")
        assert copy.taught == {"tea": "Tea"}.get(label, label)
    assert (copy.unit, copy.time[:4], copy.temperature_c) == ("bench", "2020", 31.5)


def test_a_named_library_travels_with_its_name_and_settings(lab, other, tmp_path):
    lab.catalogue().for_teaching("herbs")
    lab.configure({"k": 3}, library="herbs")
    bench.stock(lab, each=2, library="herbs")
    enose("export", "library", file := tmp_path / "herbs.zip", "--library", "herbs")
    assert [other.import_library(file, name) for name in (None, None, "copy", "copy")] == [
        4,
        0,
        4,
        0,
    ]
    assert [(i.name, i.size, i.method.k) for i in other.libraries()] == [
        ("default", 0, None),
        ("copy", 4, 3),
        ("herbs", 4, 3),
    ]


def test_a_library_file_that_lacks_samples_is_refused(lab, tmp_path):
    bench.stock(lab, each=2)
    export_library(lab.library(), tmp_path / "whole.zip")
    with (
        zipfile.ZipFile(tmp_path / "whole.zip") as whole,
        zipfile.ZipFile(tmp_path / "cut.zip", "w") as cut,
    ):
        cut.comment = whole.comment
        for name in whole.namelist()[:5]:
            cut.writestr(name, whole.read(name))
    for door in (["import"], ["adopt", "--library"], ["check-data", "--library"]):
        assert "2 of its 4 samples" in enose(*door, tmp_path / "cut.zip", fails=True)
