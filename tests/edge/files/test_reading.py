import re

import numpy as np
import openpyxl
import pytest

from edge.config import Config
from edge.errors import EnoseError
from edge.files import opening
from edge.files.lists import read_manifest, read_worklist
from edge.files.recordings import ImportOptions, read_recording
from edge.files.tables import read_table

ROWS = [f"{n / 5},{1.25 + n % 3},{0.5 + n % 7 / 8},41.5" for n in range(30)]
CLEAN = "\n".join(["time (s),A,B,Humidity", *ROWS, ""])
TABLE = "id,label,f1,f2\na,人参,1.5,2.25\nb,tea,0.125,-4.5\n"
AS_SAVED = {
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace(",", "\t"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', text),
    "title and empty rows": lambda text: "Run 7, by the window\n\n" + text.replace("\n", "\n,,\n"),
    "padding": lambda text: text.replace(",", " , ").replace("\n", " ,\n"),
    "code fence": lambda text: f"```csv\n{text}```\n",
    "unicode text": lambda text: text.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "chinese windows": lambda text: ("实验记录\n" + text).encode("gbk"),
    "upper case header": lambda text: text.split("\n")[0].upper() + text[text.index("\n") :],
}


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "file.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / "file.csv"

    return save


def read(path, **options):
    return read_recording(path, ImportOptions(Config().setup(), **options))


@pytest.mark.parametrize("way", AS_SAVED)
def test_files_read_the_same_however_they_are_saved(saved, way):
    trace, setup, understood = read(saved(AS_SAVED[way](CLEAN)))
    assert trace.values.tolist() == [[1.25 + n % 3, 0.5 + n % 7 / 8] for n in range(30)]
    assert (setup.rate_hz, setup.sensors, setup.signal) == (5, ("A", "B"), "volts")
    assert "column 4 (humidity) is left out" in understood
    table = read_table(saved(AS_SAVED[way](TABLE)))
    assert (table.features.tolist(), table.labels) == (
        [[1.5, 2.25], [0.125, -4.5]],
        ["人参", "tea"],
    )


@pytest.mark.parametrize(
    ("name", "spell"),
    [
        ("elapsed_ms", lambda n: 2000 * n),
        (
            "Timestamp",
            lambda n: (
                f"31/12/2026 23:59:{50 + 2 * n}" if n < 5 else f"1/1/2027 0:00:{2 * n - 10:02}"
            ),
        ),
        ("Date", lambda n: 46389.5 + 2 * n / 86_400),
        ("when", lambda n: f"2027-01-02T10:00:{2 * n:02}Z"),
    ],
)
def test_times_give_the_rate(saved, name, spell):
    text = f"{name},A\n" + "".join(f"{spell(n)},{1 + n % 3}\n" for n in range(20))
    assert read(saved(text)).trace.time_s.tolist() == list(range(0, 40, 2))


def test_an_unnamed_counter_is_no_sensor(saved):
    recording = read(saved("".join(f"{n}  {900 + n % 4} {70 + n % 3}\n" for n in range(20))))
    assert (recording.setup.columns, recording.setup.signal) == ("2-3", "raw")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        ("just\nwords", {}, "rows of numbers"),
        (bytes(range(256)) * 9, {}, "not text"),
        (CLEAN.replace("0.2,2.25", "0.2,2.2.5"), {}, "line 3: '2.2.5' in column 2"),
        (CLEAN.replace("0.2,2.25", "0.2,2.2x"), {}, "line 3: '2.2x' in column 2"),
        (CLEAN.replace("0.2,2.25", "soon,2.25"), {}, "line 3: 'soon' is not a time"),
        (CLEAN.replace("0.2,2.25", '0.2,"2.25'), {}, "line 3 is not closed"),
        ('{"t": 1, "v": [1, 2, 3]}\n' * 9, {}, "JSON"),
        (CLEAN.replace("0.2,2.25", "0.2,2,25"), {}, "line 3: 5 cells"),
        ("file,label\na.csv,tea", {}, "use --manifest"),
        (CLEAN.replace("A,B", "ch01_max,ch02_max"), {}, "a table of features"),
        (CLEAN, {"channels": "2-9"}, "has 4 columns"),
        (CLEAN, {"channels": "0"}, "columns from 1"),
        ("1,234\t2,345\n" * 9, {}, "decimal comma or a thousands separator"),
    ],
)
def test_a_bad_or_ambiguous_recording_names_the_cause(saved, content, options, message):
    with pytest.raises(EnoseError, match=message):
        read(saved(content), **options)


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_table, "a,b\n1,2", "header row with label"),
        (read_table, "label,f\nx,1\ny,", "line 3: f is missing"),
        (read_table, "label,f\n,1", "line 2: the label"),
        (read_table, "label,f,F\nx,1,2", "two columns"),
        (read_worklist, "sample,lott\na,b", "'lott' may be meant as lot"),
        (read_worklist, "sample,kind\na,blanc", "line 2: kind is one of"),
        (read_worklist, "kind,lot\nsample,a\nsample,b", "header row with sample"),
        (read_worklist, "sample,repeats\na,2\nTotal,2", "line 3: .* a total"),
        (read_worklist, "sample,repeats\na,0", "line 2: repeats"),
        (read_manifest, "file,label\nabsent.csv,x", "line 2: there is no file"),
    ],
)
def test_a_bad_table_names_the_line(saved, reader, text, message):
    with pytest.raises(EnoseError, match=message):
        reader(saved(text))


def test_an_oversized_file_is_refused_unread(saved):
    path = saved("")
    with path.open("wb") as file:
        file.truncate(opening.MAX_BYTES + 1)
    with pytest.raises(EnoseError, match="over the limit"):
        read(path)


def test_an_empty_cell_is_a_lost_reading(saved):
    assert np.isnan(read(saved(CLEAN.replace("0.2,2.25", "0.2,"))).trace.values[1, 0])


def test_a_workbook_reads_like_its_csv(saved, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    data = book.create_sheet("Data")
    for row in [
        ["Run 7"],
        [],
        CLEAN.split("\n")[0].split(","),
        *(map(float, r.split(",")) for r in ROWS),
    ]:
        data.append(list(row))
    book.save(tmp_path / "run.xlsx")
    ours, plain = read(tmp_path / "run.xlsx"), read(saved(CLEAN))
    assert (ours.setup, ours.trace.pack()) == (plain.setup, plain.trace.pack())


@pytest.mark.parametrize("suffix", [".xlsx", ".osmell", ".nos", ".xls"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, suffix):
    (path := tmp_path / f"run{suffix}").write_text(CLEAN)
    with pytest.raises(EnoseError, match=f"run{suffix}"):
        read(path)


@pytest.mark.parametrize(
    "row", ["2027-01-02 10:00:{n:02}\t{x}\t2500.5", "10:00:{n:02};{x};2\xa0500,5"]
)
def test_spaces_inside_cells_and_a_bad_first_row(saved, row):
    rows = [row.format(n=n, x=n % 3 + 7 if n else "n/a") for n in range(20)]
    header = "time;A;B".replace(";", "\t" if "\t" in row else ";")
    trace, setup, _ = read(saved("\n".join([header, *rows])))
    assert (setup.sensors, len(trace.values), trace.values[1].tolist()) == (
        ("A", "B"),
        20,
        [8, 2500.5],
    )


def test_a_column_of_remarks_is_passed_over(saved):
    assert read_table(saved("label,f,remarks\nred tea,1,checked\nlot 2,2,")).names == ["f"]
    (ticket,) = read_worklist(saved("sample\tcustomer\tlot\nbag 1\tthe shop\tlot 2"))
    assert (ticket.sample, ticket.lot) == ("bag 1", "lot 2")


def test_lists_with_nothing_to_show_their_separator(saved, tmp_path):
    for name in ("a.csv", "b 2.csv"):
        (tmp_path / name).touch()
    for text in ("file,label\na.csv,\nb 2.csv,\n", "Label;File\n;a.csv\n;b 2.csv\n"):
        listed = read_manifest(saved(text))
        assert [(row.path.name, row.label) for row in listed] == [
            ("a.csv", None),
            ("b 2.csv", None),
        ]
    runs = read_worklist(saved('sample\nbag 1\nbag 2, left\n"#3"\n'))
    assert [run.sample for run in runs] == ["bag 1", "bag 2, left", "#3"]


def test_a_quoted_cell_may_hold_a_line_break(saved):
    with pytest.raises(EnoseError, match="line 4: f is missing"):
        read_table(saved('label,f,note\nx,1,"two\nlines"\ny,,'))


@pytest.mark.parametrize(
    ("name", "encoding"), [("T (°C)", "cp1252"), ("温度", "gbk"), ("温度 °C", "utf-16")]
)
def test_windows_encodings_in_a_header_and_in_a_pen3_file(saved, tmp_path, name, encoding):
    recording = read(saved(CLEAN.replace("Humidity", name).encode(encoding)))
    assert "column 4 (temperature) is left out" in recording.understood
    text = f"[Channels]\nW1C a\nW5S b\nFlow [ml]\n[Comment]\n{name}\n[Method]\nSampleInterval = 2\n"
    text += "[Data]\n1 1 7\n0.9 2.5 7\n0.8 3.5 7\n"
    (tmp_path / "run.nos").write_text(text, encoding, newline="\r\n")
    trace, setup, _ = read(tmp_path / "run.nos")
    assert (setup.sensors, setup.baseline_s) == (("W1C", "W5S"), 2)
    assert trace.values.tolist() == [[1, 1], [0.9, 2.5], [0.8, 3.5]]


def test_a_quoted_comma_after_a_space_shifts_no_column(saved):
    rows = [f'{n}, "lid on, fan off", 40, {7 + n % 3}' for n in range(9)]
    trace, _, _ = read(saved("\n".join(["time, note, RH, A", *rows])))
    assert trace.values[:3, 0].tolist() == [7, 8, 9]
