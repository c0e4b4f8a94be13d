"""What gets a second try, and what the totals say then."""

import shutil
import subprocess
import sys

import pytest

from tools import TOP

PLANTED = """
import pathlib

def test_steady():
    assert True

def test_planted():
    tries = pathlib.Path(__file__).with_name("tries")
    with tries.open("a") as file:
        file.write("x")
    assert len(tries.read_text()) > {failures}, "{message}"
"""


@pytest.mark.parametrize(
    "folder, failures, message, tries, totals",
    [
        ("guest", 1, "late", 2, "2 passed, 0 failed"),
        ("guest", 2, "late", 2, "1 passed, 1 failed"),
        ("guest", 1, "the guest's kernel reported a problem", 1, "1 passed, 1 failed"),
        ("host", 1, "late", 1, "1 passed, 1 failed"),
    ],
)
def test_only_a_guest_s_timing_is_forgiven(tmp_path, folder, failures, message, tries, totals):
    tests = tmp_path / "tests" / folder
    tests.mkdir(parents=True)
    for name in ("pyproject.toml", "tests/conftest.py", "tests/second_try.py"):
        shutil.copy(TOP / name, tmp_path / name)
    (tests / "test_it.py").write_text(PLANTED.format(failures=failures, message=message))
    command = [sys.executable, "-m", "pytest", "--second-try", tests]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.endswith(f"\n{totals}, 0 skipped\n")
    assert len((tests / "tries").read_text()) == tries
    assert ("UNSTEADY" in done.stdout) == (done.returncode == 0) == (totals[0] == "2")
