"""The cmocka programs of tests/unit."""

import subprocess

import pytest

from tools import BUILD, TOP


@pytest.mark.parametrize("name", sorted(path.stem for path in TOP.glob("tests/unit/test_*.c")))
def test_unit(name):
    done = subprocess.run([BUILD / "tests" / name], capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "PASSED" in done.stderr, done.stdout + done.stderr
