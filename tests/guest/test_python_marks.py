"""The Python package's marks, in a running trace."""

import sys

import pytest

from reports import report
from spans import Dump
from tools import BUILD

PROGRAM = """
import os, time, kutrace

@kutrace.span("nap")
def nap():
    time.sleep(0.3)

for command in "go", "stop t.trace":
    with kutrace.span("step"):
        nap()
    print(kutrace.is_running(), kutrace.mark("done"))
    assert os.system(f"kutrace_control {command} >&2") == 0
"""


def test_why_explains_a_span(guest):
    if guest.is_arm64:
        pytest.skip("that guest has no Python")
    (guest.folder / "steps.py").write_text(PROGRAM)
    guest(f"PYTHONPATH={BUILD}/python {sys.executable} -SB steps.py >said")
    assert guest.text("said") == "False False\nTrue True\n"
    path = guest.folder / "t.trace"
    assert [mark.label for mark in Dump(path).marks()] == ["step", "nap", "/nap", "/step", "done"]
    causes = report("why", path, "--mark", "step")["causes"]
    assert sum(cause["ns"] for cause in causes if cause["kind"] == "sleep") > 0.2e9
