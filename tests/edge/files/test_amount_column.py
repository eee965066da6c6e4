import pytest

from edge.errors import EnoseError
from edge.files.lists import read_manifest, read_worklist
from edge.files.tables import read_table


def table(tmp_path, header, *cells, separator=",", feature="1"):
    lines = [separator.join(["label", header, "f1"])]
    lines += [separator.join(["tea", cell, feature]) for cell in cells]
    (path := tmp_path / "table.csv").write_text("\n".join(lines), encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("header", "cells", "options", "amounts", "unit"),
    [
        ("amount", ["0", "", "12.5", "n/a", "1e3"], {}, [0, None, 12.5, None, 1000], None),
        ("Amount (ppm)", ["0", "5 PPM"], {}, [0, 5], "ppm"),
        ("amount [% v/v]", ["5"], {}, [5], "% v/v"),
        ("amount", ["5 µg/m3"], {}, [5], "µg/m3"),
        ("amount_ppm", ["5"], {}, [5], "ppm"),
        ("amount %", ["5"], {}, [5], "%"),
        ("amount", ["0", "2.5%", "10 %"], {}, [0, 2.5, 10], "%"),
        ("amount", ['"12,5"', "7.5"], {}, [12.5, 7.5], None),
        ("amount", ["12,5", "1,500"], {"separator": ";"}, [12.5, 1.5], None),
        ("amount", ['"1,500"'], {"feature": "0.5"}, [1500], None),
        ("amount", ['"2,500.75"', '"2.500,75"', "1.000.000"], {}, [2500.75, 2500.75, 1e6], None),
        ("amount", ["1.250", "0.5"], {"separator": ";"}, [1.25, 0.5], None),
        ("amount", ["", "-"], {}, [], None),
    ],
)
def test_amounts_as_people_type_them(tmp_path, header, cells, options, amounts, unit):
    samples = read_table(table(tmp_path, header, *cells, **options))
    assert (list(samples.amounts), samples.amount_unit, samples.names) == (amounts, unit, ["f1"])


@pytest.mark.parametrize(
    ("header", "cells", "message"),
    [
        ("amount", ["5", "-1"], "line 3: an amount is a number from 0"),
        ("amount", ["<5"], "line 2: an amount is a number"),
        ("amount", ["5-10"], "an amount is a number"),
        ("amount", ["5 to 10"], "an amount is a number"),
        ("amount", ["2/3"], "an amount is a number"),
        ("amount", ["1O"], "an amount is a number"),
        ("amount", ["trace"], "an amount is a number"),
        ("amount", ["1.234.5"], "an amount is a number"),
        ("amount", ["1e99"], "may be at most"),
        ("amount", ['"1,500"'], "write 1500 or 1.500"),
        ("amount (ppm)", ["5 %"], "this amount is in %, and others are in ppm"),
        ("ammount", ["5"], "may be meant as amount"),
        ("amount,amount (%)", ["5,5"], "two columns"),
        ("amount,unit", ["5,ppm"], r"head the amounts `amount \(ppm\)`"),
    ],
)
def test_what_is_no_amount_is_refused_by_its_line(tmp_path, header, cells, message):
    with pytest.raises(EnoseError, match=message):
        read_table(table(tmp_path, header, *cells))


def test_a_point_may_group_thousands_where_cells_end_in_semicolons(tmp_path):
    with pytest.raises(EnoseError, match="write 1500 or 1,500"):
        read_table(table(tmp_path, "amount", "500", "1.500", separator=";"))


def test_a_worklist_s_amounts_count_only_for_training(tmp_path):
    rows = "sample,kind,expected,amount,repeats\na,training,tea,0 ppm,2\nb,,tea,25 kg,\n"
    (path := tmp_path / "list.csv").write_text(rows)
    assert [run.amount_text for run in read_worklist(path)] == ["0 ppm", "0 ppm", ""]


def test_a_manifest_names_amounts_and_sensor_periods(tmp_path):
    (tmp_path / "a.csv").touch()
    path = tmp_path / "manifest.csv"
    path.write_text("file;label;amount;unit\na.csv;tea;2,5;board 1#2\na.csv;;;\n")
    assert [(row.amount, row.unit) for row in read_manifest(path)] == [
        (2.5, "board-1#2"),
        (None, None),
    ]
    path.write_text("file,label,unit\na.csv,tea,a/b\n")
    with pytest.raises(EnoseError, match="line 2: a unit's name"):
        read_manifest(path)
