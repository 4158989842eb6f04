import json
import socket
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from coterie._cli import memory, pieces, scheduler
from coterie._cli.folder import atomic_folder


@pytest.fixture
def on_cluster(coterie, workers):
    return lambda line: coterie(f"{line} --scheduler {workers.scheduler.address}")


@pytest.fixture
def table(coterie):
    X, groups = make_blobs([30_000, 15_000, 14_990, 40], centers=[[0, 0], [14, 0], [0, 14], [40, 40]], random_state=0)
    X[[3, 45_000]] = np.nan
    table = pl.DataFrame({"n": range(len(X)), "a": X[:, 0], "b": X[:, 1] * 1000, "group": groups}).sort("group", "n")
    Path("data").mkdir()
    for name, rows in {
        "part.2": table[:100],
        "part.10": table[100:],
        "part.11": table[:0],
        "_other": table[:9],
    }.items():
        rows.write_parquet(f"data/{name}.parquet")
    return table


def _hidden():
    return [path.name for path in Path().glob(".*")]


def test_the_main_job(on_cluster, coterie, table, monkeypatch):
    monkeypatch.setattr(pieces, "MAX_PIECE_ROWS", 25_000)
    done = on_cluster("cluster data/*.parquet -o out/ --save model --report report.html --json")
    assert (done.status, done.err) == (0, "")
    facts, names = json.loads(done.out), ["part.2.00000", "part.10.00000", "part.10.00001", "part.10.00002"]
    assert {path.stem for path in Path("out").iterdir()} == set(names)
    written = pl.read_parquet([f"out/{name}.parquet" for name in names])
    assert written.drop("cluster", "outlier_score").equals(table)
    assert (written["cluster"] == written["group"]).all()
    assert facts["columns_used"] == ["a", "b"]
    assert facts["sizes"] == np.bincount(written["cluster"].drop_nulls()).tolist()
    assert facts["skipped_rows"] == (written["cluster"].is_null().arg_true() + 1).to_list() != []
    assert "Sizes are exact" in Path("report.html").read_text()

    again = json.loads(on_cluster("predict model data -o again --json").out)
    assert (again["sizes"], again["skipped_rows"]) == (facts["sizes"], facts["skipped_rows"])
    assert pl.read_parquet([f"again/{name}.parquet" for name in names]).equals(written)
    assert coterie("predict model data/part.2.parquet -o one.parquet").status == 0
    assert pl.read_parquet("one.parquet").equals(written[:100])
    assert not _hidden()


def test_text_files_in_folders_give_the_result_of_one_file(on_cluster, coterie):
    header, *lines = Path("penguins.csv").read_text().splitlines(True)
    for folder, rows in ("parts/half=1", lines[:200]), ("parts/half=2", lines[200:]):
        Path(folder).mkdir(parents=True)
        Path(folder, "rows.csv").write_text(header + "".join(rows))
    whole, split = coterie("cluster penguins.csv -o whole.csv"), on_cluster("cluster parts -o out")
    assert split.out.splitlines()[1:] == whole.out.splitlines()[1:]
    written = pl.concat([pl.read_csv(f"out/half={half}/rows.csv", infer_schema=False) for half in (1, 2)])
    assert written.drop("outlier_score").equals(pl.read_csv("whole.csv", infer_schema=False).drop("outlier_score"))


def test_the_index_that_dask_writes_is_no_measurement(on_cluster):
    rng = np.random.default_rng(0)
    parts = [pd.DataFrame(rng.normal(size=(500, 2)), columns=["a", "b"]).sample(200, random_state=i) for i in range(3)]
    dd.from_map(lambda i: parts[i], range(3)).to_parquet("data", write_metadata_file=True)
    assert json.loads(on_cluster("cluster data --json").out)["columns_used"] == ["a", "b"]


def test_an_array_on_a_cluster_of_its_own(coterie, monkeypatch):
    monkeypatch.setattr(scheduler, "thread_count", lambda _: 1)
    monkeypatch.setattr(pieces, "MAX_PIECE_ROWS", 700)
    X, groups = make_blobs(2000, 40, centers=3, random_state=0)
    np.save("rows.npy", X)
    assert coterie("cluster rows.npy -o out --scheduler local").status == 0
    assert adjusted_rand_score(pl.read_parquet("out")["cluster"], groups) == 1


def test_a_failed_run_leaves_no_output(on_cluster, coterie, table):
    assert coterie("cluster data/part.2.parquet --columns a,b --save model").status == 0
    table.drop("b").write_parquet("data/part.99.parquet")
    for line in "predict model data -o out", "cluster data -o out --save other":
        done = on_cluster(line)
        assert (done.status, done.err.count("\n")) == (2, 1)
        assert "part.99.parquet" in done.err
        assert "'b'" in done.err
        assert (Path("out").exists(), Path("other").exists(), _hidden()) == (False, False, [])


def test_a_folder_appears_with_just_the_files_that_were_due(tmp_path):
    with atomic_folder(str(tmp_path / "out"), [Path("a")]) as draft:
        (draft / "a").touch()
        (draft / ".left by a killed worker").touch()
        assert not (tmp_path / "out").exists()
    with pytest.raises(ValueError, match="missing"), atomic_folder(str(tmp_path / "other"), [Path("a")]):
        pass
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a", "out"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("cluster data -o data", "in use"),
        ("cluster data -o penguins.csv", "no folder"),
        ("cluster data -o new.csv", "is a folder"),
        ("cluster data -o -", "no folder"),
        ("cluster data -o no/such", "no such folder"),
        ("cluster data --save data/part.2.parquet", "overwrite the input"),
        ("cluster data --method asca", "--method auto"),
        ("cluster data --why 3", "--why"),
        ("cluster data --columns c", "no column 'c'"),
        ("cluster -", "standard input"),
        ("cluster none/*.parquet", "No file matches"),
        ("cluster data/part.11.parquet", "no rows"),
        ("cluster cut.parquet", "damaged"),
        ("cluster marks*.csv", "decimal mark"),
    ],
)
def test_bad_input_gets_one_line(on_cluster, table, line, message):
    Path("cut.parquet").write_bytes(Path("data/part.2.parquet").read_bytes()[:-20])
    Path("marks1.csv").write_text("a;b\n1.5;2.5\n3.5;4.5\n")
    Path("marks2.csv").write_text("a;b\n1,5;2,5\n3,5;4,5\n")
    done = on_cluster(line)
    assert (done.status, done.err.count("\n"), _hidden()) == (2, 1, [])
    assert message in done.err


def test_a_cluster_with_another_version_is_refused(on_cluster, monkeypatch):
    monkeypatch.setattr(scheduler, "__version__", "99")
    monkeypatch.setattr("coterie.__version__", "99")  # The scheduler is in this process.
    done = on_cluster("cluster penguins.csv -o out")
    assert (done.status, _hidden()) == (2, [])
    assert "The worker tcp://127.0.0.1" in done.err
    assert "Install coterie 99" in done.err


def test_an_address_where_nothing_answers(coterie, monkeypatch):
    monkeypatch.setattr(scheduler, "CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        done = coterie(f"cluster penguins.csv -o out --scheduler 127.0.0.1:{ours.getsockname()[1]}")
    assert (done.status, _hidden()) == (2, [])
    assert "no Dask scheduler answers" in done.err


@pytest.mark.parametrize("name", ["big.parquet", "big.npy", "big.csv"])
def test_input_too_large_for_memory_is_refused_unread(coterie, monkeypatch, name):
    zeros = pl.DataFrame({"a": np.zeros(2_000_000)})
    {"big.parquet": zeros.write_parquet, "big.csv": zeros.write_csv}.get(name, lambda path: np.save(path, zeros))(name)
    monkeypatch.setattr(memory, "memory_limit", lambda: 2**28)
    monkeypatch.setattr("coterie._cli.files.read_table", None)
    done = coterie(f"cluster {name}")
    assert done.status == 2
    assert "of memory" in done.err
    assert "--scheduler local" in done.err


@pytest.mark.parametrize("name", ["data", "data/*.parquet"])
def test_many_files_need_a_scheduler(coterie, table, name):
    assert "--scheduler local" in coterie(f"cluster {name}").err
