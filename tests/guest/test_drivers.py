"""The driver hooks, on vgem, on virtio-gpu, and on stand-ins with NVIDIA's numbers.

The truth is what the scripts asked for, /proc, and ftrace running at the same time.
"""

import json
import re
from collections import Counter

import pytest

from machine import Guest
from spans import LAST, Dump
from tools import run

MS = 1_000_000

HELPERS = r"""
load() { for module; do insmod $modules/$module.ko; done; }
load_drm() { load drm_panel_orientation_quirks i2c-core drm drm_shmem_helper; }
major_of() { sed -n "s/^ *\([0-9]*\) $1\$/\1/p" /proc/devices; }
t=/sys/kernel/tracing
"""


def ioctl(kind, number, size):
    return f"{3 << 30 | size << 16 | ord(kind) << 8 | number:X}"


CONTROL, ALLOC, FREE = ioctl("F", 0x2A, 32), ioctl("F", 0x2B, 48), ioctl("F", 0x29, 16)
XFER, CARD_INFO, UNKNOWN = ioctl("F", 211, 16), ioctl("F", 200, 2304), ioctl("F", 0x99, 8)
SLEEP, INTERRUPT, XID, WORK = (f"{CONTROL},0,0,F00{n}" for n in range(1, 5))


@pytest.fixture(scope="module")
def boot(request, tmp_path_factory, standins):
    """Runs a script, with the drivers at hand, and returns its guest."""
    kernel = request.config.getoption("--kernel")

    def boot(script, *options):
        guest = Guest(kernel, tmp_path_factory.mktemp("drivers"))
        guest(f"modules='{standins}'\n{HELPERS}{script}", *options)
        return guest

    return boot


def drivers(guest, name="t.trace"):
    """The report on a trace that passes `kutrace check`, with each table keyed by name."""
    guest.summary(name)
    report = json.loads(run("kutrace", "gpu", "--json", guest.folder / name).stdout)["drivers"]
    for table in ("ioctls", "requests", "interrupts", "threads", "fences", "jobs"):
        rows = report[table]
        report[table] = {row["name"]: row for row in rows}
        assert len(report[table]) == len(rows)
    return report


def counts(table):
    return {name: row["count"] for name, row in table.items()}


def interrupts(guest, name):
    """{"irq N HANDLER": count} from a copy of /proc/interrupts."""
    lines = re.findall(r"^ *(\d+):((?: +\d+)+) .* (\S+)$", guest.text(name), re.M)
    return {f"irq {irq} {handler}": sum(map(int, row.split())) for irq, row, handler in lines}


def ftrace_fences(guest):
    """{(event, "DRIVER TIMELINE"): count}"""
    lines = re.findall(r"dma_fence_(\w+): driver=(\S+) timeline=(\S+)", guest.text("ftrace"))
    return Counter((event, f"{driver} {timeline}") for event, driver, timeline in lines)


def assert_fences_equal_ftrace_s(guest, report):
    theirs, fences = ftrace_fences(guest), report["fences"]
    for event, key in (("init", "created"), ("emit", "emitted"), ("signaled", "signalled")):
        ours = {name: row[key] for name, row in fences.items() if row[key]}
        assert ours == {name: n for (kind, name), n in theirs.items() if kind == event}
    waits = sum(n for (kind, _), n in theirs.items() if kind == "wait_start")
    assert sum(row["waits"] for row in fences.values()) == waits


# Both drivers load and unload inside the trace, and a decoy then takes their numbers.
NVIDIA = f"""
kutrace_control go
load nvidia nvidia_uvm
uvm=$(major_of nvidia-uvm)
mknod /dev/nvidiactl c 195 255; mknod /dev/nvidia0 c 195 0; mknod /dev/nvidia-modeset c 195 254
mknod /dev/nvidia-uvm c $uvm 0
{{
    ioctls /dev/nvidiactl 7x{CONTROL},0,0,20800101 3x{ALLOC},0,0,0,C56F 2x{CARD_INFO} {UNKNOWN}
    ioctls /dev/nvidiactl 2x{XFER},2A,20,@4,0,0,0,20800102 {XFER}! 4x{CONTROL}!
    ioctls /dev/nvidia0 5x{FREE} {SLEEP},C8 25x{INTERRUPT} 2x{WORK} {XID},4F {XID},D
    ioctls --compat /dev/nvidiactl 6x{CONTROL},0,0,20800103
    ioctls /dev/nvidia-modeset {CONTROL}
    ioctls /dev/nvidia-uvm 30000001 3x33 4x22 7FE
    ioctls /dev/null 2x{CONTROL} 33
}} >failures
cp /proc/interrupts with_nvidia
for task in /proc/[0-9]*; do
    read name <$task/comm && read ns rest <$task/schedstat || continue
    echo ${{task#/proc/}} $ns $name
done >threads 2>/dev/null
rmmod nvidia_uvm nvidia

insmod $modules/decoy.ko major=$uvm
ioctls /dev/nvidia-uvm 30000001 33 {CONTROL}
cp /proc/interrupts with_decoy
rmmod decoy
insmod $modules/decoy.ko major=226
mknod /dev/not-drm c 226 0
ioctls /dev/not-drm {ioctl("d", 0x41, 16)}
rmmod decoy
kutrace_control stop --no-html t

# Now they are there throughout. The calls fill several slices, and then wrap a ring.
load nvidia nvidia_uvm
rm /dev/nvidia-uvm; mknod /dev/nvidia-uvm c $(major_of nvidia-uvm) 0
kutrace_control go
ioctls /dev/nvidia0 {SLEEP},1000000 &
sleeper=$!
wait_until_in $sleeper 16
ioctls /dev/nvidia0 {XID},1F 200000x{FREE}
ioctls /dev/nvidia-uvm 33
kutrace_control stop --no-html long
kill $sleeper

kutrace_control gowrap --buffer 1M
ioctls /dev/nvidia0 {INTERRUPT} 50000x{FREE} {INTERRUPT}
kutrace_control stop --no-html ring

# One user's made-up commands must not use up the room for names.
kutrace_control go
ioctls /dev/nvidia-uvm $(seq 1000 6000) 22
kutrace_control stop --no-html junk

# The module also leaves in the middle of a trace.
kutrace_control go
rmmod kutrace_mod
ioctls /dev/nvidia0 {XID},1
"""


@pytest.fixture(scope="module")
def nvidia(boot):
    return boot(NVIDIA, "--device", "edu")


def test_nvidia_s_ioctls_are_named_by_device(nvidia):
    report = drivers(nvidia)
    assert counts(report["ioctls"]) == {
        "nvidia RM_CONTROL": 7 + 2 + 4 + 30 + 6,
        "nvidia RM_ALLOC": 3,
        "nvidia RM_FREE": 5,
        "nvidia CARD_INFO": 2,
        "nvidia IOCTL_XFER_CMD": 1,
        f"nvidia 0x{UNKNOWN.lower()}": 1,
        f"nvidia-modeset 0x{CONTROL.lower()}": 1,
        "nvidia-uvm INITIALIZE": 1,
        "nvidia-uvm MIGRATE": 3,
        "nvidia-uvm FREE": 4,
        "nvidia-uvm 0x7fe": 1,
    }
    assert nvidia.text("failures").split() == ["0", "5", "0", "0", "0", "0", "3"]
    failed = {name: row["failed"] for name, row in report["ioctls"].items() if row["failed"]}
    assert failed == {"nvidia RM_CONTROL": 4, "nvidia IOCTL_XFER_CMD": 1}


def test_control_commands_and_classes_are_read_where_they_can_be(nvidia):
    requests = drivers(nvidia)["requests"]
    controls = {0x20800101: 7, 0x20800102: 2, 0x20800103: 6}
    controls |= {0xF001: 1, 0xF002: 25, 0xF003: 2, 0xF004: 2}
    assert counts(requests) == {"nvidia RM_ALLOC 0xc56f": 3} | {
        f"nvidia RM_CONTROL {command:#x}": count for command, count in controls.items()
    }
    sleep = requests["nvidia RM_CONTROL 0xf001"]
    assert sleep["longest_ns"] == sleep["total_ns"] > sleep["cpu_ns"] > 0
    assert sleep["total_ns"] >= 200 * MS


def test_an_ioctl_is_still_one_call_and_ends_with_its_value(nvidia):
    report, dump = nvidia.summary(), Dump(nvidia.folder / "t.trace")
    callers = [thread for thread in report["threads"] if thread["name"] == "ioctls"]
    assert [t["syscalls"]["ioctl"] for t in sorted(callers, key=lambda t: t["tid"])] == [
        *(13, 7, 35, 6, 1, 9, 3),
        *(3, 1),
    ]
    assert report["ioctls"] == counts(drivers(nvidia)["ioctls"])
    ends = [s.value for s in dump.spans if s.label == "nvidia RM_CONTROL" and s.flags & LAST]
    assert Counter(ends) == {0: 45, -14: 4}
    dump.assert_tiled(report)


def test_interrupts_keep_their_name_when_another_driver_takes_the_irq(nvidia):
    (ours,) = (name for name in interrupts(nvidia, "with_nvidia") if name.endswith("nvidia"))
    decoy = ours.replace("nvidia", "decoy")
    assert decoy in interrupts(nvidia, "with_decoy")
    assert counts(drivers(nvidia)["interrupts"]) == {ours: 25}
    assert interrupts(nvidia, "with_nvidia")[ours] == 25
    assert sum(cpu["interrupts"].get(decoy, 0) for cpu in nvidia.summary()["cpus"]) == 4


def test_kernel_threads_have_their_whole_names_and_their_time(nvidia):
    report = drivers(nvidia)
    (irq,) = (row["irq"] for row in report["interrupts"].values())
    lines = (line.split(" ", 2) for line in nvidia.text("threads").splitlines())
    theirs = {name: (int(tid), int(ns)) for tid, ns, name in lines}
    long_name = "UVM deferred release queue"
    assert set(report["threads"]) == {"nv_queue", long_name, f"irq/{irq}-nvidia"}
    for name, row in report["threads"].items():
        assert row["tid"] == theirs[name][0]
    # Ours also has the threads' exits.
    for name in ("nv_queue", long_name):
        assert report["threads"][name]["cpu_ns"] >= 0.9 * theirs[name][1] > 0
    assert long_name in drivers(nvidia, "long.trace")["threads"]


def test_an_xid_is_in_every_report(nvidia):
    report = drivers(nvidia)
    assert [xid["code"] for xid in report["xids"]] == [79, 13] and report["xid_count"] == 2
    assert report["xids"][0]["message"] == "GPU has fallen off the bus."
    device = report["xids"][0]["device"]
    assert re.fullmatch(r"0000:00:\w\w\.0", device) and device in nvidia.text("with_nvidia")
    for command in ("summary", "check", "gpu"):
        assert b"Xid 79 on " in run("kutrace", command, nvidia.folder / "t.trace").stdout
    assert [xid["code"] for xid in drivers(nvidia, "long.trace")["xids"]] == [31]


def test_ioctls_survive_slice_cuts_and_the_end_of_the_trace(nvidia):
    check = json.loads(run("kutrace", "check", "--json", nvidia.folder / "long.trace").stdout)
    assert check["slices"] > 1
    ioctls = drivers(nvidia, "long.trace")["ioctls"]
    assert ioctls["nvidia RM_FREE"]["count"] == ioctls["nvidia RM_FREE"]["timed"] == 200_000
    assert ioctls["nvidia RM_CONTROL"]["unfinished"] == 1
    assert ioctls["nvidia RM_CONTROL"]["longest_ns"] > ioctls["nvidia RM_FREE"]["total_ns"]


def test_names_survive_a_ring_s_wrap(nvidia):
    report = drivers(nvidia, "ring.trace")
    assert any("wrapped" in note for note in nvidia.summary("ring.trace")["notes"])
    assert 0 < report["ioctls"]["nvidia RM_FREE"]["count"] < 50_000
    assert [(name.split()[-1], n) for name, n in counts(report["interrupts"]).items()] == [
        ("nvidia", 1)
    ]


def test_made_up_commands_leave_room_for_real_ones(nvidia):
    ioctls = counts(drivers(nvidia, "junk.trace")["ioctls"])
    assert ioctls["nvidia-uvm 0x1000"] == ioctls["nvidia-uvm FREE"] == 1
    assert ioctls["nvidia-uvm (unnamed)"] > 2000 and sum(ioctls.values()) == 5002


VERSION, GEM_CLOSE, CREATE_DUMB = ioctl("d", 0, 64), ioctl("d", 9, 8), ioctl("d", 0xB2, 32)
# To vgem these are FENCE_ATTACH and FENCE_SIGNAL, and to virtio-gpu MAP and EXECBUFFER.
FIRST, SECOND = ioctl("d", 0x41, 16), ioctl("d", 0x42, 8)


def test_vgem(boot):
    fences = " ".join(f"{FIRST},1,1 {SECOND},{number:X}" for number in range(1, 13))
    guest = boot(f"""
        echo dma_fence:* >$t/set_event
        kutrace_control go
        load_drm; load vgem
        ioctls /dev/dri/card0 2x{VERSION} {CREATE_DUMB},10,10,20 {fences} {GEM_CLOSE},1 >failed
        ioctls --compat /dev/dri/renderD128 3x{SECOND},9 {ioctl("d", 0x50, 8)} 5401 >>failed
        rmmod vgem drm_shmem_helper drm
        kutrace_control stop --no-html t
        cat $t/trace >ftrace
    """)
    report = drivers(guest)
    assert guest.text("failed").split() == ["0", "5"]
    assert counts(report["ioctls"]) == {
        "vgem VERSION": 2,
        "vgem MODE_CREATE_DUMB": 1,
        "vgem VGEM_FENCE_ATTACH": 12,
        "vgem VGEM_FENCE_SIGNAL": 12 + 3,
        "vgem GEM_CLOSE": 1,
        "vgem 0xc0086450": 1,
        "vgem 0x5401": 1,
    }
    assert report["ioctls"]["vgem VGEM_FENCE_SIGNAL"]["failed"] == 3
    assert report["fences"]["vgem unbound"]["signalled"] == 12
    assert_fences_equal_ftrace_s(guest, report)


def test_virtio_gpu(boot):
    create, wait = ioctl("d", 0x44, 56), ioctl("d", 0x48, 8)
    resource = f"{create},2,1,0,10,10 {wait},1 {FIRST},0,0,1 {GEM_CLOSE},1 "
    guest = boot(
        f"""
        load_drm; load drm_kms_helper virtio_dma_buf
        echo 'dma_fence:* irq:irq_handler_entry' >$t/set_event
        kutrace_control go
        load virtio-gpu
        ioctls /dev/dri/renderD128 {resource * 10} >failed
        basename /sys/bus/virtio/drivers/virtio_gpu/virtio* >device
        rmmod virtio_gpu
        kutrace_control stop --no-html t
        cat $t/trace >/tmp/ftrace; grep -e dma_fence -e name=$(cat device)- /tmp/ftrace >ftrace
        """,
        *("--device", "virtio-gpu-pci"),
    )
    report = drivers(guest)
    assert guest.text("failed") == "0\n"
    names = ("VIRTGPU_RESOURCE_CREATE", "VIRTGPU_WAIT", "VIRTGPU_MAP", "GEM_CLOSE")
    assert counts(report["ioctls"]) == {f"virtio_gpu {name}": 10 for name in names}
    assert report["fences"]["virtio_gpu controlq"]["emitted"] == 10
    assert_fences_equal_ftrace_s(guest, report)
    # The guest's other virtio devices interrupt too, and are no GPUs.
    handlers = re.findall(r"irq=(\d+) name=(\S+)", guest.text("ftrace"))
    assert counts(report["interrupts"]) == Counter(f"irq {irq} {name}" for irq, name in handlers)
    assert len(handlers) >= 10


RENAMED_IN_7_3 = {
    "drm_sched_job": "drm_sched_job_queue",
    "drm_run_job": "drm_sched_job_run",
    "drm_sched_process_job": "drm_sched_job_done",
    "drm_sched_job_wait_dep": "drm_sched_job_unschedulable",
}


def test_the_drm_scheduler_comes_and_goes(boot):
    guest = boot("""
        load_drm; load gpu-sched
        echo dma_fence:* >$t/set_event
        kutrace_control go
        for count in 5 3; do
            echo gpu_scheduler:* >>$t/set_event
            insmod $modules/jobs.ko count=$count
            cat $t/trace >>ftrace; : >$t/trace
            rmmod jobs gpu_sched
            load gpu-sched
        done
        kutrace_control stop --no-html t
        rmmod gpu_sched
    """)
    report, events = drivers(guest), Counter(re.findall(r" (drm_\w+): ", guest.text("ftrace")))
    jobs = report["jobs"]["standin_ring"]
    for old, new in RENAMED_IN_7_3.items():
        events[old] += events[new]
    assert jobs["queued"] == events["drm_sched_job"] == 8
    assert jobs["started"] == jobs["queue_timed"] == events["drm_run_job"] == 8
    assert jobs["done"] == jobs["run_timed"] == events["drm_sched_process_job"] == 8
    assert jobs["held"] == events["drm_sched_job_wait_dep"]
    # The nth job waits for the gate and for those before it, each at least 20 ms.
    assert jobs["run_ns"] >= 8 * 20 * MS and jobs["longest_queue_ns"] >= 5 * 20 * MS
    assert jobs["queue_ns"] >= (15 + 6) * 20 * MS
    assert sum(row["waits"] for row in report["fences"].values()) == 8
    assert sum(row["timed"] for row in report["fences"].values()) == 8
    assert_fences_equal_ftrace_s(guest, report)
