"""Getting a kernel's source and headers, and the packages."""

import functools
import hashlib
import http.server
import os
import shutil
import subprocess
import threading

import pytest

from tools import TOP


def script(name, *args, **env):
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("LINUX_")}
    env = {**inherited, **{key: str(value) for key, value in env.items()}}
    command = [TOP / "scripts" / name, *args]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False)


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


def test_a_series_comes_from_debian_once_and_else_from_kernel_org(tmp_path):
    def executable(path, body):
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)

    def find_source(*options):
        env = {"PATH": f"{tmp_path}/scripts:{os.environ['PATH']}", "KUTRACE_CACHE": tmp_path}
        command = [tmp_path / "scripts/linux-source", *options, "9.9"]
        return subprocess.run(command, env=env, capture_output=True, text=True, check=False)

    shutil.copytree(TOP / "scripts", tmp_path / "scripts")
    executable(tmp_path / "scripts/apt-get", "exit 1")
    executable(tmp_path / "scripts/curl", "exit 1")
    assert "no patch series '9.9'" in find_source().stderr

    (tmp_path / "linux-patches/9.9").mkdir(parents=True)
    (tmp_path / "linux-patches/9.9/base-version").write_text("9.9.1\n")
    executable(tmp_path / "scripts/debian-download", "exit 1")
    assert "cannot download https://cdn.kernel.org/pub/linux/kernel/v9.x/" in find_source().stderr

    executable(tmp_path / "scripts/debian-download", 'echo "$1 $3" >"$2/source.deb"')
    unpack = 'mkdir -p "$3/usr/src" && cp "$2" "$3/usr/src/linux-source-9.9.tar.xz"'
    executable(tmp_path / "scripts/dpkg-deb", unpack)
    fetched = find_source().stdout
    executable(tmp_path / "scripts/debian-download", "exit 1")
    assert find_source().stdout == fetched
    (tarball,) = (tmp_path / "downloads").iterdir()
    assert f"{tarball}\n" == fetched
    assert tarball.read_text() == "trixie-backports linux-source-9.9\n"

    offline = find_source("--latest")
    assert offline.stdout == fetched and "may lack security updates" in offline.stderr
    executable(tmp_path / "scripts/debian-download", 'echo newer >"$2/source.deb"')
    assert find_source().stdout == fetched and tarball.read_text() != "newer\n"
    assert find_source("--latest").stdout == fetched and tarball.read_text() == "newer\n"


def test_another_distribution_is_told_what_to_install(tmp_path):
    (tmp_path / "os-release").write_text("ID=fedora\n")
    for name in ("dirname", "grep", "cat"):
        (tmp_path / name).symlink_to(shutil.which(name))
    done = script("install-packages", "guest", OS_RELEASE=tmp_path / "os-release", PATH=tmp_path)
    assert done.returncode == 1 and "qemu-system-x86" in done.stderr and "flex" in done.stderr
