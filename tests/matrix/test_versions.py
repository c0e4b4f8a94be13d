"""Each patch series against its source, and the module against the others' headers."""

import os
import shutil
import subprocess

import pytest

from series import SERIES, base_version, kernel_patch, unpack_touched_files
from tools import TOP


def fetch_upstream_tarball(folder, series):
    """Debian has it in a source package. The host's apt state is left alone."""
    listing = ["apt-get", "indextargets", "--format", "deb-src $(REPO_URI) $(RELEASE) main"]
    own = {s for s in subprocess.check_output(listing, text=True).splitlines() if " bookworm" in s}
    sources = own | {line.replace(" bookworm", " trixie") for line in own}
    sources |= {s.replace(" bookworm ", " trixie-backports ") for s in own}
    (folder / "sources.list").write_text("".join(f"{line}\n" for line in sources))
    (folder / "lists/partial").mkdir(parents=True)
    settings = [f"Etc::SourceList={folder}/sources.list", "Etc::SourceParts=-"]
    settings += [f"State::Lists={folder}/lists", "Cache::pkgcache=", "Cache::srcpkgcache="]

    def apt(program, *args):
        command = [program, *(f"-oDir::{setting}" for setting in settings), *args]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)

    apt("apt-get", "update")
    version = base_version(series)
    for line in apt("apt-cache", "madison", f"linux-{series}", "linux").stdout.splitlines():
        name, full, _ = (field.strip() for field in line.split("|"))
        options = ["--download-only", "--tar-only", f"{name}={full}"]
        if full.startswith(f"{version}-") and apt("apt-get", "source", *options).returncode == 0:
            return folder / f"{name}_{version}.orig.tar.xz"
    return None


@pytest.mark.parametrize("series", SERIES)
def test_a_series_applies_to_the_upstream_tarball(tmp_path, series):
    version = base_version(series)
    tarball = shutil.which("apt-get") and fetch_upstream_tarball(tmp_path, series)
    if not tarball:
        pytest.skip(f"apt cannot fetch a source package of Linux {version}")
    done = kernel_patch(unpack_touched_files(tarball, tmp_path / "linux", series))
    assert done.returncode == 0 and f"patched Linux {version}" in done.stderr


def build_module(kernel, out, *arguments):
    tree = subprocess.check_output([TOP / "tests/vm/build-kernel", kernel], text=True).strip()
    command = [TOP / "scripts/build-module", tree, out, "-s", *arguments]
    env = {**os.environ, "LC_ALL": "C"}
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("tracepoints", ["n", "y"])
@pytest.mark.parametrize("series", SERIES)
def test_the_module_builds_without_a_warning(tmp_path, series, tracepoints):
    done = build_module(series, tmp_path, f"KUTRACE_TRACEPOINTS={tracepoints}")
    assert (done.returncode, done.stderr) == (0, "")


def test_an_unsupported_version_stops_the_build_at_one_message(tmp_path):
    (tmp_path / "linux").mkdir()
    (tmp_path / "linux/version.h").write_text(
        "#include_next <linux/version.h>\n"
        "#undef LINUX_VERSION_CODE\n"
        "#define LINUX_VERSION_CODE KERNEL_VERSION(6, 8, 0)\n"
    )
    done = build_module("6.12", tmp_path / "out", f"CC=gcc -I{tmp_path}")
    assert done.returncode and done.stderr.count("error:") == 1
    assert "kutrace supports Linux 6.1" in done.stderr and not list(tmp_path.glob("out/*.o"))
