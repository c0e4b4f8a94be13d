"""The kernel patch series."""

import re
import subprocess

from tools import TOP

PATCHES = sorted(TOP.glob("linux-patches/6.12/*.patch"))
FILES = sorted(
    {name for p in PATCHES for name in re.findall(r"^\+\+\+ b/(.*)", p.read_text(), re.M)}
)


def unpack_touched_files(tarball, tree):
    """As much of a Linux tree as the series needs."""
    wanted = [f"*/{name}" for name in ("Makefile", *FILES) if name != "include/linux/kutrace.h"]
    tree.mkdir()
    options = ["--strip-components=1", "--wildcards", "--no-wildcards-match-slash"]
    subprocess.run(["tar", "-C", tree, "-xf", tarball, *options, *wanted], check=True)
    return tree


def kernel_patch(tree):
    command = ["make", "-s", "-C", TOP, "kernel-patch", f"LINUX_SRC={tree}"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def contents(tree):
    return {path: path.read_bytes() for path in tree.rglob("*") if path.is_file()}
