"""The shim's dlsym and resolvers, beside other libraries and the real CUDA runtime."""

import re
import subprocess

import pytest

from fakecuda import FAKE, SHIM, TOOLKIT, counts, losses

FIRST, SECOND = (FAKE / f"libneighbour-{name}.so" for name in ("first", "second"))
ORDERS = [(SHIM, FIRST, SECOND), (FIRST, SHIM, SECOND), (FIRST, SECOND, SHIM)]


def preload(libraries):
    return {"LD_PRELOAD": ":".join(map(str, libraries))}


@pytest.mark.parametrize("libraries", ORDERS)
def test_rtld_next_counts_from_the_library_that_asks(cuda, libraries):
    trial = cuda([FAKE / "lookups", "next"], **preload(libraries))
    assert trial.out == "after the first comes the second\n"


@pytest.mark.parametrize("libraries", ORDERS)
def test_other_wrappers_of_the_driver_still_see_each_launch(cuda, libraries):
    trial = cuda("device 0; kernel k; sync", route="linked", **preload(libraries))
    assert trial.out == "first saw a launch\nsecond saw a launch\n"
    assert counts(trial.report) == {"k": 1}


def test_the_resolvers_answer_as_the_driver_does(cuda):
    assert (
        "cuLaunchKernelEx 7000 2: 0 2 0, 500 0"
        in cuda.unchanged([FAKE / "lookups", "resolver"]).out
    )


def test_an_interface_newer_than_the_shim_passes_through_and_is_counted(cuda):
    trial = cuda.unchanged([FAKE / "lookups", "newer"], driver=FAKE / "99000")
    assert trial.out == "0 127\n"
    assert losses(trial.report) == {"functions": 1}


@pytest.mark.parametrize("mode", ["events", "cupti"])
def test_bad_arguments_reach_the_driver_and_errno_is_kept(cuda, mode):
    assert cuda.unchanged([FAKE / "lookups", "bad-arguments"], mode).report["failed_launches"] == 3


@pytest.mark.parametrize("runtime", ["libcudart.so", "libcudart_static.a"])
def test_the_real_runtime_goes_through_the_resolver(cuda, tmp_path, runtime):
    """It then gives up, for want of the driver's private tables."""
    library = TOOLKIT / "lib64" / runtime
    if not library.exists():
        pytest.skip(f"{library} is not installed")
    source = """int printf(const char *, ...), cudaGetDeviceCount(int *);
        int main(void) { int count; printf("%d\\n", cudaGetDeviceCount(&count)); }"""
    command = ["gcc", "-o", tmp_path / "user", "-x", "c", "-", "-x", "none", library, "-lstdc++"]
    command += ["-pthread", "-ldl", "-lrt", f"-Wl,-rpath,{library.parent}"]
    subprocess.run(command, input=source, text=True, check=True)

    log = cuda.unchanged([tmp_path / "user"], TOOL_VERBOSE=1).err
    asked = set(re.findall(r"\bcu[A-Z]\w+", log))
    assert len(asked) > 200 and {"cuLaunchKernel", "cuGraphLaunch", "cuGetProcAddress"} <= asked
    launches = re.findall(r"resolver: cu(?:LaunchKernel|LaunchKernelEx|GraphLaunch) \d+ (.*)", log)
    assert sorted(launches) == ["0 wrapped"] * 3 + ["2 wrapped"] * 3
    # It would have left one to count a function that it could not wrap.
    assert not list(cuda.trials[-1].folder.glob("*.trace"))
