import shutil
from typing import NamedTuple

import pytest

from coterie._cli import run


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def coterie(tmp_path, monkeypatch, capsys):
    """Run the command in a folder that holds penguins.csv."""
    shutil.copy("examples/penguins.csv", tmp_path)
    monkeypatch.chdir(tmp_path)

    def command(line):
        status = run(line.split())
        out, err = capsys.readouterr()
        return Result(status, out, "".join(x for x in err.splitlines(True) if "ompiling" not in x))

    return command
