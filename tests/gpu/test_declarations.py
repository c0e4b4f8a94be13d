"""Our own declarations of CUDA and CUPTI, against NVIDIA's headers where those are installed."""

import re
import subprocess
from collections import defaultdict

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


def test_the_shims_wrappers_have_the_drivers_types_and_versions(run_c):
    run_c(
        """#define __CUDA_API_VERSION_INTERNAL
        #include <cudaTypedefs.h>
        #include "gpu-shim/expand.h"
        #define SAME(type, ...) _Static_assert(__builtin_types_compatible_p( \\
                type, CUresult (*)(KT_PARAMETERS(__VA_ARGS__))), #type);
        #define ONE_TRACED(symbol, name, twin, since, action, ...) \\
                SAME(__typeof__(&symbol), __VA_ARGS__) SAME(PFN_##name##_v##since, __VA_ARGS__)
        #define WATCHED(name, abi, since, before, after, ...) \\
                SAME(__typeof__(&name##abi), __VA_ARGS__)
        #define RESOLVER(name, abi, since, ...) ONE_TRACED(name##abi, name, , since, , __VA_ARGS__)
        #include "gpu-shim/functions.h"
        """
    )


def test_the_shim_knows_each_later_abi_of_what_it_wraps(run_c):
    """Or the resolver would give out a wrapper with the wrong parameters."""
    listing = run_c(
        '#include "gpu-shim/expand.h"',
        """#define ONE_TRACED(symbol, name, twin, since, ...) printf("%s %d\\n", #name, since);
        #define WATCHED(name, abi, since, ...) ONE_TRACED(, name, , since, )
        #define RESOLVER WATCHED
        #include "gpu-shim/functions.h"
        """,
    )
    ours = defaultdict(set)
    for name, since in map(str.split, listing.splitlines()):
        ours[name].add(int(since))
    theirs = (TOOLKIT / "include/cudaTypedefs.h").read_text()
    assert len(ours) > 60
    for name, known in ours.items():
        versions = set(map(int, re.findall(rf"\*PFN_{name}_v(\d+)\)", theirs)))
        assert {version for version in versions if version >= min(known)} == known, name


def test_the_functions_that_the_shim_calls(run_c):
    run_c(
        """#define __CUDA_API_VERSION_INTERNAL
        #include <cuda.h>
        #include "gpu-shim/driver.h"
        #define SAME(name, ...) _Static_assert(__builtin_types_compatible_p( \\
                __typeof__(&name), __typeof__(kt_driver.name)), #name);
        KT_DRIVER_FUNCTIONS(SAME)
        """
    )


def test_the_shims_constants_and_layouts(run_c):
    facts = re.findall(r"#define (CU\w+)", (TOP / "gpu-shim/cuda_api.h").read_text())
    fields = {
        "CUuuid": "bytes",
        "CUlaunchAttribute": "id value.programmaticStreamSerializationAllowed",
        "CUlaunchConfig": "gridDimX blockDimX sharedMemBytes hStream attrs numAttrs",
        "CUDA_MEMCPY2D": "WidthInBytes Height",
        "CUDA_MEMCPY3D": "WidthInBytes Height Depth",
        "CUDA_MEMCPY3D_PEER": "WidthInBytes Height Depth",
    }
    for name, members in fields.items():
        facts += [f"sizeof({name})", *(f"offsetof({name}, {m})" for m in members.split())]
    ours = '#include "gpu-shim/cuda_api.h"'
    assert run_c(ours, printing(facts)) == run_c(THEIRS, printing(facts))


def test_the_shims_view_of_cupti(run_c):
    times = "kind start end deviceId streamId correlationId"
    shape = "gridX gridY gridZ blockX blockY blockZ staticSharedMemory dynamicSharedMemory"
    call = "callbackSite functionName functionParams functionReturnValue symbolName"
    records = [
        ("kernel", "CUpti_ActivityKernel10", f"{times} {shape} registersPerThread name"),
        ("transfer", "CUpti_ActivityMemcpy6", f"{times} copyKind bytes"),
        ("transfer", "CUpti_ActivityMemset4", f"{times} bytes"),
        ("peer_copy", "CUpti_ActivityMemcpyPtoP4", f"{times} bytes"),
        ("call", "CUpti_CallbackData", f"{call} correlationData correlationId"),
    ]
    constants = {
        "DRIVER_API": "CB_DOMAIN_DRIVER_API",
        "API_ENTER": "API_ENTER",
        "FLUSH_FORCED": "ACTIVITY_FLAG_FLUSH_FORCED",
        "MULTIPLE_SUBSCRIBERS": "ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED",
    } | {k: f"ACTIVITY_KIND_{k}" for k in ("MEMCPY", "MEMCPY2", "MEMSET", "CONCURRENT_KERNEL")}
    same = [f"(int)KT_CUPTI_{ours} == (int)CUPTI_{theirs}" for ours, theirs in constants.items()]
    for name, theirs, members in records:
        ours = f"struct kt_cupti_{name}"
        for member in members.split():
            same.append(f"offsetof({ours}, {member}) == offsetof({theirs}, {member})")
            same.append(f"sizeof((({ours} *)0)->{member}) == sizeof((({theirs} *)0)->{member})")
    checks = "".join(f'_Static_assert({fact}, "{fact}");\n' for fact in same)
    run_c(f'{THEIRS}#include "gpu-shim/cupti_api.h"\n{checks}')


@pytest.mark.parametrize("library", [FAKE / "libcuda.so.1", SHIM], ids=["fake", "shim"])
def test_every_exported_function_is_the_drivers(library):
    stub = TOOLKIT / "lib64/stubs/libcuda.so"
    if not stub.exists():
        pytest.skip(f"{stub} is not installed")
    extra = symbols(library, "--defined-only") - symbols(stub, "--defined-only")
    extra -= symbols(FAKE / "libnccl.so.2", "--defined-only")
    others = {"dlsym", "_exit", "InitializeInjection"} if library == SHIM else set()
    assert {name for name in extra if not name.startswith("fake_cuda_")} == others


@pytest.fixture
def run_nccl_c(run_c):
    if not (TOOLKIT / "include/nccl.h").exists():
        pytest.skip(f"nccl.h is not in {TOOLKIT}")
    return run_c


def test_the_shims_and_the_fakes_functions_are_nccls(run_nccl_c):
    run_nccl_c(
        """#include <cuda.h>
        #include <nccl.h>
        #include "gpu-shim/expand.h"
        #include "tests/fake-cuda/lists.h"
        #define SAME(name, ...) _Static_assert(__builtin_types_compatible_p( \\
                __typeof__(&name), ncclResult_t (*)(__VA_ARGS__)), #name);
        #define NCCL(name, before, after, ...) SAME(name, KT_PARAMETERS(__VA_ARGS__))
        #include "gpu-shim/nccl_functions.h"
        #undef NCCL
        #define NCCL(name, ...) SAME(p##name, PARAMETERS(__VA_ARGS__))
        #include "tests/fake-cuda/nccl/functions.def"
        """
    )


def test_the_constants_of_nccl(run_nccl_c):
    theirs = "#include <cuda.h>\n#include <nccl.h>\n"
    facts = ["ncclSuccess", "ncclInProgress", "NCCL_SPLIT_NOCOLOR", "sizeof(ncclUniqueId)"]
    fakes = ["ncclFloat32", "ncclInvalidUsage", "offsetof(ncclConfig_t, blocking)"]
    for header, more in (
        ("gpu-shim/nccl_api.h", ["ncclSystemError"]),
        ("tests/fake-cuda/nccl/nccl.h", fakes),
    ):
        statements = printing(facts + more)
        assert run_nccl_c(f'#include "{header}"', statements) == run_nccl_c(theirs, statements)
    types = re.findall(
        r"(nccl(?:Int|Uint|Float|Bfloat)(\d+)\w*) += \d", (TOOLKIT / "include/nccl.h").read_text()
    )
    sizes = printing(f"8 * kt_nccl_type_bytes({name})" for name, _ in types)
    bits = run_nccl_c(f'{theirs}#include "gpu-shim/nccl_api.h"', sizes).splitlines()
    assert len(types) >= 10 and [line.split()[-1] for line in bits] == [size for _, size in types]
