"""make gpu-check, as far as it goes with no GPU."""

import re
import subprocess

import pytest

from fakecuda import FAKE, TOOLKIT
from tools import BUILD, TOP

CHECK = TOP / "tests/gpu-check"


def gpu_check(cuda, tmp_path, build=BUILD, python="no-such-python", **options):
    (tmp_path / "results").mkdir()
    command = [BUILD / "tests/gpu-check/check", build, tmp_path / "results", python, "script"]
    return cuda(command, "bare", FAKE_CUDA_TRUTH=None, **options).out


def test_it_passes_on_the_fake_driver(cuda, tmp_path):
    out = gpu_check(cuda, tmp_path, KUTRACE_CUPTI=FAKE / "libcupti.so.13")
    assert "Simulated GPU, CUDA 13.0" in out and out.endswith("20 passed, 0 failed, 2 skipped\n")
    drift, error = map(float, re.search(r"drifts by (\S+) \+- (\S+) ppm", out).groups())
    assert abs(drift - 100) <= error + 0.3


def test_it_fails_with_a_shim_that_does_nothing(cuda, tmp_path):
    (tmp_path / "build").mkdir()
    (tmp_path / "build/tests").symlink_to(BUILD / "tests")
    out = gpu_check(cuda, tmp_path, tmp_path / "build", status=1, KUTRACE_CUPTI="none")
    passed = [line for line in out.splitlines() if line.startswith("pass")]
    assert all("drifts" in line or "dependent" in line for line in passed), out


def test_without_a_gpu_it_says_so_and_skips(cuda, tmp_path):
    out = gpu_check(cuda, tmp_path, FAKE_CUDA_DEVICES=0)
    assert "no GPU" in out and out.endswith("0 passed, 0 failed, 1 skipped\n")


@pytest.mark.parametrize("kernel, target", [("spin", "sm_75"), ("dependent", "sm_90")])
def test_its_kernels_assemble(kernel, target, tmp_path):
    ptxas = TOOLKIT / "bin/ptxas"
    if not ptxas.exists():
        pytest.skip(f"{ptxas} is not installed")
    command = [ptxas, f"-arch={target}", CHECK / f"{kernel}.ptx", "-o", tmp_path / "cubin"]
    subprocess.run(command, check=True)
    assert kernel.encode() in (tmp_path / "cubin").read_bytes()
