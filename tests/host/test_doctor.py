"""`kutrace doctor` on whatever kernel runs the tests."""

import json
import os
import shutil
import subprocess

import pytest

from fakecuda import FAKE, SHIM
from tools import BUILD, findings, run


def test_text_json_and_status_agree():
    done, text = (run("kutrace", "doctor", *words, status=None) for words in (["--json"], []))
    checks = findings(done.stdout)
    has_fault = any(check["verdict"] == "fault" for check in checks.values())
    assert done.returncode == text.returncode == has_fault
    assert json.loads(done.stdout)["can_trace"] is not has_fault
    rows = [line.split()[:2] for line in text.stdout.decode().splitlines() if line]
    for name, check in checks.items():
        assert [check["verdict"], name] in rows
        if check["verdict"] in ("fault", "warning"):
            assert f"fix: {check['fix']}\n" in text.stdout.decode()
            subprocess.run(["sh", "-nc", check["fix"]], check=True)
    assert {checks[name]["verdict"] for name in ("gpu-driver", "libcuda", "shim")} <= {
        "ok",
        "warning",
    }


def test_libcuda_s_version_is_the_driver_s_own():
    environment = {**os.environ, "LD_LIBRARY_PATH": str(FAKE)}
    checks = findings(run("kutrace", "doctor", "--json", env=environment, status=None).stdout)
    assert checks["libcuda"]["verdict"] == "ok" and "CUDA 13.0" in checks["libcuda"]["finding"]
    assert checks["shim"]["finding"] == str(SHIM.resolve())


@pytest.mark.skipif(os.path.exists("/sys/module/kutrace_mod"), reason="the module is loaded here")
def test_a_missing_shim_and_a_module_for_another_kernel(tmp_path):
    for folder in ("bin", "module"):
        (tmp_path / folder).mkdir()
    (tmp_path / "module/kutrace_mod.ko").write_bytes(b"\0vermagic=2.6.0 SMP\0")
    program = shutil.copy(BUILD / "bin/kutrace", tmp_path / "bin")
    done = subprocess.run([program, "doctor", "--json"], capture_output=True, check=False)
    checks = findings(done.stdout)
    assert done.returncode == 1 and checks["shim"]["verdict"] == "warning"
    assert "insmod " + str(tmp_path) not in checks["module"]["fix"]
    assert checks["module"]["verdict"] == "fault"

    install = checks["shim"]["fix"].removeprefix("make && sudo ")
    subprocess.run(install.replace("build/", f"'{BUILD}'/"), shell=True, check=True)
    done = subprocess.run([program, "doctor", "--json"], capture_output=True, check=False)
    assert findings(done.stdout)["shim"]["verdict"] == "ok"
