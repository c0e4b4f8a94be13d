"""The kernel patch series."""

import re
import subprocess

from tools import TOP

FOLDER = TOP / "linux-patches"
SERIES = sorted(p.parent.name for p in FOLDER.glob("*/base-version") if "-" not in p.parent.name)
NEW_FILE = "include/linux/kutrace.h"


def text_of(*series):
    return "".join(p.read_text() for name in series for p in sorted(FOLDER.glob(f"{name}/*.patch")))


def files_of(*series):
    return sorted(set(re.findall(r"^\+\+\+ b/(.*)", text_of(*series), re.M)))


def added_lines(series):
    return re.findall(r"^\+(?!\+\+ b/)(.*)", text_of(series), re.M)


def base_version(series):
    return (FOLDER / series / "base-version").read_text().strip()


def unpack_touched_files(tarball, tree, series="6.12"):
    """As much of a Linux tree as the series needs, on any architecture."""
    names = {"Makefile", *files_of(series, f"{series}-*")} - {NEW_FILE}
    tree.mkdir()
    options = ["--strip-components=1", "--wildcards", "--no-wildcards-match-slash"]
    wanted = [f"*/{name}" for name in names]
    subprocess.run(["tar", "-C", tree, "-xf", tarball, *options, *wanted], check=True)
    return tree


def kernel_patch(tree, *settings):
    command = ["make", "-s", "-C", TOP, "kernel-patch", f"LINUX_SRC={tree}", "ARCH=x86_64"]
    return subprocess.run([*command, *settings], capture_output=True, text=True, check=False)


def contents(tree):
    return {str(p.relative_to(tree)): p.read_bytes() for p in tree.rglob("*") if p.is_file()}
