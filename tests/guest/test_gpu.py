"""The CUDA shim, on the fake driver, together with the kernel's events."""

import pytest

from fakecuda import FAKE, SHIM, assert_within_bounds, counts, gpu_report, losses, read_truth
from fakenccl import collectives, columns
from tools import BUILD, thread_named

# A kernel trace runs at the rate of CLOCK_MONOTONIC, and the truth on the raw clock. An emulated
# kernel takes microseconds to read the two.
AXIS_SLACK_NS = 3000

# An ordinary user may be unable to reach the checkout.
SETUP = f"""mkdir -m 777 /tmp/bin /tmp/lib /tmp/work
    cp '{BUILD}/bin/kutrace' '{FAKE}/cuda_script' /tmp/bin
    cp '{SHIM}' '{FAKE}/libcuda.so.1' '{FAKE}/libcupti.so.13' /tmp/lib
    export PATH=/tmp/bin:$PATH LD_LIBRARY_PATH=/tmp/lib FAKE_CUDA_TRUTH=/tmp/work
    cuda() {{ LD_PRELOAD=/tmp/lib/{SHIM.name} cuda_script resolver -e "$1"; }}
    wait_for() {{ until [ -e "$1" ]; do sleep 0.05; done; }}
"""


def traced(guest, script, *options):
    """The report on t.trace, which must pass `kutrace check`."""
    guest(f"{SETUP}{script}\ncp /tmp/work/* . || true", *options)
    guest.summary()
    return gpu_report(guest.folder / "t.trace")


@pytest.mark.parametrize("option", ["--gpu", "--gpu=cupti"])
def test_markers_share_the_kernels_buffer(guest, option):
    report = traced(
        guest,
        f"""KUTRACE_GPU_BUDGET=100 kutrace record {option} -o t.trace -- cuda_script resolver -e '
            device 0; thread launcher; device 0
            repeat 20; kernel k hold=2ms time=1ms; sync; end; end; join'""",
    )
    assert (counts(report), losses(report)) == ({"k": 20}, {})
    assert_within_bounds(report, read_truth(guest.folder), AXIS_SLACK_NS)
    launcher = thread_named(guest.summary(), "launcher")
    assert {entry["tid"] for entry in report["runs"]} == {launcher["tid"]}
    assert [process["pid"] for process in report["processes"]] == [launcher["pid"]]


def test_a_running_program_is_traced_only_while_a_trace_runs(guest):
    step = "await /tmp/go{0}; sleep 300ms; kernel k count={1}; sync; "
    step += "sleep 300ms; touch /tmp/done{0}"
    steps = ";".join(step.format(i, i + 1) for i in range(4))
    report = traced(
        guest,
        f"""step() {{ touch /tmp/go$1; wait_for /tmp/done$1; }}
        cuda 'device 0; {steps}' &
        step 0; kutrace_control go; step 1; kutrace_control stop first.trace
        step 2; kutrace_control go; step 3; wait; kutrace_control stop t.trace""",
        "--icount",
    )
    assert counts(gpu_report(guest.folder / "first.trace")) == {"k": 2}
    assert counts(report) == {"k": 4} and report["devices"][0]["model"] == "Simulated GPU"
    assert_within_bounds(report, read_truth(guest.folder), AXIS_SLACK_NS)


def test_a_late_trace_has_the_numbers_of_collectives_and_one_that_is_stuck(guest):
    start = "device 0; nccl dlsym; init w ranks=2 rank={}; init v id=v{};"
    start += "repeat 5; AllReduce w; end; repeat 3; AllReduce v; end; sync;"
    traced(
        guest,
        f"""cp '{FAKE}/libnccl.so.2' /tmp/lib; export FAKE_NCCL_DIR=/tmp
        cuda '{start.format(0, 0)} await /tmp/go; AllGather v; sleep 1s; touch /tmp/done' &
        DEADLOCK_TIMEOUT=0.2 cuda '{start.format(1, 1)} thread; await /tmp/done; _exit 0; end
            AllGather w; sync' 2>/tmp/said &
        until grep -q 'in ncclDevKernel_AllGather' /tmp/said; do sleep 0.1; done
        kutrace_control go; touch /tmp/go; wait
        kutrace_control stop t.trace""",
    )
    rows = collectives(guest.folder / "t.trace")
    found = sorted(columns(rows, "members", "name", "sequence", "unfinished"))
    assert found == [(1, "ncclAllGather", 3, 0), (2, "ncclAllGather", 5, 1)]


def test_names_survive_a_ring_wrap(guest):
    report = traced(
        guest,
        """kutrace_control gowrap --buffer 2M
        RANK=4 cuda 'device 0; kernel only_early; kernel _Z4backv; sync; touch /tmp/early
            await /tmp/wrapped; kernel _Z4backv count=3; sync' &
        wait_for /tmp/early; sleep 0.1
        dd if=/dev/zero of=/dev/null bs=1 count=1000000 2>/dev/null
        touch /tmp/wrapped; wait
        kutrace_control stop t.trace""",
        "--icount",
    )
    assert any("wrapped" in note or "overwr" in note for note in report["notes"])
    assert counts(report) == {"back()": 3}
    assert report["processes"][0]["rank"] == 4 and report["devices"][0]["model"] == "Simulated GPU"
    assert "cuLaunchKernel" in {call["name"] for call in report["calls"]}


@pytest.mark.parametrize("option", ["--gpu", "--gpu=cupti"])
def test_a_cpu_hog_is_named_as_the_cause_of_an_idle_gap(guest, option):
    report = traced(
        guest,
        f"""chrt -f 1 cuda_script dlsym -e 'name hog; await /tmp/now; spin 200ms' &
        kutrace record {option} -o t.trace -- cuda_script resolver -e 'name trainer; device 0
            repeat 10; kernel before time=1ms; sync; end; touch /tmp/now
            spin 10ms; repeat 10; kernel after time=1ms; sync; end'""",
        "--icount",
    )
    gap = report["gaps"][0]
    assert (gap["thread"], gap["next"]) == ("trainer", "after")
    causes = {(cause["kind"], cause["by"]): cause["ns"] for cause in gap["causes"]}
    assert max(causes, key=causes.get) == ("runnable", "hog")
    assert causes["runnable", "hog"] == pytest.approx(200e6, rel=0.05)
    # It spins for 10 ms by the clock, of which a debug kernel takes a third for itself.
    assert 5e6 < causes["computing", None] < 12e6
    assert sum(cause["ns"] for cause in gap["causes"]) == gap["duration_ns"]


def test_eight_ranks_of_an_ordinary_user_in_namespaces_join_an_administrators_trace(guest):
    (guest.folder / "job").write_text(
        """for rank in 0 1 2 3 4 5 6 7; do
            RANK=$rank LOCAL_RANK=$((rank % 4)) cuda_script resolver -e "name rank$rank
                thread worker$rank; device $((rank % 4))
                repeat $((10 + rank)); kernel step$rank time=1ms; sync; end; end; join" &
        done
        wait"""
    )
    report = traced(
        guest,
        """cp job /tmp
        kutrace_control go
        as_nobody env -u FAKE_CUDA_TRUTH FAKE_CUDA_DEVICES=4 \\
            unshare --user --map-current-user --pid --fork --mount --mount-proc \\
            kutrace record --gpu -o /tmp/work/user.trace -- sh /tmp/job
        kutrace_control stop kernel.trace
        kutrace merge -o t.trace kernel.trace /tmp/work/user.trace""",
    )
    expected = {f"step{rank}": 10 + rank for rank in range(8)}
    alone = gpu_report(guest.folder / "user.trace")
    assert counts(alone) == counts(report) == expected and losses(report) == {}
    assert counts(gpu_report(guest.folder / "kernel.trace")) == {}
    assert len(report["devices"]) == 4 and len(report["processes"]) == 8

    summary = guest.summary()
    for entry in report["runs"]:
        process = report["processes"][entry["process"]]
        worker = thread_named(summary, f"worker{process['rank']}")
        assert entry["name"] == f"step{process['rank']}"
        assert (entry["tid"], process["pid"]) == (worker["tid"], worker["pid"])
        assert process["ns_pid"] < 40 < process["pid"]
        assert process["local_rank"] == process["rank"] % 4
    assert report["gaps"] and all(gap["thread"] == f"worker{gap['rank']}" for gap in report["gaps"])


def test_containers_whose_pids_are_the_same_stay_apart(guest):
    report = traced(
        guest,
        f"""kutrace_control go
        for rank in 0 1; do
            as_nobody unshare --user --map-current-user --pid --fork --mount --mount-proc \\
                env -u FAKE_CUDA_TRUTH RANK=$rank KUTRACE_GPU_DIR=/tmp/work \\
                LD_PRELOAD=/tmp/lib/{SHIM.name} \\
                cuda_script resolver -e "name rank$rank; device 0; kernel k; sync; sleep 500ms" &
        done
        wait
        kutrace_control stop kernel.trace
        kutrace merge -o t.trace kernel.trace /tmp/work""",
    )
    summary = guest.summary()
    assert {(p["rank"], p["ns_pid"], p["pid"]) for p in report["processes"]} == {
        (rank, 1, thread_named(summary, f"rank{rank}")["pid"]) for rank in (0, 1)
    }


def stored_calls(report):
    return sum(call["count"] for call in report["calls"])


def test_markers_beyond_the_rate_limit_are_counted_once(guest):
    report = traced(
        guest,
        """echo 5000 >/sys/module/kutrace_mod/parameters/mark_rate
        kutrace_control go
        export KUTRACE_GPU_BUDGET=0
        cuda 'device 0; kernel k count=5000 time=0; sync; sleep 2s; result' >out
        kutrace_control stop t.trace""",
        "--icount",
    )
    lost = guest.summary()["lost"]
    assert guest.text("out").startswith("kernels 5000 ")
    assert 0 < lost == 5000 + 5 - stored_calls(report)
    assert report["notes"]


def test_a_full_buffer_ends_the_trace_and_not_the_program(guest):
    report = traced(
        guest,
        """kutrace_control go --buffer 2M
        cuda 'device 0; repeat 100; kernel k count=2000 time=0; sleep 10ms; end; result' >out
        kutrace_control stop t.trace""",
        "--icount",
    )
    assert guest.text("out").startswith("kernels 200000 ")
    assert 0 < counts(report)["k"] < 200000
    assert any("full" in note or "filled" in note for note in report["notes"])


def test_a_full_disk_costs_only_markers(guest):
    guest(
        f"""{SETUP} mkdir /tmp/small; mount -t tmpfs -o size=32k tmpfs /tmp/small
        KUTRACE_GPU_DIR=/tmp/small try job \\
            cuda 'device 0; repeat 20; kernel k count=500 time=0; sleep 10ms; end; result'
        cp /tmp/small/* t.trace"""
    )
    status, message = guest.outcome("job")
    assert status == 0 and guest.text("job.out").startswith("kernels 10000 ")
    assert "No space left" in message
    report = gpu_report(guest.folder / "t.trace", status=None)
    assert sum(counts(report).values()) < 10000 and report["notes"]
