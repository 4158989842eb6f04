import datetime
import gzip
import io

import numpy as np
import openpyxl
import polars as pl
import pytest

from coterie.tables import _writing, read_table
from coterie.tables._writing import output_format, write_table


def write(content, path, scores=None):
    source = read_table(io.BytesIO(content.encode() if isinstance(content, str) else content))
    write_table(source, path, np.arange(len(source.table)), np.array([1]), scores)
    return path


def test_cells_and_names_stay_as_typed(tmp_path):
    text = ',a ,a,Cluster\n007,1.50,"x,""y""",NA\n008,,=1+1,\n009,1e3, z,3\n'
    expected = ',a ,a,Cluster,cluster_2\n007,1.50,"x,""y""",NA,0\n008,,=1+1,,\n009,1e3, z,3,2\n'
    assert write(text, tmp_path / "o.csv").read_text() == expected
    assert gzip.decompress(write(text, tmp_path / "o.csv.gz").read_bytes()).decode() == expected


def test_the_files_own_conventions_are_kept(tmp_path):
    text = "é;b\nmm;kg\n1,5;2\n2,5;3\n3,5;1\nTotal;6\n".encode("cp1252")
    written = write(text, tmp_path / "o.csv", np.array([0.5, 0.5, 0.25])).read_bytes().decode()
    assert written == "\ufeffé;b;cluster;outlier_score\nmm;kg;;\n1,5;2;0;0,5\n2,5;3;;\n3,5;1;2;0,25\nTotal;6;;\n"


def test_excel_gets_numbers_as_numbers_and_text_as_text(tmp_path):
    text = "=h,n,code\n=1+1,1.50,007\n{=A1},2,12\nhttp://a.b,NA,3\n<r><t>x</t></r>,1234567890123456789,4\n"
    sheet = openpyxl.load_workbook(write(text, tmp_path / "o.xlsx")).active
    assert list(sheet.values) == [
        ("=h", "n", "code", "cluster"),
        ("=1+1", 1.5, "007", 0),
        ("{=A1}", 2, "12", None),
        ("http://a.b", "NA", "3", 2),
        ("<r><t>x</t></r>", "1234567890123456789", "4", 3),
    ]
    assert {(cell.data_type, cell.hyperlink) for cell in sheet["A"]} == {("s", None)}
    assert sheet["B2"].number_format == "0.00"


def test_parquet_gets_numbers_only_where_nothing_is_lost(tmp_path):
    table = pl.read_parquet(write("a,b,c,d\n007,1,1.5,1.50\n8,2,2,2\n", tmp_path / "o.parquet"))
    assert table.rows() == [("007", 1, 1.5, "1.50", 0), ("8", 2, 2.0, "2", None)]


def test_typed_columns_survive_every_format(tmp_path):
    table = pl.DataFrame({"day": [datetime.date(2024, 1, 31), None], "v": [[0.5, 1.0], None], "ok": [True, False]})
    table.write_parquet(file := io.BytesIO())
    assert pl.read_parquet(write(file.getvalue(), tmp_path / "o.parquet")).drop("cluster").equals(table)
    assert write(file.getvalue(), tmp_path / "o.tsv").read_text().split("\n")[1] == "2024-01-31\t[0.5,1.0]\ttrue\t0"
    assert read_table(write(file.getvalue(), tmp_path / "o.xlsx")).table.row(0) == (table[0, 0], "[0.5,1.0]", True, 0)


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_earlier_file(tmp_path, monkeypatch, error):
    def fail(*_):
        raise error

    (path := tmp_path / "o.csv").write_text("earlier")
    monkeypatch.setattr(_writing.progress, "advance", fail)
    with pytest.raises(type(error)):
        write("a\n1\n2\n", path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_formats_that_cannot_work_are_refused(monkeypatch):
    with pytest.raises(ValueError, match="end the name in"):
        output_format("o.xls")
    monkeypatch.setattr(_writing, "MAX_SHEET_ROWS", 2)
    with pytest.raises(ValueError, match="at most 2 rows"):
        output_format("o.xlsx", read_table(io.BytesIO(b"a\n1\n2\n")))
