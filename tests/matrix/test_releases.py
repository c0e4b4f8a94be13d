"""Modules and tools that are really built as other releases, from edited copies of the source."""

import errno
import re
import shutil
import subprocess

import pytest

from fakecuda import FAKE, SHIM
from machine import Guest
from tools import RELEASE, TOP, findings

VERSIONS = "module/uapi/kutrace_version.h"
GROWING = ("start", "status", "classes", "read", "mark", "packet", "version")


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(), flags=re.DOTALL)
    assert count, f"{path} no longer has {pattern}"
    path.write_text(text)


def renumber(source, release, **numbers):
    edit(source / VERSIONS, r'KT_RELEASE ".*?"', f'KT_RELEASE "{release}"')
    for name, number in numbers.items():
        edit(source / VERSIONS, rf"define KT_{name} \d+", f"define KT_{name} {number}")


def build_releases(source, folder):
    tree = subprocess.check_output([TOP / "tests/vm/build-kernel", "6.12"], text=True).strip()

    def module(name):
        subprocess.run([source / "scripts/build-module", tree, source / "out", "-s"], check=True)
        shutil.copy(source / "out/kutrace_mod.ko", folder / f"{name}.ko")

    def tools(name):
        subprocess.run(["make", "-sj2", "-C", source, "build/bin/kutrace_control"], check=True)
        shutil.copy(source / "build/bin/kutrace_control", folder / name)

    for name in GROWING:
        pattern = rf"(\nstruct kt_{name} {{.*?)\n}};"
        edit(source / "module/uapi/kutrace_ioctl.h", pattern, r"\1\n\t__u64 news;\n};")
    renumber(source, "9.0.0", INTERFACE=9)
    module("newer")
    tools("newer-tools")
    renumber(source, "9.0.0", OLDEST_PROGRAM=5, OLDEST_MODULE=5)
    module("too-new")
    tools("too-new-tools")

    renumber(source, "0.0.9", INTERFACE=1, OLDEST_PROGRAM=1)
    edit(source / "module/interface.c", r"\.features = .*?,", ".features = 0,")
    edit(source / "module/main.c", r"\tcase KT_ANY_SIZE\(KT_IOC_SYNC\):.*?;", "")
    for name in ("PACKET", "REQUEST", "LOCK"):
        edit(source / "module/mark.c", rf"(_IOC_{name}\):\s*return )", r"\1-ENOTTY ?: ")
    module("lacking")
    renumber(source, "0.0.1", INTERFACE=0)
    module("too-old")


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    source, guest = tmp_path_factory.mktemp("source"), Guest("6.12", tmp_path_factory.mktemp("run"))
    shutil.copytree(TOP, source, ignore=shutil.ignore_patterns(".git", "build"), dirs_exist_ok=True)
    build_releases(source, guest.folder)
    guest(f"""
        load() {{ rmmod kutrace_mod; insmod $1.ko; }}
        examine() {{ try $1 kutrace_control stat; try $1-doctor kutrace doctor --json; }}
        trace() {{ $1 go -b 4M; kutrace mark hello; $1 stop --no-html $2; }}
        trace ./newer-tools newer-tools
        try too-new-tools ./too-new-tools go

        load newer; examine newer; trace kutrace_control newer
        load too-new; examine too-new
        ./too-new-tools go -b 4M; kutrace mark hello; ./too-new-tools stop --no-html too-new
        load too-old; examine too-old

        load lacking
        try no-counters kutrace_control goipc
        kutrace_control go -b 4M
        try no-sync kutrace snapshot -o never.trace
        try no-request kutrace mark --begin 7 name
        try library annotator work
        try shim env LD_LIBRARY_PATH='{FAKE}' LD_PRELOAD='{SHIM}' \\
            '{FAKE}/cuda_script' resolver -e 'device 0; kernel k count=3; sync'
        kutrace_control reset

        # The host's /usr/lib is read-only, and may have no modules.
        mkdir /tmp/host /tmp/lib; mount --bind /usr/lib /tmp/host; ln -s /tmp/host/* /tmp/lib
        rm -f /tmp/lib/modules; mount --bind /tmp/lib /usr/lib
        mkdir -p /lib/modules/$(uname -r)
        xz -c0 $KUTRACE_MODULE >/lib/modules/$(uname -r)/kutrace_mod.ko.xz; depmod 2>/dev/null
        examine upgraded
        load too-old; examine too-old-upgraded
        sudo() {{ "$@"; }}
        eval "$(sed 's/.*; run: //' too-old-upgraded.err)"; examine reloaded
    """)
    return guest


def verdict(guest, case):
    return findings(guest.text(f"{case}-doctor.out"))["module"]


@pytest.mark.parametrize("trace", ["newer", "newer-tools", "too-new"])
def test_longer_structs_on_either_side_work_and_marks_always_do(mixed, trace):
    assert mixed.summary(f"{trace}.trace")["marks"] == 1


def test_doctor_accepts_a_module_that_fits(mixed):
    found = verdict(mixed, "newer")
    assert found["verdict"] == "ok" and "9.0.0" in found["finding"] and RELEASE in found["finding"]


@pytest.mark.parametrize(
    "case, words",
    [
        ("too-new", ["module (9.0.0)", "upgrade the tools"]),
        ("too-old", ["module (0.0.1)", "upgrade the module"]),
        ("too-old-upgraded", [f"a newer one ({RELEASE}) is installed", "modprobe"]),
        ("too-new-tools", [f"module ({RELEASE})", "program (9.0.0)", "upgrade the module"]),
        ("no-counters", ["module (0.0.9)", "without hardware counters"]),
        ("no-sync", ["module (0.0.9)", "too old to read the running trace", "upgrade the module"]),
        ("no-request", ["too old", "upgrade the module"]),
    ],
)
def test_a_misfit_says_which_to_upgrade(mixed, case, words):
    status, message = mixed.outcome(case)
    assert status == 1 and all(word in message for word in words), message
    if (mixed.folder / f"{case}-doctor.out").exists():
        checks = findings(mixed.text(f"{case}-doctor.out"))
        assert [name for name in checks if checks[name]["verdict"] == "fault"] == ["module"]
        assert checks["module"]["finding"] in message


def test_an_upgrade_that_is_not_yet_loaded_is_noticed_and_its_fix_works(mixed):
    assert mixed.outcome("upgraded") == mixed.outcome("reloaded") == (0, "")
    assert verdict(mixed, "upgraded")["verdict"] == "warning"
    assert verdict(mixed, "reloaded")["verdict"] == "ok"


def test_an_old_module_breaks_no_program(mixed):
    results = [int(line) for line in mixed.text("library.out").split()]
    assert mixed.outcome("library") == (0, "")
    assert results[0] == results[-1] == 0 and set(results[1:-1]) == {-errno.ENOTTY}
    status, message = mixed.outcome("shim")
    assert status == 0 and "too old" in message
