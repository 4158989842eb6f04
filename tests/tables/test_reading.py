import datetime
import io

import numpy as np
import openpyxl
import pytest

from coterie.tables import TablePreparer, _limits, _reading, read_table
from tests.tables.forms import BODY, CLEAN, FORMS, saved, workbook


def read(content, **settings):
    return read_table(io.BytesIO(content.encode() if isinstance(content, str) else content), **settings)


def prepared(content):
    source = read(content)
    return TablePreparer(decimal=source.decimal)._fit_prepare(source.table).X


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_coordinates(form):
    np.testing.assert_array_equal(prepared(FORMS[form]), prepared(CLEAN))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("Adelie", "Adélie"), "cp1252"),
        (CLEAN.replace("body_mass_g", "Größe €"), "cp1252"),
        ("种类,岛屿,喙长,喙深,鳍长,体重,性别,年份\n" + BODY.replace("Adelie", "阿德利"), "gbk"),
        ("种类,岛屿,喙长,喙深,鳍长,体重,性别,年份\n" + BODY, "gbk"),
        (CLEAN.replace("body_mass_g", "体重"), "gbk"),
        (CLEAN.replace("Dream", "北京"), "gbk"),
        (CLEAN * 20 + "Größe,,,,,,,\n", "cp1252"),
        (CLEAN.replace("Adelie", "Adélie"), "utf-16-le"),
        ("身高,体重\n" + "172,61.5\n" * 500, "gbk"),
        (CLEAN.replace("body_mass_g", "°C"), "cp1252"),
        (CLEAN * 20 + "é,,,,,,,\n", "utf-8"),
        (CLEAN.replace("Adelie", "阿德利企鹅"), "gbk"),
        (CLEAN.replace("Adelie", "阿德利企鹅"), "utf-16"),
        (CLEAN.replace("Adelie", "Nuë Täsä-Diçtäsö"), "utf-8"),
        ("±,ÄÖÜ\n1,2\n", "utf-8"),
    ],
    ids=range(15),
)
def test_encodings(text, encoding):
    assert read(text.encode(encoding)).table.write_csv() == text


def test_only_a_guessed_encoding_gets_a_note():
    assert [len(read(text).notes) for text in (b"a\n1\n", "é\n1\n", "été\n1\n".encode("cp1252"))] == [0, 0, 1]


def test_encoding_can_be_given():
    assert read("вес,б\n1,2\n".encode("cp1251"), encoding="cp1251").header == ["вес", "б"]  # noqa: RUF001
    with pytest.raises(ValueError, match="cannot be read as ascii"):
        read("é\n1\n", encoding="ascii")


@pytest.mark.parametrize(
    ("text", "names", "n_rows"),
    [
        ("a\n1\n2\n", ["a"], 2),
        ("a\n1,5\n2,25\n3\n", ["a"], 3),
        ("1.5\n2\n", ["column_1"], 2),
        ("1.5 2\n3  4\n", ["column_1", "column_2"], 2),
        ("0,1\n5.5,6\n7,8\n", ["0", "1"], 2),
        ("land,1990,2005\nA,5,6\nB,7,8\n", ["land", "1990", "2005"], 2),
        ("Trial\n\nx,y\n1,2\n3,4\n", ["x", "y"], 2),
        ("By:,Ann\n\nx,y\n1,2\n3,4\n", ["x", "y"], 2),
        ("# by Ann, Bo, Cy\nx,y\n1,2\n3,4\n", ["x", "y"], 2),
        ("# x,y\n1,2\n3,4\n", ["# x", "y"], 2),
        (",a,a, b \n0,5,2,3\n", ["column_1", "a", "a_2", "b"], 1),
        ("Survey,,\nq1,q2,q3\nyes,no,no\nno,yes,maybe\n", ["q1", "q2", "q3"], 2),
        ("a,b\n1,2\n,\n3,4\n,\n", ["a", "b"], 3),
        ("a,b\n1,2\n\n  \n3,4\n", ["a", "b"], 2),
        ("kind,n\nTotal,1\nPart,2\nTotal,3\n", ["kind", "n"], 3),
    ],
)
def test_layouts(text, names, n_rows):
    table = read(text).table
    assert (table.columns, len(table)) == (names, n_rows)


def test_header_and_separator_can_be_given():
    assert read("7,3\n1,2\n", header=1).table.columns == ["7", "3"]
    assert len(read("a,b\n1,2\n", header=0).table) == 2
    assert read("a:b\n1:2\n", separator=":").table.rows() == [("1", "2")]


def test_excel_cells_keep_their_types_and_digits():
    day = datetime.datetime(2024, 1, 31, 8, 30)
    rows = [["code", "x", "when", "mixed"], ["007", 0.1234567890123456, day, 1e-12], ["8", 2, day, "#DIV/0!"]]
    source = read(workbook(A=[["Notes"]], B=rows), sheet="b")
    assert source.table.rows() == [("007", 0.1234567890123456, day, "1e-12"), ("8", 2, day, "#DIV/0!")]
    with pytest.raises(ValueError, match="no sheet 'Z'"):
        read(workbook(A=rows), sheet="Z")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "Line 3 has 3 cells"),
        ("a,b\n1,2,\n3,4,\n5,6,7\n", "Line 4 has 3 cells"),
        ('a,b\n1,2\n"3,4\n6,7\n', "Line 3 has a quote"),
        (FORMS["gzip"][:99], "gzip file is damaged"),
        (FORMS["parquet"][:999], "Parquet file is damaged"),
        (FORMS["xlsx"][:999], "not a readable .xlsx"),
        (saved(lambda file: np.save(file, np.array([{}]))), "Python objects"),
        (b"\xd0\xcf\x11\xe0....", "old .xls"),
        ('[\n {"a": 1, "b": 2}\n]', "This is JSON"),
        ("<!DOCTYPE html>\n<p>Sign in, please", "a web page"),
        ("," * 50_000 + "\n", "limit is 50,000"),
        ("ab" * 2**22, "first line is longer"),
    ],
    ids=range(15),
)
def test_refusals(content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_size_limits(monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    with pytest.raises(ValueError, match="XFD1048576"):
        read(saved(book.save))
    monkeypatch.setattr(_reading, "MAX_TEXT_BYTES", 5000)
    monkeypatch.setattr(_limits, "MAX_CELLS", 100)
    for form in "gzip", "parquet":
        with pytest.raises(ValueError, match="limit"):
            read(FORMS[form])


def npy(array):
    np.save(file := io.BytesIO(), array)
    return io.BytesIO(file.getvalue())


@pytest.mark.parametrize("dtype", ["datetime64[D]", "timedelta64[s]"])
def test_times_too_far_off_are_refused_by_name(dtype):
    with pytest.raises(ValueError, match="'column_1' has dates or durations beyond"):
        read_table(npy(np.array([1, 2**60]).astype(dtype)))


@pytest.mark.filterwarnings("error")
def test_a_long_double_of_any_size_is_read_without_a_warning():
    first, last = read_table(npy(np.array([1.5, np.finfo(np.longdouble).max], np.longdouble))).table.to_series()
    assert first == 1.5
    assert last > 1e308
