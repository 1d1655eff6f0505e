"""The `dtree` command as a process: pipes, signals and what it imports."""

import gzip
import os
import signal
import subprocess
import sys

import pytest
from models import LOANS

DTREE = [sys.executable, "-m", "dtree_rs"]
FRAME_LIBRARIES = ["pandas", "polars", "pyarrow"]

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and devices")


def run(*arguments, without=(), **options):
    """Run the command as if the modules in `without` were not installed."""
    script = f"""
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in {list(without)}:
            raise ModuleNotFoundError(name, name=name)
sys.meta_path.insert(0, Absent())
from dtree_rs.cli import main
sys.exit(main())
"""
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=False, **options)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Trained through pipes, with no data frame library."""
    data = gzip.compress(LOANS.read_bytes())
    fit = run("fit", "-", "-t", "repaid", "-o", "-", input=data, without=FRAME_LIBRARIES)
    assert b"held-out rows" in fit.stderr
    path = tmp_path_factory.mktemp("cli") / "model.json"
    path.write_bytes(fit.stdout)
    return path


def test_the_model_can_come_from_a_pipe(model):
    result = run("predict", "-", LOANS, "-p", input=model.read_bytes(), without=FRAME_LIBRARIES)
    assert (result.stderr, len(result.stdout.splitlines())) == (b"", 401)


@pytest.mark.parametrize("command", ["", "fit", "show", "predict", "evaluate", "export"])
def test_help_gives_examples_and_imports_nothing_slow(command):
    result = run(*command.split(), "--help", without=["sklearn", "numpy", "duckdb"])
    assert f"examples:\n  dtree {command}" in result.stdout.decode().replace("\r", "")


def test_the_missing_extra_is_named():
    result = run("fit", LOANS, "--target", "repaid", without=["duckdb"])
    assert (result.returncode, result.stderr.count(b"\n")) == (1, 1)
    assert b"'cli' extra" in result.stderr


@posix_only
def test_a_closed_pipe_is_quiet(model):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*DTREE, "predict", model, LOANS]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@posix_only
def test_a_device_is_written_to_and_not_replaced(model):
    result = run("export", model, "--format", "json", "--output", "/dev/stdout")
    assert result.stdout == model.read_bytes()


@posix_only
def test_ctrl_c_is_quiet_and_leaves_nothing_behind(tmp_path):
    with subprocess.Popen(
        [*DTREE, "fit", "-", "--target", "y", "--output", tmp_path / "model.json"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b"x,y\n" * 500_000)  # more than a pipe holds, so it is being read
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate()
    assert (process.returncode, errors) == (130, b"")
    assert list(tmp_path.iterdir()) == []


@posix_only
def test_ctrl_c_during_a_query_stops_it():
    script = """
import os, signal, sys, threading
from dtree_rs.cli import commands, main

def train(source, *_):
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    source.connection.execute("SELECT sum(hash(range)) FROM range(1000000000000)").fetchall()

signal.signal(signal.SIGINT, signal.default_int_handler)
commands.train = train
sys.exit(main(["fit", sys.argv[1], "--target", "repaid"]))
"""
    result = subprocess.run([sys.executable, "-c", script, LOANS], capture_output=True, timeout=20)
    assert (result.returncode, result.stderr) == (130, b"")
