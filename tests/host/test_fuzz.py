"""The fuzz targets, built without libFuzzer, on their seeds."""

import subprocess

import pytest

from fuzz import seeds
from tools import BUILD


@pytest.mark.parametrize("target", seeds.SEEDS)
def test_a_target_takes_its_seeds(tmp_path, target):
    seeds.write(tmp_path, target)
    command = [BUILD / "tests" / f"fuzz_{target}", *tmp_path.iterdir()]
    done = subprocess.run(command, capture_output=True, timeout=300, check=False)
    assert done.returncode == 0 and done.stdout, done.stderr
    # A seed that is turned away at the door would leave the fuzzer outside too.
    assert b"damaged" not in done.stderr and b"skipp" not in done.stderr, done.stderr
