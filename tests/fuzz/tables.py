"""Damaged and odd tables, taken all the way from reading to writing."""

import datetime
import decimal
import gzip
import io
import json
import zipfile

import numpy as np
import polars as pl

from coterie import ASCA, TableCluster
from coterie._cli.memory import check_fits_in_memory
from coterie.tables import read_table
from coterie.tables._writing import write_table
from tests.fuzz.damage import mutate
from tests.tables.forms import FORMS, saved, workbook

NAMES = ["x", "y", "", " ", "id", "year", "lat", "lon", "cluster", "*", "^a$", "a\nb", "体重", "1", "Total", "cell"]
TEXTS = ["", "NA", "007", "1,234", "1.234", "1.234,5", "$5", "(4)", "4-", "7%", "5 mm", "inf", "1e308", "1e-320", "٣"]
TEXTS += ["-999", "9" * 30, "2024-01-31", "yes", "YES", "Total", "=1+1", "<r>a</r>", '5" disk', "a\nb", "\x1b[2J", "²"]
TEXTS += [str(list(range(9))), "[1 2 3 4 5 6 7 8 9 x]", "[]"]
VALUES = [True, 2**63 - 1, -1e300, 5e-324, float("inf"), datetime.date(1, 1, 1), datetime.datetime(2024, 1, 31, 8)]
VALUES += [datetime.time(8), datetime.timedelta(3), decimal.Decimal("1.50")]
NESTED = [b"\xff", [], [1.0, 2.0], [1.0, None], [float("nan")] * 9, [0.5] * 9, [[1]], ["a"], {"a": 1}]


def attempt(rng, folder):
    (folder / "input").write_bytes(rng.choice([damaged_text, damaged_binary, odd_text, odd_parquet, odd_sheet])(rng))
    check_fits_in_memory(str(folder / "input"), fitting=True, can_scale=True)  # as the command does first
    source = read_table(folder / "input")
    model = TableCluster(ASCA(), decimal=source.decimal).fit(source.table)
    assert model.predict(source.table).tolist() == model.labels_.tolist()
    explanation = model.explain()
    json.dumps(explanation.to_dict(), allow_nan=False)
    assert "\x1b" not in explanation.text()
    if (name := rng.choice(["out.csv", "out.parquet", "out.xlsx", "out.html"])) == "out.html":
        explanation.write_report(folder / name)
    else:
        write_table(source, folder / name, model.labels_, model.skipped_rows_)


def damaged_text(rng):
    text = rng.choice([form for form in FORMS.values() if isinstance(form, str)])[: rng.choice([100, 1000])]
    content = mutate(text.encode(rng.choice(["utf-8", "utf-8", "utf-16", "gb18030"])), rng)
    return rng.choice([content, content, gzip.compress(content), mutate(gzip.compress(content, mtime=0), rng)])


def damaged_binary(rng):
    content = rng.choice([FORMS["parquet"], FORMS["npy"], FORMS["xlsx"], odd_parquet(rng), odd_sheet(rng)])
    if not content.startswith(b"PK") or rng.random() < 0.2:
        return mutate(content, rng)
    # Damage inside a valid archive gets past its checksums.
    with zipfile.ZipFile(io.BytesIO(content)) as book, zipfile.ZipFile(packed := io.BytesIO(), "w") as damaged:
        victim = rng.choice([*book.namelist(), *["xl/worksheets/sheet1.xml"] * 9])
        for name in book.namelist():
            damaged.writestr(name, mutate(book.read(name), rng) if name == victim else book.read(name))
    return packed.getvalue()


def odd_columns(rng, oddities):
    n_rows = rng.choice([1, 2, 3, 8, 30])

    def column():
        pool, share = [None, *rng.choices(oddities, k=rng.choice([1, 3]))], rng.choice([0, 0, 0.1, 0.5, 1])
        usual = rng.choice([rng.random, lambda: rng.randrange(3), lambda: rng.randrange(90)])
        return [rng.choice(pool) if rng.random() < share else usual() for _ in range(n_rows)]

    return [[rng.choice(NAMES), *column()] for _ in range(rng.choice([1, 2, 3, 6]))]


def odd_text(rng):
    separator, quote = rng.choice(",;\t| "), rng.choice(["", '"'])
    rows = zip(*odd_columns(rng, TEXTS), strict=True)
    lines = (separator.join("" if cell is None else f"{quote}{cell}{quote}" for cell in row) for row in rows)
    return rng.choice(["\n", "\r\n", "\r"]).join(lines).encode()


def odd_parquet(rng):
    columns = {}
    for name, *cells in odd_columns(rng, TEXTS):
        odd = rng.choice(VALUES + NESTED)
        other = pl.Series([rng.choice([odd, odd, None]) for _ in cells])
        texts = pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
        numbers = texts.cast(pl.Float64, strict=False).cast(rng.choice([pl.Float32, pl.Int8, pl.UInt64]), strict=False)
        columns[name] = rng.choice([other, texts, texts.cast(pl.Categorical), numbers])
    if rng.random() < 0.1:
        array = np.arange(120).reshape(rng.choice([(120,), (3, 40), (10, 3, 4)]))
        return saved(lambda file: np.save(file, array.astype(rng.choice(["f2", ">f8", "?", "S3", "M8[D]", "c8", "g"]))))
    return saved(pl.DataFrame(columns).write_parquet)


def odd_sheet(rng):
    printable = [text for text in TEXTS if "\x1b" not in text]
    return workbook(Data=zip(*odd_columns(rng, printable + VALUES), strict=True))
