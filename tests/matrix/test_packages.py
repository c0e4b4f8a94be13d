"""A Debian machine follows the README, one boot after another.

The README's `make` commands run on the host, since emulation would take days over them.
Each fixture that boots takes a copy of the disk before it.
"""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from debian_guest import Debian, commands_of
from installing import make, shell
from tools import BUILD, TOP, findings, run, summary

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="debootstrap needs root")

KERNEL_DEBS = TOP / "build/kernel-deb"
DKMS_SIGNER = "DKMS module signing key"

LOOK_AROUND = """
uname -r >/mnt/release
kutrace doctor --json >/mnt/doctor-of-user || true
sudo kutrace doctor --json >/mnt/doctor
sudo modinfo -F signer kutrace_mod >/mnt/signer
sudo modinfo -F sig_hashalgo kutrace_mod >/mnt/hash
stat -c '%a %G' /dev/kutrace /dev/kutrace_mark >/mnt/devices
sudo kutrace record -o counted.trace -- /mnt/counted 2 >/mnt/workers
cp run.trace run.html counted.trace /mnt
"""

USE_THE_REST = """
echo '#include <kutrace.h>
int main(void) { return -kutrace_mark("from C"); }' >a.c
cc a.c $(pkg-config --cflags --libs kutrace)
sudo kutrace record --locks -o library.trace -- ./a.out
cp library.trace /mnt
man -w kutrace-record libkutrace >/mnt/manual
bash -c '. /usr/share/bash-completion/bash_completion; __load_completion kutrace'
try /mnt/service systemctl is-active kutrace
try /mnt/capable sudo systemd-run --wait --pipe -p User=nobody -p SupplementaryGroups=kutrace \
    -p AmbientCapabilities=CAP_PERFMON kutrace_control stat
try /mnt/member sudo setpriv --reuid nobody --regid kutrace --clear-groups kutrace_control stat
"""

WORK_THE_DAEMON = """
await() { for i in $(seq 600); do ! sudo sh -c "$1" || return 0; sleep 1; done; false; }
await 'ls /var/lib/kutrace/*-call.html'
sudo systemctl reload kutrace
sudo systemctl kill --kill-whom=main -s USR1 kutrace
await 'ls /var/lib/kutrace/*-signal.html'
echo nonsense | sudo tee -a /etc/kutrace.conf
try /mnt/reload sudo systemctl reload kutrace
cp /run/kutrace/kutrace.prom /mnt
systemctl show -p ActiveState -p NRestarts kutrace >/mnt/state
sudo journalctl -u kutrace >/mnt/journal
"""

TRACES = "sudo sh -c 'sha256sum *.trace *.html /var/lib/kutrace/*'"


def follow(heading, **variables):
    """Runs a section's builds, and returns its other commands."""
    commands = commands_of("README.md", heading)
    for command in commands:
        if command.startswith("make "):
            shell(command, **variables)
    return [command for command in commands if not command.startswith("make ")]


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    """Makes a machine from a disk, with the packages that have been built in its ~/build."""

    def start(name, disk):
        guest = Debian(disk, tmp_path_factory.mktemp(name))
        for folder in (TOP / "build/deb", KERNEL_DEBS):
            if folder.exists():
                shutil.copytree(folder, guest.share / "build" / folder.name)
        shutil.copy(BUILD / "tests/counted", guest.share)
        return guest

    return start


@pytest.fixture(scope="module")
def fresh_disk():
    return shell("tests/install/debian-image").splitlines()[-1]


@pytest.fixture(scope="module")
def install():
    return ["ln -s /mnt/build .", *follow("Install")]


@pytest.fixture(scope="module")
def key():
    """Kept, like the kernel that trusts it."""
    script = """
        . scripts/common.sh; mkdir -p "$cache/install-test"; cd "$cache/install-test"; pwd
        [ -e test.der ] || openssl req -new -x509 -newkey rsa:2048 -nodes -days 36500 \
            -subj /CN=kutrace-test -keyout test.key -outform DER -out test.der 2>/dev/null
    """
    folder = Path(shell(script).strip())
    return {"SIGN_KEY": folder / "test.key", "SIGN_CERT": folder / "test.der"}


@pytest.fixture(scope="module")
def install_kernel(tmp_path_factory, key):
    tree = Path(shell("tests/vm/build-kernel 6.12").splitlines()[-1])
    config = tmp_path_factory.mktemp("config") / "config.gz"
    merge = """{ grep -vwFf <(grep -o 'CONFIG_\\w*' "$2") "$1"; cat "$2"; } | gzip >"$3" """
    shell(merge, tree / ".config", "tests/install/systemd.config", config)
    return follow("Get the full picture", KERNEL_CONFIG=config, SIGN_CERT=key["SIGN_CERT"])


@pytest.fixture(scope="module")
def stock(machine, fresh_disk, install):
    return machine("stock", fresh_disk).boot(*install, *follow("Trace"), LOOK_AROUND, USE_THE_REST)


@pytest.fixture(scope="module")
def upgraded(machine, stock, install_kernel):
    return machine("upgraded", stock.disk).boot(*install_kernel)


@pytest.fixture(scope="module")
def patched(machine, upgraded):
    purge, reboot = follow("Uninstall")
    return machine("patched", upgraded.disk).boot(
        *follow("Trace"),
        LOOK_AROUND,
        *follow("Catch a rare stall"),
        WORK_THE_DAEMON,
        f"{TRACES} >/mnt/traces",
        purge,
        "try /mnt/service systemctl is-active kutrace",
        reboot,
    )


@pytest.fixture(scope="module")
def uninstalled(machine, patched):
    return machine("uninstalled", patched.disk).boot(
        "uname -r >/mnt/release",
        f"{TRACES} >/mnt/traces",
        "sudo find / /dev -xdev -name '*kutrace*' -prune -print >/mnt/left",
        "sudo sh -c 'cat /var/lib/kutrace/*-call.trace' >/mnt/snapshot.trace",
        "systemctl --failed --no-legend >/mnt/failed",
    )


def test_lintian_has_no_complaint(install):
    assert len(list(TOP.glob("build/deb/*.deb"))) == 4
    overrides = "".join(path.read_text() for path in TOP.glob("debian/**/*overrides"))
    assert re.findall(r"(?m)^[^#].*\[(.*)\]", overrides) == ["usr/bin/postproc3.sh"]
    shell("lintian --pedantic --fail-on error,warning,pedantic build/deb/*.changes")


def test_missing_headers_name_the_remedy(machine, fresh_disk, install):
    guest = machine("headerless", fresh_disk).boot(
        "uname -r >/mnt/release",
        "sudo dpkg --purge linux-headers-amd64 linux-headers-$(uname -r)",
        "try /mnt/apt sudo apt install /mnt/build/deb/*.deb",
        "try /mnt/go sudo kutrace_control go",
    )
    remedy = "sudo apt install linux-headers-{} && sudo dkms autoinstall"
    status, said = guest.outcome("apt")
    assert status == 0 and remedy.format(guest.text("release").strip()) in said
    status, said = guest.outcome("go")
    assert status == 1 and "headers" in said and remedy.format("$(uname -r)") in said


@pytest.mark.parametrize("kernel, suffix", [("stock", "-amd64"), ("patched", "-kutrace")])
def test_it_traces(request, kernel, suffix):
    guest = request.getfixturevalue(kernel)
    assert guest.text("release").strip().endswith(suffix)
    assert json.loads(guest.text("doctor"))["can_trace"]
    assert not json.loads(guest.text("doctor-of-user"))["can_trace"]
    assert guest.text("signer").strip() == DKMS_SIGNER and guest.text("hash") == "sha256\n"
    assert guest.text("devices") == "660 kutrace\n666 root\n"

    run("kutrace", "check", guest.share / "run.trace")
    assert b"the slow part" in (guest.share / "run.trace").read_bytes()
    assert "kutrace: ready" in guest.text("run.html")
    report = summary(guest.share / "counted.trace")
    assert bool(report.get("unseen")) == (kernel == "stock")
    calls = {thread["tid"]: thread["syscalls"] for thread in report["threads"]}
    workers = [json.loads(line) for line in guest.text("workers").splitlines()]
    assert len(workers) == 2 and all(calls[own["tid"]] == own["syscalls"] for own in workers)


def test_the_library_the_manual_and_the_group(stock):
    assert b"from C" in (stock.share / "library.trace").read_bytes()
    assert re.findall(r"man\d/.*", stock.text("manual")) == [
        "man1/kutrace-record.1.gz",
        "man3/libkutrace.3.gz",
    ]
    assert stock.outcome("service")[1] == "inactive\n"
    assert stock.outcome("capable")[0] == 0 and "idle" in stock.outcome("capable")[1]
    assert stock.outcome("member")[0] == 1 and "CAP_PERFMON" in stock.outcome("member")[1]


def test_the_daemon_works_under_systemd(patched):
    assert sorted(patched.text("state").split()) == ["ActiveState=active", "NRestarts=0"]
    assert patched.outcome("reload")[0] != 0
    assert "kutrace_history_seconds" in patched.text("kutrace.prom")
    assert "reloaded /etc/kutrace.conf" in patched.text("journal")
    assert "cannot" not in patched.text("journal")


def test_uninstalling_leaves_the_traces_and_nothing_else(stock, patched, uninstalled):
    assert patched.outcome("service")[1] == "inactive\n"
    assert uninstalled.text("release") == stock.text("release")
    assert uninstalled.text("traces") == patched.text("traces")
    assert uninstalled.text("left").split() == ["/var/lib/kutrace"]
    assert uninstalled.text("failed") == ""
    run("kutrace", "check", uninstalled.share / "snapshot.trace")


def test_make_module_signs_with_a_key_that_the_kernel_trusts(machine, upgraded, key, tmp_path):
    guest = machine("enforcing", upgraded.disk)
    shell('dpkg-deb -x "$1"/linux-headers-*.deb "$2"', KERNEL_DEBS, tmp_path)
    (headers,) = tmp_path.glob("usr/src/*")
    where = (f"KDIR={headers}", f"BUILD={tmp_path}/build")
    assert "both" in make("module", *where, f"SIGN_KEY={key['SIGN_KEY']}", status=2)
    for _ in range(2):
        make("module", *where, *(f"{name}={path}" for name, path in key.items()))
    module = Path(shutil.copy(tmp_path / "build/module/kutrace_mod.ko", guest.share))
    assert module.read_bytes().count(b"~Module signature appended~") == 1
    guest.boot(
        "sudo rmmod kutrace_mod",
        "echo 1 | sudo tee /sys/module/module/parameters/sig_enforce",
        "try /mnt/modprobe sudo modprobe kutrace_mod",
        "try /mnt/go sudo kutrace_control go",
        "sudo insmod /mnt/kutrace_mod.ko",
        "sudo kutrace record -o /tmp/signed.trace -- true",
        "kutrace check /tmp/signed.trace",
    )
    assert "Key was rejected" in guest.outcome("modprobe")[1]
    assert "signature" in guest.outcome("go")[1] and "SIGN_CERT=" in guest.outcome("go")[1]


def add_secure_boot(guest):
    """Debian's signed shim and GRUB on a second disk, and firmware that trusts Microsoft's key."""
    script = """
        packages='ovmf shim-signed shim-helpers-amd64-signed grub-efi-amd64-signed'
        "$1" bookworm debs $packages
        "$1" bookworm share/mokutil mokutil libefivar1 libkeyutils1
        for deb in debs/*; do dpkg-deb -x "$deb" .; done
        mkdir -p esp/EFI/{BOOT,debian}
        cp usr/lib/shim/shimx64.efi.signed esp/EFI/BOOT/BOOTX64.EFI
        cp usr/lib/shim/mmx64.efi.signed esp/EFI/BOOT/mmx64.efi
        cp usr/lib/grub/x86_64-efi-signed/grubx64.efi.signed esp/EFI/BOOT/grubx64.efi
        echo 'search --file --set root /vmlinuz; configfile /boot/grub/grub.cfg' \
            >esp/EFI/debian/grub.cfg
    """
    folder = guest.disk.parent
    shell(script, TOP / "scripts/debian-download", cwd=folder)
    firmware = f"if=pflash,format=raw,file={folder}/usr/share/OVMF/OVMF"
    return [
        *("-machine", "smm=on", "-global", "driver=cfi.pflash01,property=secure,value=on"),
        *("-drive", f"{firmware}_CODE_4M.secboot.fd,readonly=on"),
        *("-drive", f"{firmware}_VARS_4M.ms.fd"),
        *("-drive", f"if=virtio,format=raw,readonly=on,file=fat:{folder}/esp"),
    ]


def test_secure_boot_refuses_the_module_until_its_key_is_enrolled(machine, stock):
    guest = machine("secure", stock.disk)
    firmware = add_secure_boot(guest)
    enroll, reboot = commands_of("docs/install.md", "Secure Boot")[:2]
    guest.boot(
        "try /mnt/modprobe sudo modprobe kutrace_mod",
        "sudo kutrace doctor --json >/mnt/doctor || true",
        "sudo dpkg -i /mnt/mokutil/*.deb",
        f"printf 'secret\\nsecret\\n' | {enroll}",
        reboot,
        qemu=firmware,
    )
    assert "Key was rejected" in guest.outcome("modprobe")[1]
    refused = findings(guest.text("doctor"))
    assert enroll in refused["module"]["fix"] and enroll in refused["secure-boot"]["fix"]

    down = "\x1b[B"
    dialogue = [("Press any key", " "), ("Enroll MOK", down + "\r"), ("Continue", down + "\r")]
    dialogue += [("Yes", down + "\r"), ("Password", "secret\r"), ("Reboot", "\r")]
    guest.run(firmware, dialogue)

    guest.boot(*follow("Trace"), "sudo kutrace doctor --json >/mnt/doctor", qemu=firmware)
    assert findings(guest.text("doctor"))["secure-boot"]["finding"].startswith("on; modules need")
