import datetime
import gzip
import io
import re
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl
import pytest

from coterie.tables import TablePreparer, _limits, _reading, read_table

CLEAN = Path("examples/penguins.csv").read_text()
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def read(content, **settings):
    return read_table(io.BytesIO(content.encode() if isinstance(content, str) else content), **settings)


def prepared(content):
    source = read(content)
    return TablePreparer(decimal=source.decimal)._fit_prepare(source.table).X


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def saved(save):
    save(file := io.BytesIO())
    return file.getvalue()


TYPED = pl.read_csv(CLEAN.encode(), null_values="NA")
ROWS = [TYPED.columns, *TYPED.rows()]
FORMS = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "thousands commas": re.sub(r",([3-6]|2)([1-9]\d\d|0[1-9]0|0[27]5|000),", r',"\1,\2",', CLEAN),
    "thousands points": re.sub(r";(\d)(\d{3});", r";\1.\2;", EUROPEAN),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Penguins, Palmer Station\n\n" + CLEAN,
    "padded title": "Penguins,,,,,,,\n,,,,,,,\n" + CLEAN,
    "details": "Rows:,344\nYear:,2009\n" + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "group names": "Who,,Size,,,,,\n" + CLEAN,
    "units": f"{HEADER}\n,,mm,mm,mm,g,,\n{BODY}",
    "totals": CLEAN + "Total,,15021.3,5865.7,68713,1437000,,\n\nSource: Palmer\n",
    "blank lines": CLEAN.replace("\n", "\n\n"),
    "blank rows": CLEAN.replace("2007\n", "2007\n,,,,,,,\n") + ",,,,,,,\n",
    "spaces": CLEAN.replace(",", ", ").replace("Dream", '"Dream, Isle"'),
    "spare separators": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "bare quote": CLEAN.replace("Dream", 'Dream 5" disk'),
    "line break in a cell": CLEAN.replace("Dream", '"Dream\nIsle"'),
    "row names": f"{HEADER}\n" + "".join(f"r{i},{line}\n" for i, line in enumerate(BODY.splitlines())),
    "no header": BODY.replace(",2007", ",").replace(",2008", ",").replace(",2009", ","),
    "looks compressed": CLEAN.replace("species", "x^2"),
    "parquet": saved(TYPED.write_parquet),
    "xlsx": workbook(Data=ROWS),
    "xlsx with notes": workbook(Notes=[["About"]], Data=[["Title"], [], *([None, *row] for row in ROWS)]),
    "npy": saved(lambda file: np.save(file, TYPED[:, 2:6].to_numpy())),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_coordinates(form):
    np.testing.assert_array_equal(prepared(FORMS[form]), prepared(CLEAN))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN.replace("Adelie", "Adélie"), "cp1252"),
        (CLEAN.replace("body_mass_g", "Größe €"), "cp1252"),
        ("种类,岛屿,喙长,喙深,鳍长,体重,性别,年份\n" + BODY, "gbk"),
        (CLEAN.replace("Adelie", "阿德利企鹅"), "gbk"),
        (CLEAN.replace("Adelie", "阿德利企鹅"), "utf-16"),
        (CLEAN.replace("Adelie", "Nuë Täsä-Diçtäsö"), "utf-8"),
        ("±,ÄÖÜ\n1,2\n", "utf-8"),
        ("é\x1b[1m\0,b\n1,2\n", "utf-8"),
    ],
    ids=range(8),
)
def test_encodings(text, encoding):
    assert read(text.encode(encoding)).table.write_csv() == text


def test_encoding_can_be_given():
    assert read("вес,б\n1,2\n".encode("cp1251"), encoding="cp1251").header == ["вес", "б"]  # noqa: RUF001
    with pytest.raises(ValueError, match="--encoding ascii does not fit"):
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
        ('a,b\n1,2\n"3,4\n6,7\n', "Line 3 has a quote"),
        (FORMS["gzip"][:99], "gzip file is damaged"),
        (FORMS["parquet"][:999], "Parquet file is damaged"),
        (FORMS["xlsx"][:999], "not a readable .xlsx"),
        (saved(lambda file: np.save(file, np.array([{}]))), "Python objects"),
        (b"\xd0\xcf\x11\xe0....", "old .xls"),
        ("," * 50_000 + "\n", "limit is 50,000"),
        ("ab" * 2**22, "first line is longer"),
    ],
    ids=range(12),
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


def damage(content, rng):
    content = bytearray(content)
    for _ in range(rng.integers(1, 6)):
        at = rng.integers(len(content) + 1)
        junk = [b'"', b",", b"\n", b"\r", b";", b"\0", b"", b"e999", b"-", rng.bytes(2)][rng.integers(10)]
        content[at : at + rng.choice([0, 1, 1, 2, 40])] = junk
    return bytes(content)


@pytest.mark.parametrize("form", ["tabs", "decimal commas", "gzip", "parquet", "xlsx", "npy"])
def test_a_damaged_file_gives_a_result_or_a_value_error(form):
    rng = np.random.default_rng(0)
    content = FORMS[form][:400].encode() if isinstance(FORMS[form], str) else FORMS[form]
    for _ in range(30):
        try:
            X = prepared(damage(content, rng))
        except ValueError:
            continue
        assert np.isfinite(X).all()
