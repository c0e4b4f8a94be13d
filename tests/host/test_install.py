"""make install, uninstall and dist, and what they put in place. tests/matrix has the packages."""

import os
import re
import shutil
import tarfile

import pytest

from installing import PROGRAMS, RELEASE, make, shell
from tools import BUILD, TOP, findings, run

PREFIX = "/opt/my tools"
OURS = f"BUILD={os.environ.get('KUTRACE_BUILD', 'build')}"


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def commands():
    return re.findall(r"^  (\w+) ", run("kutrace", "--help").stdout.decode(), re.MULTILINE)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage")
    shell('umask 077; make -s install "$@"', OURS, f"DESTDIR={stage}", f"PREFIX={PREFIX}")
    return stage / PREFIX[1:]


@pytest.mark.parametrize("program", PROGRAMS)
def test_version(prefix, program):
    said = shell('"$1" --version', prefix / "bin" / program)
    assert said == f"{program} (kutrace-ng) {RELEASE}\n"


def test_every_program_is_installed_and_debian_has_the_version(prefix):
    assert listing(prefix / "bin") == listing(BUILD / "bin") == sorted(PROGRAMS)
    assert (TOP / "debian/changelog").read_text().startswith(f"kutrace-ng ({RELEASE})")


def test_all_can_read_it_and_no_text_names_the_stage(prefix):
    assert all(path.stat().st_mode & 0o026 == 0o004 for path in prefix.rglob("*"))
    assert shell('! grep -rIlF -e "$1" -e @PREFIX@ -e @VERSION@ "$1"', prefix.parent.parent) == ""


def test_the_programs_find_their_libraries(prefix):
    report = shell('"$1" doctor --json || true', prefix / "bin/kutrace")
    assert findings(report)["shim"]["finding"] == f"{prefix}/lib/kutrace/libkutrace_cuda.so"
    assert (prefix / "lib/kutrace/libkutrace_locks.so").exists()
    assert (prefix / "lib/kutrace/libkutrace_mpi.so").exists()


def test_the_module_s_source_is_whole(prefix):
    source = prefix / f"src/kutrace-ng-{RELEASE}"
    assert listing(source) == sorted([*listing(TOP / "module"), "dkms.conf"])


@pytest.mark.parametrize(
    "arch, release, version, builds",
    [
        ("x86_64", "6.1.0-40-amd64", (6, 1, 130), True),
        ("x86_64", "6.1.0-31-amd64", (6, 1, 129), False),
        ("x86_64", "6.12.9+deb12-amd64", (6, 12, 9), True),
        ("x86_64", "6.12.9-kutrace", (6, 12, 9), True),
        ("x86_64", "6.10.1-amd64", (6, 10, 1), False),
        ("x86_64", "5.10.0-9-amd64", (5, 10, 70), False),
        ("aarch64", "6.12.9+deb12-arm64", (6, 12, 9), True),
        ("aarch64", "6.1.0-40-arm64", (6, 1, 153), False),
        ("ppc64le", "6.12.9-powerpc64le", (6, 12, 9), False),
    ],
)
def test_dkms_skips_what_the_module_refuses(prefix, tmp_path, arch, release, version, builds):
    header = tmp_path / "include/generated/uapi/linux/version.h"
    header.parent.mkdir(parents=True)
    header.write_text(f"#define LINUX_VERSION_CODE {int.from_bytes(bytes(version), 'big')}\n")
    script = """arch=$1 kernel_source_dir=$2; . ./dkms.conf
        [[ $3 =~ $BUILD_EXCLUSIVE_KERNEL ]] && echo builds || echo skips"""
    verdict = shell(script, arch, tmp_path, release, cwd=prefix / f"src/kutrace-ng-{RELEASE}")
    assert verdict == ("builds\n" if builds else "skips\n")


def test_each_manual_page_has_every_word_of_the_help(prefix):
    for words in [[program] for program in PROGRAMS] + [["kutrace", name] for name in commands()]:
        page = prefix / f"share/man/man1/{'-'.join(words)}.1"
        shown = shell('groff -man -ww -Tascii -P-cbou -rLL=999n "$1"', page)
        helped = run(*words, "--help").stdout.decode().split()[1:]
        assert "warning:" not in shown and set(helped) <= set(shown.split()), page


@pytest.mark.parametrize(
    "name, text", [("libkutrace", "int kutrace_mark("), ("kutrace.conf", "[trigger oom-kill]")]
)
def test_man_finds_the_other_pages(prefix, name, text):
    assert text in shell('man -M "$1/share/man" "$2"', prefix, name)


BASH = """
. "$1/share/bash-completion/completions/$2"
COMP_WORDS=("${@:2}") COMP_CWORD=$(($# - 2))
$(complete -p "$2" | grep -o '_kutrace') "$2" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
echo "${COMPREPLY[@]}"
"""
# zsh's own functions, which need a terminal, are replaced by ones that print.
ZSH = """zsh -fc '
compadd() { print -l -- ${(M)choices:#$words[-1]*} }
_files() { }; _normal() { }
fpath=($1/share/zsh/site-functions); autoload _kutrace
words=("${@:2}") service=$2; CURRENT=$#words; _kutrace' zsh "$@"
"""


@pytest.mark.parametrize("script", [BASH, ZSH], ids=["bash", "zsh"])
def test_completion(prefix, script):
    def offered(line):
        path = f"{prefix}/bin:{os.environ['PATH']}"
        return set(shell(script, prefix, *line.split(" "), PATH=path).split())

    assert offered("kutrace ") == set(commands())
    assert offered("kutrace su") == {"summary"}
    assert offered("kutrace --v") == offered("rawtoevent --v") == {"--version"}
    assert offered("kutrace record --h") == {"--help", "--history", "--html"}
    assert offered("kutrace export --format sys") == {"systrace", "systrace-pb"}
    assert offered("kutrace_control st") == {"stop", "stat"}
    assert offered("kutrace_control goll") == {"gollc", "gollcwrap"}
    assert offered("kutrace record -- ls --h") == offered("kutrace summary ") == set()


@pytest.mark.parametrize("link", ["", "--static"])
def test_pkg_config_builds_a_program(prefix, tmp_path, link):
    (tmp_path / "a.c").write_text('#include <kutrace.h>\nint main(void) { kutrace_mark("a"); }\n')
    (tmp_path / "stage").symlink_to(prefix.parent.parent)
    script = f"""
        pkg-config --modversion kutrace
        eval "cc a.c {link} $(pkg-config --cflags --libs {link} kutrace)" 2>log || cat log
        ./a.out
    """
    places = {"PKG_CONFIG_PATH": prefix / "lib/pkgconfig", "LD_LIBRARY_PATH": prefix / "lib"}
    said = shell(script, cwd=tmp_path, PKG_CONFIG_SYSROOT_DIR=tmp_path / "stage", **places)
    assert said == f"{RELEASE}\n"


def test_reinstalling_and_uninstalling_leave_only_the_user_s_files(tmp_path):
    (tmp_path / "usr/local/bin").mkdir(parents=True)
    where = (OURS, f"DESTDIR={tmp_path}", "LIBDIR=/usr/local/lib64")
    make("install", *where)
    installed = listing(tmp_path)
    (tmp_path / "usr/local/bin/from-an-older-version").touch()
    with open(tmp_path / "usr/local/lib/kutrace/installed-files", "a") as manifest:
        manifest.write("/usr/local/bin/from-an-older-version\n")
    make("install", *where)
    assert listing(tmp_path) == installed and "usr/local/lib64/libkutrace.so" in installed

    (tmp_path / "usr/local/share/my.trace").touch()
    make("uninstall", *where)
    kept = ["", "/local", "/local/bin", "/local/share", "/local/share/my.trace"]
    assert listing(tmp_path) == [f"usr{path}" for path in kept]
    assert "same PREFIX" in make("uninstall", *where, status=2)


def test_the_tarball_is_reproducible_and_has_the_viewer(tmp_path):
    if not (TOP / ".git").exists() and not (TOP / "MANIFEST").exists():
        pytest.skip("this is neither a git clone nor a release")
    make("dist", OURS)
    first = shutil.copy(BUILD / f"kutrace-ng-{RELEASE}.tar.gz", tmp_path / "first.tar.gz")
    with tarfile.open(first) as release:
        page = release.extractfile(f"kutrace-ng-{RELEASE}/viewer/built.html").read()
    assert b"kutrace: ready" in page and page in (BUILD / "bin/kutrace").read_bytes()
    again = """
        umask 077; tar --no-same-permissions --touch -xf first.tar.gz
        make -s -C kutrace-ng-*/ dist ESBUILD=absent
        cmp first.tar.gz kutrace-ng-*/build/*.tar.gz
    """
    shell(again, cwd=tmp_path, TZ="Asia/Tokyo")


@pytest.mark.parametrize(
    "words, remedy",
    [
        ("install PREFIX=relative", "begin with a slash"),
        ("install HELP_FROM=/absent", "native build"),
        ("install-module KDIR=/absent", "pass the KDIR"),
        ("kernel-deb KERNEL_CONFIG=/absent", "as KERNEL_CONFIG"),
        ("kernel-deb KERNEL_CONFIG=README.md", "as KERNEL_CONFIG"),
        ("kernel-deb KERNEL_CONFIG=linux-patches/kutrace.config SERIES=2.6", "one of: 6.1 "),
    ],
)
def test_bad_input_names_the_remedy_and_writes_nothing(tmp_path, words, remedy):
    said = make(*words.split(), OURS, f"DESTDIR={tmp_path}", status=2, KUTRACE_CACHE=tmp_path)
    assert remedy in said and listing(tmp_path) == []
