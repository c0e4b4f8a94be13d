"""Command lines. None of these reaches the module."""

import re
import subprocess

import pytest

from reports import READERS, RECORDING
from tools import BUILD, run

COMMANDS = ["record", "snapshot", "stream", "daemon", "events", "mark", "status", "doctor"]
COMMANDS += ["summary", "why", "offcpu", "profile", "latency", "diff", "gpu", "html", "view"]
COMMANDS += ["export", "cut", "merge", "check", "stragglers"]


@pytest.mark.parametrize(
    "words", [["kutrace"], ["kutrace_control"]] + [["kutrace", name] for name in COMMANDS]
)
def test_help(words):
    assert run(*words, "--help").stdout.startswith(f"Usage: {' '.join(words)} ".encode())


def test_no_command_is_left_out_of_that():
    listed = re.findall(r"^  (\w+) ", run("kutrace", "--help").stdout.decode(), re.MULTILINE)
    assert sorted(listed) == sorted(COMMANDS)


@pytest.mark.parametrize(
    "line, complaint",
    [
        ("kutrace", "Usage"),
        ("kutrace sumary", "'sumary'"),
        ("kutrace summary", "missing TRACE"),
        ("kutrace summary a b", "'b'"),
        ("kutrace check --jsno a", "'--jsno'"),
        ("kutrace gpu --gaps -1 a", "a whole number"),
        ("kutrace why --mark a", "missing TRACE"),
        ("kutrace why --from soon a", "'soon'"),
        ("kutrace offcpu", "missing TRACE"),
        ("kutrace offcpu -p redis a", "'redis'"),
        ("kutrace offcpu -p 0 a", "above 0"),
        ("kutrace offcpu -t 1,2x a", "'1,2x'"),
        ("kutrace offcpu -p 99999999999999999999 a", "such as 17"),
        (f"kutrace offcpu -p {'1,' * 257} a", "at most 256"),
        ("kutrace offcpu -m -1 a", "microseconds"),
        ("kutrace offcpu -m 5 -M 4 a", "-m is more than -M"),
        ("kutrace offcpu --json --folded a", "choose one"),
        ("kutrace offcpu -u -k a", "choose one"),
        ("kutrace offcpu --svg a b", "'b'"),
        ("kutrace profile -U -K a", "choose one"),
        ("kutrace profile --name= a", "not empty"),
        ("kutrace profile --at 1s --from 0 a", "--at"),
        ("kutrace latency --rank -1 a", "'-1'"),
        ("kutrace latency --of read, a", "empty"),
        ("kutrace diff a", "missing BAD"),
        ("kutrace diff a b c", "'c'"),
        ("kutrace diff - -", "only one"),
        ("kutrace export --format pprof a", "'pprof'"),
        ("kutrace view", "missing TRACE"),
        ("kutrace record", "missing COMMAND"),
        ("kutrace record -o", "needs a value"),
        ("kutrace record --buffer lots -- true", "'lots'"),
        ("kutrace record --gpu=nvml -- true", "'nvml'"),
        ("kutrace merge a b", "missing -o"),
        ("kutrace merge -o a", "missing INPUT"),
        ("kutrace record --off sched -- true", "'sched' is not a list"),
        ("kutrace snapshot --last 5", "with its unit"),
        ("kutrace stream --quota 1G", "missing -o"),
        ("kutrace events syscalls", "--on or --off"),
        ("kutrace mark", "missing LABEL"),
        ("kutrace_control start", "'start'"),
        ("kutrace_control go now", "'now'"),
        ("kutrace_control go --buffer 64", "1M or more"),
        ("kutrace_control go --no-html", "belongs to stop"),
        ("kutrace_control stop a b", "'b'"),
    ],
)
def test_wrong_usage_is_status_2(line, complaint):
    assert complaint in run(*line.split(), status=2).stderr.decode()


@pytest.mark.parametrize("words", READERS.values(), ids=READERS)
def test_a_missing_file_or_a_folder_is_status_1(tmp_path, words):
    assert b"No such file" in run("kutrace", *words, tmp_path / "absent", status=1).stderr
    assert b"it is a folder" in run("kutrace", *words, tmp_path, status=1).stderr


@pytest.mark.parametrize("words", READERS.values(), ids=READERS)
def test_a_failed_write_is_status_1(words):
    command = [BUILD / "bin/kutrace", *words, RECORDING]
    with open("/dev/full", "wb") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, check=False)
    assert done.returncode == 1 and b"No space" in done.stderr


def test_the_library_exports_its_header_and_needs_only_libc():
    library = BUILD / "lib/libkutrace.so"
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    names = [line.split()[2].split("@")[0] for line in symbols.splitlines() if " T " in line]
    header = "".join(path.read_text() for path in (BUILD / "include").glob("kutrace*.h"))
    assert "kutrace_mark" in names and all(f"{name}(" in header for name in names)
    needed = subprocess.check_output(["readelf", "-d", library], text=True).splitlines()
    assert all("[libc.so" in line or "[ld-linux" in line for line in needed if "NEEDED" in line)
