"""The patch series, how they are applied, and which kernels the module accepts."""

import os
import re
import shutil
import subprocess

import pytest

from series import (
    NEW_FILE,
    SERIES,
    added_lines,
    base_version,
    contents,
    files_of,
    kernel_patch,
    text_of,
    unpack_touched_files,
)
from tools import TOP


@pytest.mark.parametrize("series", SERIES)
def test_a_series_stays_small(series):
    assert 0 < len(files_of(series)) <= 16 and 0 < len(added_lines(series)) <= 350


@pytest.mark.parametrize("series", SERIES)
def test_a_series_declares_exports_and_calls_the_same_hooks(series):
    def declared(name):
        return {line for line in added_lines(name) if line.startswith("DECLARE_KUTRACE_HOOK(")}

    def named(pattern):
        return set(re.findall(pattern, text_of(series), re.M))

    assert declared(series) == declared("6.12")
    hooks = named(r"^\+DECLARE_KUTRACE_HOOK\((\w+)")
    assert hooks and named(r"^\+EXPORT_STATIC_CALL_GPL\(kutrace_(\w+)") == hooks
    assert named(r"^\+\t+kutrace_hook(?:_irqsave)?\((\w+)") == hooks


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    source = subprocess.check_output([TOP / "scripts/linux-source", "6.12"], text=True).strip()
    if os.path.isdir(source):
        pytest.skip("LINUX_SRC is a tree, and this needs a tarball")
    return unpack_touched_files(source, tmp_path_factory.mktemp("source") / "linux")


@pytest.fixture
def tree(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "a tree")


def call_it(tree, version):
    text = "VERSION = {}\nPATCHLEVEL = {}\nSUBLEVEL = {}\n".format(*version.split("."))
    (tree / "Makefile").write_text(text)


def changed_by_patching(tree, *settings):
    before = contents(tree)
    done = kernel_patch(tree, *settings)
    assert done.returncode == 0, done.stderr
    changed = sorted(name for name, data in contents(tree).items() if before.get(name) != data)
    assert ("already patched" in done.stderr) == (not changed)
    return changed


def refusal(tree, *settings):
    before = contents(tree)
    done = kernel_patch(tree, *settings)
    assert done.returncode and contents(tree) == before
    return done.stderr


def test_patching_twice_patches_once(tree):
    assert changed_by_patching(tree) == files_of("6.12")
    assert changed_by_patching(tree) == []


def test_arm64_gets_both_series_and_x86_then_needs_nothing(tree):
    assert changed_by_patching(tree, "ARCH=arm64") == files_of("6.12", "6.12-arm64")
    assert changed_by_patching(tree, "ARCH=aarch64") == []
    assert changed_by_patching(tree) == []


def test_arm64_is_added_to_a_tree_that_is_patched_for_x86(tree):
    changed_by_patching(tree)
    assert changed_by_patching(tree, "ARCH=arm64") == files_of("6.12-arm64")


@pytest.mark.parametrize(
    "arch, file", [("x86_64", "mm/page_io.c"), ("arm64", "arch/arm64/kernel/entry-common.c")]
)
def test_a_series_that_fails_late_changes_nothing_and_names_the_place(tree, arch, file):
    (tree / file).write_text("rewritten\n")
    message = refusal(tree, f"ARCH={arch}")
    assert f"hunk #1 does not fit {file}" in message and "unchanged" in message
    assert f"6.12, made for Linux {base_version('6.12')}" in message
    assert "docs/porting.md" in message


def test_a_file_that_cannot_be_written_leaves_the_others_alone(tree):
    (tree / NEW_FILE.split("/")[0]).write_text("in the way\n")
    assert f"cannot write {tree / NEW_FILE}" in refusal(tree)


@pytest.mark.parametrize("version", ["6.13.2", "6.1.195"])
def test_the_series_that_fits_is_named_and_can_be_chosen(tree, version):
    call_it(tree, version)
    assert "the 6.12 series applies to this tree; pass SERIES=6.12" in refusal(tree)
    assert changed_by_patching(tree, "SERIES=6.12") == files_of("6.12")
    assert "it has the 6.12 series already" in refusal(tree)


@pytest.mark.parametrize(
    "version, arch, nearest",
    [
        ("5.10.1", "x86_64", "6.1"),
        ("6.8.0", "x86_64", "6.12"),
        ("7.0.4", "x86_64", "7.3"),
        ("6.1.195", "arm64", "6.12"),
    ],
)
def test_the_nearest_series_is_named_when_none_fits(tmp_path, version, arch, nearest):
    call_it(tmp_path, version)
    message = refusal(tmp_path, f"ARCH={arch}")
    assert f"no series for Linux {version} on {arch}" in message
    assert f"the nearest series is {nearest}," in message and "docs/porting.md" in message


def test_no_tree_or_another_architecture_is_named(tmp_path):
    assert "not a Linux source tree" in refusal(tmp_path)
    call_it(tmp_path, "6.12.1")
    assert "no patch for riscv" in refusal(tmp_path, "ARCH=riscv")


def test_only_one_header_knows_of_versions():
    asks = re.compile(r"LINUX_VERSION_|KERNEL_VERSION|linux/version\.h|KT_LINUX_|\bPATCHLEVEL\b")
    files = [path for path in (TOP / "module").rglob("*") if path.is_file()]
    assert [path.name for path in files if asks.search(path.read_text())] == ["compat.h"]


def complaints(folder, version, arch="X86_64"):
    """What compat.h says to a kernel of that version."""
    (folder / "linux").mkdir(exist_ok=True)
    (folder / "linux/version.h").write_text(
        "#define KERNEL_VERSION(a, b, c) (((a) << 16) + ((b) << 8) + (c))\n"
        f"#define LINUX_VERSION_CODE KERNEL_VERSION({version.replace('.', ',')})\n"
    )
    command = ["cc", "-M", "-MG", "-nostdinc", "-I", folder, "-DCONFIG_TRACEPOINTS"]
    command += [f"-DCONFIG_{arch}", TOP / "module/compat.h"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return re.findall(r"error: (.*)", done.stderr)


def test_the_module_accepts_the_version_of_each_series(tmp_path):
    assert [complaints(tmp_path, base_version(series)) for series in SERIES] == [[]] * len(SERIES)
    assert complaints(tmp_path, base_version("6.12"), "ARM64") == []


@pytest.mark.parametrize("version", ["5.15.200", "6.1.129", "6.8.0", "6.14.0", "7.12.0"])
def test_the_module_refuses_another_version_and_names_them_all(tmp_path, version):
    (message,) = complaints(tmp_path, version)
    assert set(SERIES) <= set(re.findall(r"\d+\.\d+", message)) and "docs/porting.md" in message


def test_the_module_refuses_another_architecture(tmp_path):
    assert "On arm64" in complaints(tmp_path, base_version("6.1"), "ARM64")[0]
    assert "x86-64 and arm64" in complaints(tmp_path, base_version("6.12"), "RISCV")[0]
