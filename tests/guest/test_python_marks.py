"""The Python package's marks, in a running trace."""

import sys

import pytest

from reports import report
from spans import Dump
from tools import BUILD

PROGRAM = """
import time, kutrace

@kutrace.span("nap")
def nap():
    time.sleep(0.3)

with kutrace.span("step"):
    nap()
print(kutrace.is_running(), kutrace.mark("done"))
"""


def test_why_explains_a_span(guest):
    if guest.is_arm64:
        pytest.skip("that guest has no Python")
    (guest.folder / "steps.py").write_text(PROGRAM)
    python = f"env PYTHONPATH={BUILD}/python {sys.executable} -SB steps.py"
    guest(f"{python} >idle; kutrace record -o t.trace -- {python} >traced")
    assert (guest.text("idle"), guest.text("traced")) == ("False False\n", "True True\n")
    path = guest.folder / "t.trace"
    assert [mark.label for mark in Dump(path).marks()] == ["step", "nap", "/nap", "/step", "done"]
    causes = report("why", path, "--mark", "step")["causes"]
    assert sum(cause["ns"] for cause in causes if cause["kind"] == "sleep") > 0.2e9
