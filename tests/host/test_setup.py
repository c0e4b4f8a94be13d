"""Getting from a source package to a patched kernel."""

import functools
import hashlib
import http.server
import os
import shutil
import subprocess
import threading

import pytest

from series import FILES, PATCHES, contents, kernel_patch, unpack_touched_files
from tools import TOP


def script(name, *args, **env):
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("LINUX_")}
    env = {**inherited, **{key: str(value) for key, value in env.items()}}
    command = [TOP / "scripts" / name, *args]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False)


def test_the_series_stays_small():
    lines = [line for patch in PATCHES for line in patch.read_text().splitlines()]
    added = sum(line.startswith("+") and not line.startswith("+++") for line in lines)
    assert 0 < len(FILES) <= 16 and 0 < added <= 350


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    source = subprocess.check_output([TOP / "scripts/linux-source", "6.12"], text=True).strip()
    if os.path.isdir(source):
        pytest.skip("LINUX_SRC is a tree, and this needs a tarball")
    return unpack_touched_files(source, tmp_path_factory.mktemp("source") / "linux")


@pytest.fixture
def tree(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "a tree")


def test_patching_twice_patches_once(tree):
    assert kernel_patch(tree).returncode == 0
    patched = contents(tree)
    assert len(patched) == len(FILES) + 1
    again = kernel_patch(tree)
    assert again.returncode == 0 and "already" in again.stderr and contents(tree) == patched


def test_a_series_that_fails_at_its_end_changes_nothing(tree):
    (tree / "mm/page_io.c").write_text("rewritten\n")
    before = contents(tree)
    done = kernel_patch(tree)
    assert done.returncode and "unchanged" in done.stderr and contents(tree) == before


def test_another_version_or_no_tree_is_named(tmp_path):
    assert "not a Linux source tree" in kernel_patch(tmp_path).stderr
    (tmp_path / "Makefile").write_text("VERSION = 5\nPATCHLEVEL = 10\nSUBLEVEL = 1\n")
    assert "no series for Linux 5.10.1" in kernel_patch(tmp_path).stderr


@pytest.mark.parametrize(
    "release, remedy",
    [
        ("ID=ubuntu\nID_LIKE=debian", "sudo apt install linux-headers-6.12.0-none"),
        ('ID=rocky\nID_LIKE="rhel fedora"', "sudo dnf install kernel-devel-6.12.0-none"),
    ],
)
def test_missing_headers_name_their_package(tmp_path, release, remedy):
    (tmp_path / "os-release").write_text(release)
    headers, out = "/lib/modules/6.12.0-none/build", tmp_path / "out"
    done = script("build-module", headers, out, OS_RELEASE=tmp_path / "os-release")
    assert done.returncode == 1 and f"'{remedy}'" in done.stderr and not out.exists()


def test_a_kernel_that_cannot_take_the_module_is_told_why(tmp_path):
    def complaint():
        done = script("build-module", tmp_path, tmp_path / "out")
        assert done.returncode == 1
        return done.stderr

    assert "not a built kernel, nor its headers" in complaint()
    (tmp_path / "Kconfig").touch()
    assert "configure and build it first" in complaint()
    (tmp_path / "include/config").mkdir(parents=True)
    (tmp_path / "include/config/auto.conf").write_text("CONFIG_MODULES=y\n")
    assert "lacks CONFIG_TRACEPOINTS" in complaint()


@pytest.fixture
def mirror(tmp_path):
    """Serves a folder on loopback, and gives the folder and its URL."""
    folder = tmp_path / "mirror"
    folder.mkdir()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_download_is_checked_and_cached(mirror, tmp_path):
    folder, url = mirror
    env = {"LINUX_URL": f"{url}/linux.tar.xz", "KUTRACE_CACHE": tmp_path, "no_proxy": "*"}
    digest = hashlib.sha256(b"source").hexdigest()
    (folder / "sha256sums.asc").write_text(f"{'0' * 64}  other.tar.xz\n{digest}  linux.tar.xz\n")
    assert "cannot download" in script("linux-source", "6.12", **env).stderr

    (folder / "linux.tar.xz").write_bytes(b"spoilt")
    bad = script("linux-source", "6.12", **env)
    assert bad.returncode == 1 and f"expected {digest}" in bad.stderr

    (folder / "linux.tar.xz").write_bytes(b"source")
    path = script("linux-source", "6.12", **env).stdout.strip()
    shutil.rmtree(folder)
    assert script("linux-source", "6.12", **env).stdout.strip() == path
    with open(path, "rb") as tarball:
        assert tarball.read() == b"source"
    assert script("linux-source", "6.12", **env, LINUX_SHA256="1" * 64).returncode == 1


def test_another_distribution_is_told_what_to_install(tmp_path):
    (tmp_path / "os-release").write_text("ID=fedora\n")
    for name in ("dirname", "grep", "cat"):
        (tmp_path / name).symlink_to(shutil.which(name))
    done = script("install-packages", "guest", OS_RELEASE=tmp_path / "os-release", PATH=tmp_path)
    assert done.returncode == 1 and "qemu-system-x86" in done.stderr and "flex" in done.stderr
