"""`kutrace record --gpu` for a user who cannot trace the kernel."""

import os
import shutil
import subprocess

import pytest

from fakecuda import FAKE, SHIM, counts, gpu_report
from tools import BUILD

pytestmark = pytest.mark.skipif(
    os.access("/dev/kutrace", os.W_OK), reason="this would trace the host's own kernel"
)
SCRIPT = f"'{FAKE}/cuda_script' resolver -e 'device 0; kernel k count=3; sync'"


def record(folder, script, *options, program=BUILD / "bin/kutrace", **settings):
    settings |= {"LD_LIBRARY_PATH": FAKE, "KUTRACE_CUPTI": FAKE / "libcupti.so.13"}
    command = [program, "record", *(options or ["--gpu", "-o", "t.trace"]), "sh", "-c", script]
    return subprocess.run(
        command, cwd=folder, env=os.environ | settings, capture_output=True, check=False
    )


@pytest.mark.parametrize("option", ["--gpu", "--gpu=cupti"])
def test_each_process_ends_up_in_one_file(tmp_path, option):
    script = f"cd /; RANK=0 {SCRIPT} & RANK=1 {SCRIPT}; wait; echo mine; exit 7"
    done = record(tmp_path, script, option, "--html", "-o", "t.trace")
    assert (done.returncode, done.stdout) == (7, b"mine\n")
    assert b"no kernel events" in done.stderr and done.stderr.endswith(b"t.trace\nt.html\n")
    assert sorted(os.listdir(tmp_path)) == ["t.html", "t.trace"]
    report = gpu_report(tmp_path / "t.trace")
    assert counts(report) == {"k": 6} and {p["rank"] for p in report["processes"]} == {0, 1}
    assert (report["runs"][0]["start_error_ns"] is None) == (option == "--gpu=cupti")


def test_a_command_that_uses_no_gpu_gives_an_empty_trace_and_says_why(tmp_path):
    done = record(tmp_path, "true")
    assert done.returncode == 0 and b"no process called the CUDA driver" in done.stderr
    assert gpu_report(tmp_path / "t.trace")["why_empty"]


def test_markers_are_kept_if_the_trace_cannot_be_written(tmp_path):
    done = record(tmp_path, f"{SCRIPT}; mkdir t.trace")
    (folder,) = tmp_path.glob("t.trace.gpu-*")
    assert done.returncode == 1 and f"kept in {folder}".encode() in done.stderr
    assert len(os.listdir(folder)) == 2


def test_the_trace_may_go_to_standard_output(tmp_path):
    (tmp_path / "t.trace").write_bytes(record(tmp_path, SCRIPT, "--gpu", "-o", "-").stdout)
    assert counts(gpu_report(tmp_path / "t.trace")) == {"k": 3}


def test_another_preload_stays_and_another_injection_is_refused(tmp_path):
    done = record(tmp_path, 'echo "$LD_PRELOAD"', LD_PRELOAD="libm.so.6")
    assert done.stdout.decode() == f"{SHIM.resolve()}:libm.so.6\n"
    done = record(tmp_path, "true", "--gpu=cupti", CUDA_INJECTION64_PATH="/other.so")
    assert done.returncode == 1 and b"/other.so" in done.stderr


def test_a_program_with_the_address_sanitizer_runs(tmp_path):
    command = ["gcc", "-fsanitize=address", "-o", tmp_path / "checked", "-x", "c", "-"]
    if subprocess.run(command, input=b"int main(void) { return 7; }", check=False).returncode:
        pytest.skip("gcc lacks AddressSanitizer")
    assert record(tmp_path, "./checked", ASAN_OPTIONS="detect_leaks=0").returncode == 7


def test_a_copy_in_a_folder_with_a_blank_needs_its_shim(tmp_path):
    home = tmp_path / "my tools"
    for part in ("bin", "lib"):
        (home / part).mkdir(parents=True)
    program = shutil.copy(BUILD / "bin/kutrace", home / "bin")
    assert b"cannot find" in record(tmp_path, SCRIPT, program=program).stderr
    shutil.copy(SHIM, home / "lib")
    assert record(tmp_path, SCRIPT, program=program).returncode == 0
    assert counts(gpu_report(tmp_path / "t.trace")) == {"k": 3}
