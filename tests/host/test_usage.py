"""Command lines. None of these reaches the module."""

import subprocess

import pytest

from tools import BUILD, TOP, run

COMMANDS = [
    "record",
    "mark",
    "summary",
    "gpu",
    "check",
    "html",
    "merge",
    "snapshot",
    "stream",
    "events",
]
COMMANDS += ["status", "doctor", "daemon"]


@pytest.mark.parametrize(
    "words", [["kutrace"], ["kutrace_control"]] + [["kutrace", name] for name in COMMANDS]
)
def test_help(words):
    assert run(*words, "--help").stdout.startswith(f"Usage: {' '.join(words)} ".encode())


@pytest.mark.parametrize(
    "line, complaint",
    [
        ("kutrace", "Usage"),
        ("kutrace sumary", "'sumary'"),
        ("kutrace summary", "missing TRACE"),
        ("kutrace summary a b", "'b'"),
        ("kutrace check --jsno a", "'--jsno'"),
        ("kutrace gpu --gaps -1 a", "a whole number"),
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


def test_a_missing_file_or_a_folder_is_status_1(tmp_path):
    assert b"No such file" in run("kutrace", "summary", tmp_path / "absent", status=1).stderr
    assert b"Is a directory" in run("kutrace", "summary", tmp_path, status=1).stderr


def test_a_failed_write_is_status_1():
    command = [BUILD / "bin/kutrace", "summary", TOP / "tests/recordings/version-1.trace"]
    with open("/dev/full", "wb") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, check=False)
    assert done.returncode == 1 and b"No space" in done.stderr


def test_the_library_exports_its_header_and_needs_only_libc():
    library = BUILD / "lib/libkutrace.so"
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    names = [line.split()[2].split("@")[0] for line in symbols.splitlines() if " T " in line]
    header = (BUILD / "include/kutrace.h").read_text()
    assert "kutrace_mark" in names and all(f"{name}(" in header for name in names)
    needed = subprocess.check_output(["readelf", "-d", library], text=True).splitlines()
    assert all("[libc.so" in line or "[ld-linux" in line for line in needed if "NEEDED" in line)
