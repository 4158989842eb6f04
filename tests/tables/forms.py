"""The penguins, saved in the many ways that people and programs save a table."""

import gzip
import io
import re
from pathlib import Path

import numpy as np
import openpyxl
import polars as pl

CLEAN = Path("examples/penguins.csv").read_text()
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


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
