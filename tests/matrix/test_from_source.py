"""Installed from a release or a clone, with the source then deleted, the tools do their job."""

import json
import os
import shutil
from pathlib import Path

import pytest

from installing import RELEASE, make, shell
from machine import Guest
from tools import TOP, thread_named


def path_without(folder, *programs):
    folder.mkdir()
    for program in Path("/usr/bin").iterdir():
        if program.name not in programs:
            (folder / program.name).symlink_to(program)
    return folder


def from_tarball(folder):
    make("dist")
    shell(
        'tar -xf "$1"; mv kutrace-ng-* source',
        TOP / f"build/kutrace-ng-{RELEASE}.tar.gz",
        cwd=folder,
    )
    return path_without(folder / "path", "esbuild", "git", "node", "nodejs")


def from_git(folder):
    if not (TOP / ".git").exists():
        pytest.skip("this is no git clone")
    shell('git clone "$1" source', TOP.as_uri(), cwd=folder)
    return os.environ["PATH"]


@pytest.mark.parametrize("fetch", [from_tarball, from_git])
def test_record_and_html(tmp_path, fetch):
    home = tmp_path / "home"
    kernel = shell("tests/vm/build-kernel 6.12").splitlines()[-1]
    build = """
        make -j"$(nproc)" && make install PREFIX="$1/prefix"
        make module KDIR="$2" && make install-module KDIR="$2" DESTDIR="$1"
    """
    shell(build, home, kernel, PATH=fetch(tmp_path), cwd=tmp_path / "source")
    shutil.rmtree(tmp_path / "source")

    guest = Guest("6.12", home)
    guest(
        """
        rmmod kutrace_mod
        insmod lib/modules/$(uname -r)/updates/kutrace_mod.ko
        export PATH=$PWD/prefix/bin:/usr/bin
        kutrace record --locks -o t.trace -- dd if=/dev/zero of=/dev/null count=1234 status=none
        kutrace html t.trace -o t.html
        """
    )
    report = json.loads(shell("prefix/bin/kutrace summary --json t.trace", cwd=home))
    assert thread_named(report, "dd")["syscalls"]["write"] == 1234
    assert "kutrace: ready" in guest.text("t.html")
    shell("prefix/bin/kutrace check t.trace", cwd=home)
