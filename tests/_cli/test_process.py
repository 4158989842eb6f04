"""What only a real process shows."""

import os
import signal
import subprocess
import sys

import pytest

from coterie._cli import terminal
from coterie._runtime import progress

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's devices and limits")
COMMAND = [sys.executable, "-m", "coterie", "cluster", "examples/penguins.csv", "--method", "asca"]


def complaints(result):
    return [line for line in result.stderr.decode().splitlines() if not line.startswith("Compiling")]


@pytest.mark.parametrize("flags", [[], ["-o", "-"]])
def test_a_closed_pipe_is_quiet(flags):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(COMMAND + flags, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, complaints(result)) == (141, [])


def test_a_full_disk_gets_one_line():
    with open("/dev/full", "wb") as full:
        result = subprocess.run(COMMAND, stdout=full, stderr=subprocess.PIPE)
    assert (result.returncode, complaints(result)) == (2, ["coterie: No space left on device."])


@pytest.mark.parametrize("name", ["out.parquet", "out.xlsx"])
def test_a_write_that_runs_out_of_room_leaves_nothing_behind(name, tmp_path):
    (tmp_path / name).write_text("earlier")
    limited = ["sh", "-c", 'ulimit -f 2; exec "$@"', "sh", *COMMAND, "-o", tmp_path / name]
    result = subprocess.run(limited, capture_output=True, env=os.environ | {"TMPDIR": str(tmp_path)})
    assert (result.returncode, complaints(result)) == (2, [f"coterie: {tmp_path / name}: File too large."])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_a_write_leaves_the_earlier_output(number, tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    code = f"import os, signal, coterie._cli as c; os.fsync = lambda _: signal.raise_signal({number:d}); c.main()"
    result = subprocess.run([sys.executable, "-c", code, *COMMAND[3:], "-o", tmp_path / "out.csv"], capture_output=True)
    assert (result.returncode, complaints(result)) == (128 + number, [])
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [(["--help"], ["numpy", "polars"]), (COMMAND[3:], ["matplotlib", "jinja2", "xlsxwriter", "python_calamine"])],
)
def test_heavy_modules_load_only_when_used(arguments, absent):
    code = (
        f"import sys; from coterie._cli import run; sys.exit(run({arguments}) or any(map(sys.modules.get, {absent})))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


@pytest.mark.parametrize("is_terminal", [False, True])
def test_the_bar_shows_on_a_terminal_only_and_the_notice_once(is_terminal, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setattr(terminal, "_QUIET_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    with terminal.working() as display:
        if is_terminal:
            display._timer.join()
        progress.compiling()
        progress.compiling()
        progress.advance("searching", 1, 4)
    out, err = capsys.readouterr()
    assert (out, err.count("Compiling"), "Searching" in err) == ("", 1, is_terminal)
