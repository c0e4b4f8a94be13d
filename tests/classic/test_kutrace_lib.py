"""KUtrace's C++ interface and prompt, as far as they go without the module."""

import os
import re
import subprocess

import pytest

from tools import BUILD, run

pytestmark = pytest.mark.skipif(os.path.exists("/dev/kutrace"), reason="the module is loaded here")


@pytest.mark.parametrize("build", ["loaded", "linked"])
def test_a_program_runs_to_its_end(tmp_path, build):
    command = [BUILD / "tests" / f"book_style_{build}", "a.trace"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    first, *rest = done.stdout.splitlines()
    assert re.fullmatch(r"11592776 /Hello demo_\d{8}_\d{6}_.+_\d+\.trace", first)
    assert rest == ["1 1", "0 -1", "0 -1"]
    assert "kutrace_mod" in done.stderr and not list(tmp_path.iterdir())


def test_the_prompt():
    done = run("kutrace_control", input=b"wait 0.01\nquit\nbogus\n")
    assert (done.stdout, done.stderr) == (b"control> " * 2, b"")
    for line in (b"wait", b"wait soon", b"wait 1 2", b"on x", b"bogus"):
        run("kutrace_control", input=line, status=2)
