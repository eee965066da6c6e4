"""What we write reads back, and a damaged archive is refused in words."""

import json
import zipfile

import numpy as np
import openpyxl
import pytest
from msgspec.structs import replace

from edge.config import Config
from edge.errors import EnoseError
from edge.features import extract
from edge.files.export import save, trace_csv
from edge.files.osmell import write_osmell
from edge.files.recordings import ImportOptions, read_recording
from edge.records import Method
from edge.traces import Trace
from tests.support import record, synthetic


def read(path):
    return read_recording(path, ImportOptions(Config().setup()))


@pytest.mark.parametrize("found", [False, True])
def test_a_trace_csv_has_distinct_columns_and_reads_back(tmp_path, found):
    trace, setup = synthetic()
    trace.values[50] = np.nan
    names = ("TGS800", "TGS800", "Humidity", "=a,b;@c")
    setup = replace(setup, sensors=names, baseline_found=found)
    save(tmp_path / "a.csv", text := trace_csv(trace, setup))
    assert text.startswith("time (s),1: TGS800 (V),2: TGS800 (V),")
    back, again, _ = read(tmp_path / "a.csv")
    assert (again.sensors, again.baseline_s, again.baseline_found) == (names, 20, found)
    for method in (Method(), Method("paper")):
        assert np.array_equal(extract(back, again, method, 60), extract(trace, setup, method, 60))


def test_a_trace_csv_of_the_first_release_reads_back(tmp_path):
    trace, _ = synthetic(heights=(0.5, 0.3, 0.4))
    table = np.column_stack([np.round(trace.time_s - 12, 6), trace.values])
    header = "time (s),TGS800 (V),TGS800 (V),H (V)"
    np.savetxt(
        tmp_path / "a.csv", table, "%s", ",", header=header, comments="", encoding="utf-8-sig"
    )
    back, setup, _ = read(tmp_path / "a.csv")
    assert (setup.sensors, setup.signal) == (("TGS800", "TGS800", "H"), "volts")
    assert (setup.baseline_s, back.pack()) == (12, trace.pack())


@pytest.fixture(params=[".osmell", ".xlsx"])
def archive(request, tmp_path):
    trace, setup = synthetic(rate_hz=1, seconds=40)
    path = tmp_path / f"a{request.param}"
    if request.param == ".osmell":
        write_osmell(path, record()[0], setup, trace)
    else:
        book = openpyxl.Workbook()
        for row in trace.values.tolist():
            book.active.append(row)
        book.save(path)
    return path


@pytest.mark.parametrize(("field", "value", "cause"), [(8, 1, "encrypted"), (10, 9, "Deflate64")])
def test_an_archive_that_cannot_be_unpacked(archive, field, value, cause):
    data = bytearray(archive.read_bytes())
    data[data.rindex(b"PK\x01\x02") + field] = value  # its last member's flags, or its method
    archive.write_bytes(data)
    with pytest.raises(EnoseError, match=cause):
        read(archive)


def test_a_damaged_archive_is_refused_or_gives_the_same_values(archive):
    sound, values, refused = archive.read_bytes(), read(archive).trace.values, 0
    for place in np.random.default_rng(0).integers(len(sound), size=80):
        archive.write_bytes(sound[:place] + bytes([sound[place] ^ 0x55]) + sound[place + 1 :])
        try:
            assert np.array_equal(read(archive).trace.values, values)
        except EnoseError:
            refused += 1
    assert refused > 20


@pytest.mark.parametrize(("signal", "scale", "most"), [("volts", 1, 5), ("raw", 3000, 4096)])
def test_an_osmell_file_gives_its_full_scale(tmp_path, signal, scale, most):
    trace, setup = synthetic()
    scaled = Trace(trace.time_s, scale * trace.values)
    write_osmell(tmp_path / "a.osmell", record()[0], replace(setup, signal=signal), scaled)
    with zipfile.ZipFile(tmp_path / "a.osmell") as written:
        assert json.loads(written.read("manifest.json"))["sensor"]["adcMax"] == most
