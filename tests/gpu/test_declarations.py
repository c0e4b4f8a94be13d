"""Our own declarations of CUDA and CUPTI, against NVIDIA's headers where those are installed."""

import re
import subprocess

import pytest

from fakecuda import FAKE, SHIM, TOOLKIT
from tools import TOP

THEIRS = "#include <cuda.h>\n#include <cudaTypedefs.h>\n#include <cupti.h>\n"
FAKES = ["tests/fake-cuda/cuda.h", "tests/fake-cuda/cupti/cupti.h"]


@pytest.fixture
def run_c(tmp_path):
    """Compiles statements, after a preamble, and returns what they print."""
    headers = [TOOLKIT / "include", TOOLKIT / "extras/CUPTI/include"]
    version = headers[0] / "cuda.h"
    if not version.exists() or not re.search(r"define CUDA_VERSION 13\d{3}", version.read_text()):
        pytest.skip(f"CUDA 13's headers are not in {TOOLKIT}")
    if not any((folder / "cupti.h").exists() for folder in headers):
        pytest.skip(f"CUPTI's headers are not in {TOOLKIT}")

    def run(preamble, statements=""):
        source = f"{preamble}\n#include <stdio.h>\nint main(void) {{\n{statements}\n}}"
        command = ["gcc", "-D_GNU_SOURCE", f"-I{TOP}", *(f"-I{folder}" for folder in headers)]
        command += ["-o", tmp_path / "probe", "-x", "c", "-"]
        done = subprocess.run(command, input=source, text=True, capture_output=True, check=False)
        assert done.returncode == 0, done.stderr
        return subprocess.check_output([tmp_path / "probe"], text=True)

    return run


def printing(expressions):
    return "\n".join(f'printf("%s %lld\\n", "{e}", (long long)({e}));' for e in expressions)


def symbols(library, which):
    listing = subprocess.check_output(["nm", "-D", which, library], text=True)
    return {line.split()[-1] for line in listing.splitlines()}


def test_the_fakes_functions(run_c):
    run_c(
        f"""#define __CUDA_API_VERSION_INTERNAL
        #include <cudaTypedefs.h>
        #include "tests/fake-cuda/lists.h"
        #define FAKE_CUDA_VERSION 13000
        #define SAME(type, ...) _Static_assert(__builtin_types_compatible_p( \\
                type, CUresult (*)(PARAMETERS(__VA_ARGS__))), #type);
        #define ONE(name, suffix, version, rules, ...) SAME(PFN_##name##_v##version, __VA_ARGS__)
        #define TWO(name, suffix, version, twin, twin_version, rules, ...) \\
                ONE(name, , version, , __VA_ARGS__) ONE(name, , twin_version##twin, , __VA_ARGS__)
        #include "{TOP}/tests/fake-cuda/functions.def"
        """
    )


def test_the_fakes_constants_and_layouts(run_c):
    text = "".join((TOP / header).read_text() for header in FAKES)
    facts = sorted(set(re.findall(r"\b(?:CUDA_SUCCESS|CUDA_ERROR_\w+|CU_\w+|CUPTI_\w+)", text)))
    for body, name in re.findall(r"typedef struct \{(.*?)\n\} (\w+);", text, re.DOTALL):
        facts.append(f"sizeof({name})")
        for field in re.findall(r"^\t[^\t].*?(\w+)(?:\[\d+\])?;$", body, re.MULTILINE):
            if not field.startswith("unset"):
                facts += [f"offsetof({name}, {field})", f"sizeof((({name} *)0)->{field})"]
    ours = "".join(f'#include "{header}"\n' for header in FAKES)
    assert len(facts) > 150 and run_c(ours, printing(facts)) == run_c(THEIRS, printing(facts))


@pytest.mark.parametrize("library", [FAKE / "libcuda.so.1", SHIM], ids=["fake", "shim"])
def test_every_exported_function_is_the_drivers(library):
    stub = TOOLKIT / "lib64/stubs/libcuda.so"
    if not stub.exists():
        pytest.skip(f"{stub} is not installed")
    extra = symbols(library, "--defined-only") - symbols(stub, "--defined-only")
    assert {name for name in extra if not name.startswith("fake_cuda_")} <= {"dlsym", "InitializeInjection"}
