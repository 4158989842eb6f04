"""Compiled kernels on disk, seen from fresh processes. The kernels are a small package that each test installs."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import coterie

HELPER = """
from coterie._runtime import inline

@inline
def bonus():
    return 1
"""
PROGRAM = """
import numpy as np
from coterie._runtime import kernel, progress
from helper import bonus

@kernel(allocates=False)
def pick(values, at):
    return values[at] + bonus()

class Reporter(progress.Listener):
    def compiling(self):
        print("compiled", end=" ")

with progress.listen(Reporter()):
    try:
        print(pick(np.arange(9)[:3], 5), end="")  # Past the end, but within the allocation.
    except IndexError:
        print("out of bounds", end="")
"""


@pytest.fixture
def install(tmp_path):
    (tmp_path / "helper.py").write_text(HELPER)
    (tmp_path / "program.py").write_text(PROGRAM)
    return tmp_path


def run(install, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")} | {
        "PYTHONPATH": str(Path(coterie.__file__).parents[1]),
        "HOME": str(install / "home"),
        "XDG_CACHE_HOME": str(install / "home"),
        **variables,
    }
    done = subprocess.run(
        [sys.executable, "-B", install / "program.py"], env=environment, capture_output=True, text=True
    )
    return done.stdout + done.stderr


def test_a_kernel_is_kept_until_a_callee_in_another_file_changes(install):
    assert [run(install), run(install)] == ["compiled 6", "6"]
    (install / "helper.py").write_text(HELPER.replace("1", "2"))
    assert run(install) == "compiled 7"


def test_a_damaged_file_is_replaced(install):
    run(install)
    (file,) = install.rglob("*.kernel")
    content = file.read_bytes()
    for damaged in b"", content[:500] + bytes(50) + content[550:]:
        file.write_bytes(damaged)
        assert run(install) == "compiled 6"
    assert run(install) == "6"


def test_a_read_only_install_uses_the_home_folder(install):
    (install / "__pycache__").touch()  # A file in the folder's place stops even root, which permissions do not.
    assert [run(install), run(install)] == ["compiled 6", "6"]
    assert list((install / "home").rglob("*.kernel"))


def test_nowhere_to_write(install):
    (install / "__pycache__").touch()
    (install / "home").touch()
    assert run(install) == "compiled 6"


def test_first_runs_at_once_share_a_chosen_folder(install):
    chosen = {"NUMBA_CACHE_DIR": str(install / "chosen")}
    with ThreadPoolExecutor() as threads:
        assert set(threads.map(lambda _: run(install, **chosen), range(3))) <= {"compiled 6", "6"}
    assert [file.suffix for file in (install / "chosen" / "coterie").iterdir()] == [".kernel"]
    assert run(install, **chosen) == "6"


def test_bounds_checks_have_their_own_files(install):
    assert run(install, NUMBA_BOUNDSCHECK="1") == "compiled out of bounds"
    assert run(install) == "compiled 6"
    assert run(install, NUMBA_BOUNDSCHECK="1") == "out of bounds"


def test_a_disabled_compiler_is_named(install):
    assert "Unset NUMBA_DISABLE_JIT" in run(install, NUMBA_DISABLE_JIT="1")
