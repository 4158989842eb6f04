import io
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from coterie import ASCA, TDMST, AutoCluster, ChainClustering, OICCKMeans, TableCluster, save

MEASURES = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]


def clusters(path):
    return pl.read_csv(path)["cluster"].fill_null(-1).to_list()


def test_the_main_job(coterie):
    status, out, err = coterie("cluster penguins.csv -o out.csv --report r.html --why 1")
    assert (status, err) == (0, "")
    assert out.startswith("penguins.csv: ")
    assert "rows 4, 272" in out
    assert "Row 1 " in out
    before, after = (Path(name).read_text().splitlines() for name in ("penguins.csv", "out.csv"))
    assert [line.rsplit(",", 2)[0] for line in after] == before
    assert after[0].endswith(",cluster,outlier_score")
    assert after[4].endswith(",,")
    assert "coterie cluster penguins.csv -o out.csv" in Path("r.html").read_text()


@pytest.mark.parametrize(
    ("flags", "model"),
    [
        ("", TableCluster()),
        ("-k 4 --min-size 9", TableCluster(AutoCluster(4, min_cluster_size=9))),
        ("--method tdmst --rho 2 --metric euclidean", TableCluster(TDMST(rho=2))),
        ("--method oicc --m 0.05 --q 0.9 --theta 0.4", TableCluster(OICCKMeans(m=0.05, q=0.9, theta=0.4))),
        ("--method asca --beta 3 --no-revisit", TableCluster(ASCA(beta=3, revisit=False))),
        (
            "--method chain --neighbors 5 --rule curvature",
            TableCluster(ChainClustering(None, n_neighbors=5, rule="curvature")),
        ),
        ("--columns year,body_mass_g --scale none", TableCluster(columns=["year", "body_mass_g"], scale="none")),
        ("--ignore body_mass_g --missing=190", TableCluster(ignore="body_mass_g", missing=[190])),
    ],
)
def test_the_command_predict_and_python_agree(coterie, flags, model):
    facts = json.loads(coterie(f"cluster penguins.csv -o a.csv --save m --json {flags}").out)
    model.fit(pd.read_csv("penguins.csv"))
    assert (facts["n_clusters"], facts["columns_used"]) == (model.n_clusters_, model.preparer_.columns_used_)
    assert json.loads(coterie("predict m penguins.csv -o b.csv --json").out)["sizes"] == facts["sizes"]
    assert clusters("a.csv") == clusters("b.csv") == model.labels_.tolist()


@pytest.mark.parametrize("flags", ["--min-size 1000", "--resolution 0.001", "-k 1"])
def test_a_flag_that_leaves_one_cluster_is_named(coterie, flags):
    out = coterie(f"cluster penguins.csv {flags} --report r.html").out
    assert out.startswith("penguins.csv: 1 cluster in")
    for text in out, Path("r.html").read_text():
        assert f"do form groups, but {flags.split()[0]} joins them" in text


@pytest.mark.parametrize(("flags", "last"), [("-o a.csv --save m", "Wrote a.csv, m"), ("", "Add -o out.csv")])
def test_a_terminal_gets_one_screen_and_the_next_step(coterie, monkeypatch, flags, last):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("LINES", "24")
    lines = coterie(f"cluster penguins.csv -k 40 {flags}").out.splitlines()
    assert len(lines) == 22
    assert lines[-1].startswith(last)


def test_standard_input_to_standard_output(coterie, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path("penguins.csv").read_bytes())))
    status, out, err = coterie("cluster - -o -")
    assert (status, pl.read_csv(out.encode()).shape) == (0, (344, 10))
    assert err.startswith("standard input: ")


def test_a_pipe_too_long_for_memory_is_refused(coterie, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"a,b\n" + b"1,2\n" * 1_200_000)))
    monkeypatch.setattr("coterie._cli.files.memory_limit", lambda: 2**28)
    status, _, err = coterie("cluster -")
    assert status == 2
    assert "1,200,000 rows need more memory" in err


def test_vectors(coterie):
    rng = np.random.default_rng(0)
    topic = np.repeat([0, 1], [90, 60])
    vectors = (rng.normal(size=(150, 64)) + 3 * rng.normal(size=(2, 64))[topic]).astype(np.float32)
    np.save("v.npy", vectors)
    pl.DataFrame({"text": [f"line {i}" for i in range(150)], "embedding": vectors.tolist()}).write_parquet("v.parquet")
    pd.read_parquet("v.parquet").to_csv("spaced.csv")
    pd.DataFrame({"embedding": vectors.tolist()}).to_csv("v.csv")
    for name in "v.npy", "v.parquet", "v.csv", "spaced.csv":
        assert coterie(f"cluster {name} -o a.csv --save m").status == coterie(f"predict m {name} -o b.csv").status == 0
        assert "[" not in coterie(f"cluster {name}").out
        assert clusters("a.csv") == clusters("b.csv") == topic.tolist()


@pytest.mark.parametrize("named", [False, True])
def test_predict_with_a_bare_estimator(coterie, named):
    table = pd.read_csv("penguins.csv")[MEASURES]
    model = OICCKMeans().fit(table.dropna() if named else table.dropna().to_numpy())
    save(model, "m")
    table.to_csv("four.csv", index=False)
    assert "rows 4, 272" in coterie(f"predict m {'penguins' if named else 'four'}.csv -o b.csv").out
    assert np.delete(clusters("b.csv"), [3, 271]).tolist() == model.labels_.tolist()


def test_predict_names_a_missing_column(coterie):
    coterie("cluster penguins.csv --save m")
    pl.read_csv("penguins.csv").drop("bill_depth_mm").write_csv("new.csv")
    status, _, err = coterie("predict m new.csv")
    assert status == 2
    assert "no column 'bill_depth_mm'" in err


def test_compare(coterie):
    facts = json.loads(coterie("compare penguins.csv --truth species --json").out)
    assert list(facts["methods"]) == ["auto", "tdmst", "oicc", "asca", "chain"]
    for name, result in facts["methods"].items():
        alone = json.loads(coterie(f"cluster penguins.csv --method {name} --json").out)
        assert result["n_clusters"] == alone["n_clusters"]
        assert result["agreement"]["auto"] == facts["methods"]["auto"]["agreement"][name]
    assert facts["methods"]["auto"]["ari"] > 0.6
    assert "body_mass_g" not in coterie("compare penguins.csv --truth body_mass_g").out.splitlines()[-1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cluster nowhere.csv", "nowhere.csv: No such file"),
        ("cluster .", "directory"),
        ("cluster penguins.csv words.csv", "quote a 'pattern*'"),
        ("cluster empty.csv", "empty.csv: The file is empty"),
        ("cluster words.csv", "no numeric column"),
        ("cluster doubt.csv", "--decimal"),
        ("cluster penguins.csv --columns bill_lenght_mm", "Did you mean 'bill_length_mm'"),
        ("cluster penguins.csv --rho 2", "--rho goes with --method tdmst"),
        ("cluster penguins.csv --method asca --beta nan", "--beta must be"),
        ("cluster penguins.csv -k 400", "-k 400 asks for more"),
        ("cluster penguins.csv -k 343", "-k 343 is more than"),
        ("cluster penguins.csv -k 343 --method chain", "-k is 343, but the table has"),
        ("cluster penguins.csv --report r.pdf", "End the name in .html"),
        ("cluster penguins.csv -k 0", "-k must be"),
        ("cluster penguins.csv --why 0", "no row 0"),
        ("cluster penguins.csv --header -1", "not in row -1"),
        ("cluster penguins.csv --sheet 1", "not a workbook"),
        ("cluster penguins.csv --columns sex --ignore sex", "also ignored"),
        ("cluster penguins.csv --why 345", "no row 345"),
        ("cluster penguins.csv -o ./penguins.csv", "would overwrite the input"),
        ("cluster penguins.csv --report link.csv", "would overwrite the input"),
        ("cluster penguins.csv -o a.csv --save a.csv", "would overwrite the file of -o"),
        ("cluster penguins.csv -o no/a.csv", "no such folder"),
        ("cluster penguins.csv -o a.pdf", "end the name in"),
        ("cluster penguins.csv -o - --json", "both need standard output"),
        ("predict penguins.csv penguins.csv", "model"),
        ("compare penguins.csv --truth specis", "Did you mean 'species'"),
    ],
)
def test_bad_input_gets_one_line(coterie, line, message):
    Path("empty.csv").touch()
    Path("words.csv").write_text("name,\x1b[2Jtown\nAnn,Oslo\nBo,Rome\n")
    Path("doubt.csv").write_text("a;b\n1,234;5\n5,678;6\n")
    os.link("penguins.csv", "link.csv")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = coterie(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert "\x1b" not in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_ctrl_c_is_quiet(coterie, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(TableCluster, "fit", interrupt)
    assert coterie("cluster penguins.csv -o out.csv") == (130, "", "")
    assert os.listdir() == ["penguins.csv"]
