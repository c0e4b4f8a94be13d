"""`kutrace status` and `kutrace doctor`."""

import json
import subprocess

import pytest

from tools import findings

CLASSES = ["syscalls", "faults", "interrupts", "idle", "fences", "marks", "samples"]


@pytest.fixture(scope="module")
def statuses(module_guest):
    guest = module_guest("statuses")
    guest(
        """
        brief="kutrace status --interval 20ms"
        show() { $brief >$1.txt; $brief --json >$1; }
        show idle
        printf '[ring]\\nstacks = dwarf\\n[snapshots]\\nfolder = /tmp/saved\\n' >/tmp/conf
        kutrace daemon --config /tmp/conf 2>/tmp/log &
        until grep -qs ready /tmp/log; do kill -0 $!; sleep 0.1; done
        show daemon
        kill $!; wait $!
        scenario calls load 1000000000 &
        until grep -q load /proc/$!/comm; do sleep 0.01; done

        kutrace_control gowrap --buffer 1M --history 10s --off fences,idle
        until kutrace status --json --interval 100ms | grep -q '"capped": true'; do :; done
        until kutrace_control stat | grep -q wrapped; do sleep 0.1; done
        show ring
        sleep 0.1; kutrace_control reset

        kutrace_control go
        kutrace record -o steady.trace -- kutrace status --interval 100ms --json >steady
        kutrace_control reset

        kutrace_control go --buffer 1M
        until $brief --json | grep -q '"filled": true'; do :; done
        show filled
        kill $!
        try unsaved kutrace_control stop /no/such/place
        show stopped
        kutrace_control stop --no-html stopped
        """,
        "--icount",
    )
    return guest


def status_in(guest, name):
    return json.loads(guest.text(name))


def test_with_no_trace_every_figure_is_null(statuses):
    idle = status_in(statuses, "idle")
    assert (idle["mode"], idle["daemon"], idle["classes_on"]) == ("idle", False, [])
    figures = [value for key, value in idle.items() if key.endswith(("_ns", "_bytes", "_events"))]
    figures += [*idle["lost"].values(), idle["events_per_second"]]
    assert set(figures) == {idle["estimated_overhead"]["cpu_share"]} == {None}
    assert "kutrace_control gowrap" in statuses.text("idle.txt")


def test_a_ring_that_is_short_of_its_history(statuses):
    ring, text = status_in(statuses, "ring"), statuses.text("ring.txt")
    assert (ring["mode"], ring["capped"], ring["wanted_history_ns"]) == ("ring", True, 10**10)
    assert ring["classes_off"] == ["idle", "fences"]
    assert ring["classes_on"] == [name for name in CLASSES if name not in ring["classes_off"]]
    assert ring["used_bytes"] == ring["buffer_bytes"] == 1 << 20
    assert "of 10.00 s wanted" in text and "--buffer" in text and "an estimated" in text


def test_a_ring_s_history_is_its_events_over_their_rate(statuses):
    if statuses.kernel != "6.12":
        pytest.skip("starting a program takes so long here that the rate is not steady")
    ring = status_in(statuses, "ring")
    held = ring["written_events"] - ring["overwritten_events"]
    assert held == pytest.approx(ring["events_per_second"] * ring["history_ns"] / 1e9, rel=0.2)


def test_the_rate_and_the_estimate(statuses):
    """The load never stops, so its rate is the same whenever it has the CPU."""
    status, report = status_in(statuses, "steady"), statuses.summary("steady.trace")
    (load,) = (thread for thread in report["threads"] if thread["name"] == "load")
    rate = 2 * load["syscalls"]["getppid"] / (load["time_ns"]["user"] + load["time_ns"]["kernel"])
    assert status["mode"] == "until full"
    assert status["events_per_second"] == pytest.approx(rate * 1e9, rel=0.1)
    # Here a nanosecond is an instruction, and the loop has a handful.
    estimate = status["estimated_overhead"]
    assert estimate["cpus"] == 1 and 3 < estimate["event_ns"] < 30
    assert estimate["cpu_share"] == pytest.approx(rate * estimate["event_ns"], rel=0.1)


def test_a_full_and_then_stopped_trace_agrees_with_its_file(statuses):
    filled, stopped = status_in(statuses, "filled"), status_in(statuses, "stopped")
    report = statuses.summary("stopped.trace")
    assert (filled["mode"], filled["filled"]) == ("until full", True)
    assert filled["events_per_second"] > 0 and "filled up" in statuses.text("filled.txt")
    assert (stopped["mode"], stopped["events_per_second"]) == ("stopped", None)
    assert 0 < filled["lost"]["full"] < stopped["lost"]["full"] == report["lost"]
    assert stopped["history_ns"] == pytest.approx(report["duration_ns"], rel=0.01)


DOCTOR = r"""mkdir -p "/tmp/it's here/bin" "/tmp/it's here/module"
    cp "$(command -v kutrace)" "/tmp/it's here/bin"
    export PATH="/tmp/it's here/bin:$PATH"
    doctor() { try $1 ${2:-} kutrace doctor --json; }
    sudo() { "$@"; }
    obey() { eval "$(kutrace doctor | grep -A 1 "^[a-z]* *$1 " | sed -n 's/^ *fix: //p')"; }
"""


@pytest.fixture(scope="module")
def examined(module_guest):
    guest = module_guest("examined")
    guest(
        DOCTOR
        + r"""
        contained() { as_nobody unshare --map-root-user "$@"; }
        doctor healthy
        doctor nobody as_nobody
        kutrace_control stat >state
        rm /dev/kutrace; doctor no-device
        obey module; doctor device-made

        rmmod kutrace_mod; rm -f /dev/kutrace
        doctor unbuilt
        doctor contained contained
        cp $KUTRACE_MODULE "/tmp/it's here/module"
        doctor unloaded
        obey module; doctor loaded

        umount /sys/fs/cgroup; doctor no-cgroup
        obey cgroup; doctor cgroup-mounted
        echo integrity >/sys/kernel/security/lockdown; doctor integrity
        echo confidentiality >/sys/kernel/security/lockdown; doctor confidentiality
        rmmod kutrace_mod; doctor unsigned
        """,
        *("--append", "psi=1"),
    )
    return guest


def complaints(guest, case):
    """All but the shim's, which the copy of kutrace has left behind."""
    checks = findings(guest.text(f"{case}.out"))
    return {name: c for name, c in checks.items() if c["verdict"] != "ok" and name != "shim"}


@pytest.mark.parametrize(
    "case", ["healthy", "device-made", "loaded", "cgroup-mounted", "integrity"]
)
def test_all_is_well_at_first_and_after_each_fix(examined, case):
    assert examined.outcome(case) == (0, "") and complaints(examined, case) == {}
    assert "idle" in examined.text("state")


@pytest.mark.parametrize(
    "case, status, names, cause, fix",
    [
        ("nobody", 1, ["permissions"], "no permission", "sudo "),
        ("no-device", 1, ["module"], "is missing", "mknod"),
        ("unbuilt", 1, ["module"], "not loaded", "make module"),
        ("contained", 1, ["module", "permissions"], "no permission", "sudo "),
        ("unloaded", 1, ["module"], "is built", "insmod"),
        ("no-cgroup", 0, ["cgroup"], "version 2", "mount"),
        ("confidentiality", 1, ["lockdown"], "forbids tracing", "reboot"),
        ("unsigned", 1, ["module", "lockdown", "secure-boot"], "must be signed", "SIGN_KEY"),
    ],
)
def test_doctor_names_just_what_is_wrong(examined, case, status, names, cause, fix):
    found = complaints(examined, case)
    assert examined.outcome(case)[0] == status and list(found) == names
    assert cause in found[names[-1]]["finding"] and fix in found[names[-1]]["fix"]


def test_an_untrusted_counter_and_no_pressure(guest):
    guest(
        DOCTOR
        + """
        doctor slow
        printf '[snapshots]\\nfolder = /tmp/saved\\n' >/tmp/conf
        kutrace daemon --config /tmp/conf &
        until kutrace status --interval 1ms | grep -q "ring (the daemon's)"; do kill -0 $!; done
        kutrace status --json >status; kutrace status >status.txt
        """,
        *("--append", "tsc=unstable"),
    )
    found = complaints(guest, "slow")
    assert guest.outcome("slow")[0] == 0 and list(found) == ["clock", "psi"]
    status = status_in(guest, "status")
    assert (status["mode"], status["daemon"]) == ("ring", True)
    assert status["events_per_second"] > 0 and status["estimated_overhead"]["cpu_share"] is None
    assert "overhead:    unknown" in guest.text("status.txt")

    grub = guest.folder / "grub"
    grub.write_text('GRUB_CMDLINE_LINUX="ro tsc=unstable"\n')
    for check in found.values():
        if "grubby" in check["fix"]:
            pytest.skip("this distribution sets the kernel's parameters with grubby")
        edit = check["fix"].removeprefix("sudo ").split(" /etc/default/grub ")[0]
        subprocess.run(f"{edit} grub", shell=True, cwd=guest.folder, check=True)
    assert grub.read_text().split() == ['GRUB_CMDLINE_LINUX="ro', 'psi=1"']


def test_it_says_whether_stacks_are_taken(statuses):
    kinds = [status_in(statuses, name)["stacks"] for name in ("idle", "ring", "daemon")]
    assert kinds == [None, "no", "dwarf"] and "stacks:      dwarf" in statuses.text("daemon.txt")
