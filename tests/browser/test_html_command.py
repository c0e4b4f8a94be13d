"""kutrace html, and how it is built."""

import os
import shutil
import subprocess

import pytest

import gpugen
import periodic
from browser.gpu_traces import launcher
from browser.page import Page
from browser.traces import calls, ping_pong, story
from tools import BUILD, TOP, run


@pytest.fixture
def trace(tmp_path):
    return story().write(tmp_path / "run.trace")


@pytest.mark.parametrize(
    ("name", "page"),
    [
        ("a.trace", "a.html"),
        ("a.json", "a.html"),
        ("a.json.gz", "a.html"),
        ("a.html", "a.html.html"),
    ],
)
def test_writes_beside_the_trace_and_prints_the_path(tmp_path, name, page):
    story().write(tmp_path / name)
    assert run("kutrace", "html", name, cwd=tmp_path).stdout == f"{page}\n".encode()
    assert (tmp_path / page).stat().st_mode & 0o777 == 0o600


def test_works_in_a_pipe(trace):
    page = run("kutrace", "html", "-", "-o", "/dev/stdout", input=trace.read_bytes()).stdout
    assert page.startswith(b"<!doctype html>") and page.endswith(b"</script>\n")


def test_refuses_to_overwrite_its_input(trace):
    trace.with_suffix(".html").symlink_to(trace)
    for args in ([], ["-o", trace]):
        assert b"trace itself" in run("kutrace", "html", trace, *args, status=2).stderr
    assert trace.read_bytes() == story().encode()


@pytest.mark.parametrize("args", [[], ["a", "b"], ["a", "-o"], ["a", "--what"], ["-"]])
def test_wrong_usage(args):
    assert b"Usage: kutrace html" in run("kutrace", "html", *args, status=2).stderr


def test_a_foreign_file_leaves_the_old_page(trace):
    trace.write_text("not a trace")
    trace.with_suffix(".html").write_text("old")
    assert run("kutrace", "html", trace, status=1).stdout == b""
    assert trace.with_suffix(".html").read_text() == "old"


def test_says_why_it_cannot_write(trace, tmp_path):
    for path, cause in (("/dev/full", b"No space"), (tmp_path / "no" / "a.html", b"No such")):
        done = run("kutrace", "html", trace, "-o", path, status=1)
        assert cause in done.stderr and done.stdout == b""


def write_turns(path, size):
    return periodic.write_repeated(periodic.period(cpus=2, epochs=4), 50 * size, path)


def write_launches(path, size):
    return gpugen.write(path, [launcher(10_000 * size)])


@pytest.mark.parametrize(("write", "baseline"), [(write_turns, "summary"), (write_launches, "gpu")])
def test_memory_does_not_grow_with_events(tmp_path, write, baseline):
    """The reader holds a slice, and the GPU's model a few megabytes, as they do for a report.
    The search's index holds half a million spans, which the launches never fill, and 2.5 MiB
    of spans on their way there.
    """
    gnu_time = shutil.which("time") or pytest.skip("GNU time is not on PATH")

    def peak_kib(*args):
        command = [gnu_time, "-f", "%M", BUILD / "bin" / "kutrace", *args]
        return int(subprocess.run(command, capture_output=True, check=True).stderr)

    def extra_kib(size):
        trace = write(tmp_path / "run.trace", size)
        return peak_kib("html", trace) - peak_kib(baseline, trace)

    assert extra_kib(10) < extra_kib(1) + 2 * 2560


def test_builds_without_esbuild_or_zlib_and_picks_them_up(driver, tmp_path):
    build = tmp_path / "build"
    trace, html = calls(5000).write(tmp_path / "run.trace"), tmp_path / "run.html"

    def make(*settings):
        command = ["make", "-j2", f"BUILD={build}", "CFLAGS=-O0", "WERROR=1", *settings]
        alone = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
        return subprocess.run(command, cwd=TOP, env=alone, capture_output=True, check=True).stderr

    def make_page(status=0):
        return run(build / "bin" / "kutrace", "html", trace, status=status).stderr

    assert b"esbuild is missing" in make("ESBUILD=no-such-esbuild", "ZLIB=no")
    assert b"apt install esbuild" in make_page(status=1)
    assert not html.exists()

    assert b"esbuild" not in make("ZLIB=no")
    assert b"no zlib" in make_page()
    stored_bytes = html.stat().st_size
    page = Page(driver, html)
    page.wait_for_message()
    page.show(1000, 1100)
    assert page.hover(page.place("caller", 1010))["Returns"] == "10"

    make()
    assert make_page() == b""
    assert html.stat().st_size < stored_bytes


def test_a_page_too_large_to_open_is_refused_with_what_to_do(tmp_path):
    trace, page = ping_pong(20_000).write(tmp_path / "run.trace"), tmp_path / "run.html"
    run("kutrace", "html", trace)
    whole = page.read_bytes()
    said = run("kutrace", "html", trace, "--max-size", len(whole) - 1000, status=1).stderr
    assert all(word in said for word in (b"too large", b"--from", b"--to", b"kutrace view"))
    assert page.read_bytes() == whole
    run("kutrace", "html", trace, "--max-size", len(whole))
    assert b"takes a size" in run("kutrace", "html", trace, "--max-size", "big", status=2).stderr
