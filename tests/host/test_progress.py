"""Long work shows its progress on a terminal, and nowhere else."""

import os
import pty
import select
import subprocess

import pytest

import periodic
from tools import BUILD, run

ERASE = b"\r\033[K"


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("progress") / "long.trace"
    return periodic.write_repeated(periodic.period(cpus=1, epochs=1), 200, path)


def drain(terminal, seconds):
    try:
        return os.read(terminal, 65536) if select.select([terminal], [], [], seconds)[0] else b""
    except OSError:
        return b""


def start(stderr, term="xterm"):
    command = [BUILD / "bin/kutrace", "summary", "--json", "-"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
    return subprocess.Popen(command, env=os.environ | {"TERM": term}, bufsize=0, **pipes)


def feed_slowly(process, data, terminal):
    """Returns what the terminal got."""
    shown = b""
    for at in range(0, len(data), len(data) // 4):
        process.stdin.write(data[at : at + len(data) // 4])
        shown += drain(terminal, 0.6)
    process.stdin.close()
    return shown


@pytest.mark.parametrize("term", ["xterm", "dumb"])
def test_a_slow_read_shows_a_line_and_then_erases_it(trace, term):
    terminal, tty = pty.openpty()
    with start(tty, term) as process:
        shown = feed_slowly(process, trace.read_bytes(), terminal)
        output = process.stdout.read()
    shown += drain(terminal, 0)
    os.close(tty)
    os.close(terminal)
    assert output == run("kutrace", "summary", "--json", "-", input=trace.read_bytes()).stdout
    if term == "dumb":
        assert shown == b""
    else:
        assert b"iB of standard input" in shown and shown.endswith(ERASE) and b"\n" not in shown


def test_a_pipe_gets_none(trace):
    with start(subprocess.PIPE) as process:
        assert feed_slowly(process, trace.read_bytes(), process.stderr.fileno()) == b""
        assert process.stdout.read() and process.stderr.read() == b""
