"""kutrace stragglers, against the truth of simulated jobs."""

import random
import shutil

import pytest

import gpugen
import profilegen
from gpugen import FROM_ROOT, TO_ROOT
from jobgen import Job, Phase, columns, rows
from reports import refusal, report, text
from tools import SAMPLES, TOP, run
from tracegen import Trace

MS = 1_000_000
KINDS = {"hog": "runnable", "work": "running"}


def grid(hosts=4, ranks_per_host=2, size=2, **options):
    ranks = hosts * ranks_per_host
    return Job(hosts, ranks_per_host, phases=[rows(ranks, size), columns(ranks, size)], **options)


def analyse(job, folder, *args, status=0):
    job.write(folder)
    return report("stragglers", folder, *args, status=status)


def blamed(found):
    return {rank["rank"]: rank for rank in found["ranks"] if rank["straggler"]}


def assert_only(found, rank, cost_ns, steps=None):
    first, *others = found["ranks"]
    assert list(blamed(found)) == [rank] == [first["rank"]]
    assert first["cost_ns"] == pytest.approx(cost_ns, rel=0.03)
    assert all((other["cost_ns"] or 0) < cost_ns / 20 for other in others)
    assert steps is None or first["steps"] == list(steps)
    return first


def problems(found):
    return [(p["kind"], p["file"] and p["file"].rsplit("/")[-1]) for p in found["problems"]]


def assert_clocks_hold(found, job, end):
    """Takes host000 for the reference, and checks each bound at both ends of the job."""
    reference, *others = job.clocks
    for host, clock in zip(found["hosts"][1:], others, strict=True):
        for time in (MS, end - MS):
            ahead = clock.wall_offset_ns - reference.wall_offset_ns
            ahead += clock.since_start(time) - reference.since_start(time)
            fitted = host["offset_ns"] + host["drift_ppb"] * (time - MS) / 1e9
            assert abs(fitted - ahead) <= host["error_ns"] <= host["causal_error_ns"], host


@pytest.mark.parametrize("queued", [False, True])
@pytest.mark.parametrize("cause", ["hog", "reclaim", "sleep", "disk", "work"])
def test_names_the_rank_its_cost_its_steps_and_the_cause(tmp_path, cause, queued):
    job = grid(steps=12, queued=queued).delay(5, [3, 7, 8], 4 * MS, cause)
    truth = job.write(tmp_path)
    first = assert_only(report("stragglers", tmp_path), 5, 12 * MS, [3, 7, 8])
    assert first["caused_wait_ns"] == pytest.approx(truth.cost_ns[5], rel=0.03)
    assert (first["host"], first["pid"], first["baseline"]) == ("host002", 1001, "own steps")
    (found,) = first["causes"]
    assert (found["kind"], found["thread"]) == (KINDS.get(cause, cause), "train")
    assert found["by"] == ("hog" if cause == "hog" else None)
    assert found["ns"] == pytest.approx(12 * MS, rel=0.03)


def test_the_text_leads_with_the_answer(tmp_path):
    grid(steps=12).delay(5, [3, 7, 8], 4 * MS).write(tmp_path)
    first, cause, relays, *_ = text("stragglers", tmp_path).splitlines()
    assert first.startswith("Rank 5 on host002 held the others up for 12.0")
    assert first.endswith("in steps 3, 7-8.")
    assert "waited for a CPU that hog (899) held" in cause
    assert relays == "Late only for having waited, and not to blame: rank 4."


@pytest.mark.parametrize("ranks_per_host", [1, 2])
def test_a_rank_that_is_always_late_is_set_against_its_peers(tmp_path, ranks_per_host):
    """Its ordinary work is longer than the delay, and causality alone cannot convict it."""
    job = Job(2, ranks_per_host, work_ns=10 * MS).delay(1, range(10), 2 * MS, "reclaim")
    first = assert_only(analyse(job, tmp_path), 1, 20 * MS, range(10))
    assert (first["baseline"], [c["kind"] for c in first["causes"]]) == ("peers", ["reclaim"])


def test_a_slow_gpu_is_late_though_its_host_called_in_time(tmp_path):
    job = grid(queued=True).delay(2, [4], 5 * MS, "gpu")
    assert assert_only(analyse(job, tmp_path), 2, 5 * MS)["causes"][0]["kind"] == "gpu"


def test_without_kernel_events_the_cause_is_unknown(tmp_path):
    job = grid(kernel=False, marks="gpu").delay(2, [4], 5 * MS)
    assert assert_only(analyse(job, tmp_path), 2, 5 * MS)["causes"][0]["kind"] == "unknown"


def test_lateness_that_is_handed_down_a_chain_is_charged_once(tmp_path):
    links = [Phase([(0, 1), (2, 3), (4, 5)]), Phase([(1, 2), (3, 4), (5, 0)])]
    truth = Job(6, 1, phases=links).delay(0, [2, 6], 5 * MS).write(tmp_path)
    found = report("stragglers", tmp_path)
    first = assert_only(found, 0, 10 * MS, [2, 6])
    assert first["caused_wait_ns"] == pytest.approx(truth.cost_ns[0], rel=0.03)
    assert {r["rank"] for r in found["ranks"] if r["relayed_ns"] > 9 * MS} == {1, 2, 5}


def test_two_that_are_late_together_cost_nothing_alone_and_are_both_named(tmp_path):
    job = grid(ranks_per_host=4, size=4).delay(4, [3], 5 * MS).delay(5, [3], 5 * MS)
    found = analyse(job, tmp_path)
    assert set(blamed(found)) == {4, 5}
    assert all(rank["cost_ns"] < MS / 4 for rank in found["ranks"])
    assert blamed(found)[4]["late_ns"] == pytest.approx(5 * MS, rel=0.05)


@pytest.mark.parametrize(
    ("kind", "rank", "is_awaited"),
    [(FROM_ROOT, 0, True), (FROM_ROOT, 2, False), (TO_ROOT, 2, True), (TO_ROOT, 0, False)],
)
def test_a_rooted_collective_blames_only_whom_it_needs(tmp_path, kind, rank, is_awaited):
    job = Job(1, 4, phases=[rows(4, 4), rows(4, 4, kind)]).delay(rank, [9], 5 * MS, phase=1)
    found = analyse(job, tmp_path)
    if is_awaited:
        assert_only(found, rank, 5 * MS)
    else:
        assert not blamed(found)


@pytest.mark.parametrize(("hosts", "steps"), [(1, 3), (1, 60), (4, 10), (16, 30)])
def test_jitter_is_no_straggler(tmp_path, hosts, steps):
    jitter_ns = MS // 2 if steps > 3 else MS // 20
    Job(hosts, 2, steps, jitter_ns=jitter_ns, transfer_ns=10_000).write(tmp_path)
    assert not blamed(report("stragglers", tmp_path))
    assert text("stragglers", tmp_path).startswith("No straggler: ")


def test_a_delay_that_one_step_cannot_tell_from_jitter_stands_out_if_it_recurs(tmp_path):
    def job(steps):
        return Job(1, 4, 20, jitter_ns=2 * MS).delay(2, steps, 3 * MS)

    assert not blamed(analyse(job([8]), tmp_path / "once"))
    assert list(blamed(analyse(job(range(8, 17)), tmp_path / "often"))) == [2]


def test_a_small_delay_stands_out_in_three_quiet_steps(tmp_path):
    job = Job(1, 2, 3, work_ns=200 * MS).delay(1, [1], 4 * MS)
    assert_only(analyse(job, tmp_path), 1, 4 * MS, [1])


@pytest.mark.parametrize("seed", range(24))
def test_random_jobs(tmp_path, seed):
    rng = random.Random(seed)
    job = grid(
        *rng.choice([(2, 2, 2), (4, 1, 2), (4, 4, 4), (6, 2, 3), (3, 4, 2)]),
        steps=rng.randint(8, 16),
        queued=rng.random() < 0.5,
        marks=rng.choice(["kernel", "gpu", None]),
        buffered=rng.random() < 0.3,
        transfer_ns=rng.choice([20_000, 200_000]),
        release_ns=rng.choice([1_000, 15_000]),
        drift_ppm=rng.choice([1, 400]),
        seed=seed,
    )
    free, planted = rng.sample(range(1, job.steps), 6), {}
    for rank in rng.sample(range(job.ranks), rng.randint(0, 2)):
        steps = sorted(free.pop() for _ in range(rng.randint(1, 3)))
        ns, cause = rng.randint(2 * MS, 9 * MS), rng.choice(["hog", "reclaim", "disk"])
        job.delay(rank, steps, ns, cause, phase=0 if job.queued else rng.randrange(2))
        planted[rank] = (steps, pytest.approx(ns * len(steps), rel=0.1), KINDS.get(cause, cause))
    truth = job.write(tmp_path)
    found = report("stragglers", tmp_path)
    assert planted == {
        rank: (own["steps"], own["cost_ns"], own["causes"][0]["kind"])
        for rank, own in blamed(found).items()
    }
    assert found["steps_from"] == ("marks" if job.marks else "inferred")
    assert len(found["steps"]) == job.steps
    assert_clocks_hold(found, job, truth.end)


def test_hosts_that_are_linked_only_through_others_share_a_clock(tmp_path):
    links = [Phase([(0, 1), (2, 3), (4, 5)]), Phase([(0,), (1, 2), (3, 4), (5,)])]
    job = Job(6, 1, 40, links, work_ns=50 * MS, drift_ppm=300).delay(5, [20], 3 * MS)
    truth = job.write(tmp_path)
    found = report("stragglers", tmp_path)
    assert_only(found, 5, 3 * MS)
    assert_clocks_hold(found, job, truth.end)
    for host, clock in zip(found["hosts"], job.clocks, strict=True):
        drift_ppm = clock.drift_ppm - job.clocks[0].drift_ppm
        assert host["drift_ppb"] / 1000 == pytest.approx(drift_ppm, abs=3)


def test_nothing_smaller_than_the_clocks_error_is_claimed_between_hosts(tmp_path):
    def job(*shape):
        return Job(*shape, transfer_ns=900_000, jitter_ns=1000).delay(1, [3, 4], 400_000)

    apart = analyse(job(2, 1), tmp_path / "apart")
    assert apart["clock_error_ns"] > 400_000
    assert [(r["cost_ns"], r["straggler"]) for r in apart["ranks"]] == [(0, False)] * 2
    assert_only(analyse(job(1, 2), tmp_path / "together"), 1, 800_000)


@pytest.mark.parametrize("broken", [0, 2])
def test_a_clock_that_cannot_be_fitted_is_named(tmp_path, broken):
    job = Job(4, 1, 20).delay(3, [5], 4 * MS)
    job.clocks[broken].drift_ppm = 50_000
    found = analyse(job, tmp_path, status=1)
    assert problems(found) == [("clock", f"host00{broken}.trace")]
    assert found["hosts"][broken]["error_ns"] is None
    assert (found["ranks"][-1]["rank"], found["ranks"][-1]["cost_ns"]) == (broken, None)
    assert_only(found, 3, 4 * MS)


def test_kernels_are_matched_by_name_and_order_without_records(tmp_path):
    job = Job(3, 2, queued=True, records=False).delay(3, [2, 6], 4 * MS)
    found = analyse(job, tmp_path)
    assert_only(found, 3, 8 * MS, [2, 6])
    assert found["matched_by_order"] == found["collectives"] == 10
    assert "matched only by their order" in text("stragglers", tmp_path)


def test_groups_that_only_their_kernels_show_are_told_apart(tmp_path):
    job = grid(1, 12, 4, queued=True, records=False).delay(1, [3], 4 * MS).delay(6, [3], 9 * MS)
    costs = {rank: own["cost_ns"] for rank, own in blamed(analyse(job, tmp_path)).items()}
    assert costs == pytest.approx({6: 9 * MS, 1: 4 * MS}, rel=0.03)


def write_ranks(folder, record, count=3):
    """One host's trace, of processes that `record(process, rank)` fills."""
    processes = [gpugen.Process(100 + rank, "train", rank, rank) for rank in range(count)]
    for rank, process in enumerate(processes):
        record(process, rank)
    gpugen.write(folder / "host.trace", processes, 3000 * MS)


def test_marks_alone_show_a_slow_step_and_no_cost(tmp_path):
    def record(process, rank):
        for step in range(8):
            extra = 5 * MS * ((rank, step) == (1, 3))
            process.mark(f"iteration {step + 40}", step * 20 * MS, (step * 20 + 10) * MS + extra)

    write_ranks(tmp_path, record)
    assert "no rank has collectives or marks" in refusal("stragglers", tmp_path)
    (rank,) = blamed(report("stragglers", tmp_path, "--step", "iter*")).values()
    assert (rank["rank"], rank["steps"], rank["cost_ns"]) == (1, [43], None)
    assert rank["late_ns"] == 5 * MS


def test_a_script_that_runs_kutrace_mark_is_itself_asked_about(tmp_path):
    trace, scripts = Trace(cpus=3, end=200 * MS), []
    for rank in range(3):
        cpu, script, marker = trace.cpu(rank), 100 + rank, 200 + rank
        trace.thread(script, "sh", cpu=rank, rank=rank)
        trace.thread(marker, "kutrace", rank=rank)
        scripts.append(gpugen.Process(script, "sh", rank, rank))
        scripts[-1].member(1, 3)
        for step in range(8):
            begin = (1 + step * 20) * MS
            end = begin + (15 if (rank, step) == (1, 3) else 10) * MS
            for at, label in (begin, "step"), (end, "/step"):
                cpu.exit_work(at).schedule(at, at, at, marker).ret(at).mark(at, label)
                cpu.exit_work(at).schedule(at, at, at, script).ret(at)
    gpugen.write(tmp_path / "host.trace", scripts, trace.end, kernel=trace)
    assert "(5.00 ms more than its peers): sh (101) ran" in text("stragglers", tmp_path)


def test_untimed_launches_are_compared_and_a_delay_counts_once_in_a_batch(tmp_path):
    def record(process, rank):
        for step in range(6):
            late = 5 * MS * ((rank, step) == (2, 4))
            for number in range(3):
                enter = (1 + step * 30 + number) * MS + late
                call = process.kernel("ncclDevKernel_AllReduce", enter, enter + 5000)
                place = (9, step * 3 + number, rank, 3, enter, enter + 5000)
                process.collective("ncclAllReduce", *place, flags=gpugen.QUEUED, call=call)
            wait = (enter + 10_000, (25 + step * 30) * MS)
            process.call(gpugen.STREAM_SYNC, "cuStreamSynchronize", *wait, stream=7)

    write_ranks(tmp_path, record)
    found = report("stragglers", tmp_path)
    assert_only(found, 2, 5 * MS)
    assert "compared by their launches" in found["notes"][0]


def test_a_late_sender_is_charged_once_for_all_who_receive(tmp_path):
    def record(process, rank):
        for step in range(6):
            begin, late = (1 + step * 10) * MS, 4 * MS * (step == 2)
            for peer in (1, 2) if rank == 0 else (0,):
                times = (begin + late * (rank == 0), begin + late + 10_000)
                kind = gpugen.RECEIVE if rank else gpugen.SEND
                process.collective("MPI_Sendrecv", 9, step, rank, 3, *times, kind=kind, peer=peer)

    write_ranks(tmp_path, record)
    sender = assert_only(report("stragglers", tmp_path), 0, 4 * MS)
    assert (sender["late_ns"], sender["caused_wait_ns"]) == (4 * MS, 8 * MS)


@pytest.mark.parametrize("step", [0, 3])
@pytest.mark.parametrize("queued", [False, True])
def test_a_hang_is_followed_to_the_rank_that_never_arrived(tmp_path, queued, step):
    found = analyse(grid(hosts=1 + 3 * bool(step), size=2, queued=queued).hang(1, step), tmp_path)
    (hang,) = found["hangs"]
    assert (hang["rank"], hang["sequence"], hang["step"]) == (1, step, step)
    assert hang["waiters"] == [rank for rank in range(len(found["ranks"])) if rank != 1]
    assert "waited for the disk in read" in hang["doing"]
    assert list(blamed(found)) == [1] == [found["ranks"][0]["rank"]]
    assert text("stragglers", tmp_path).startswith("Hang: rank 1 on host000 never arrived at ")


def test_a_hang_has_a_step_of_its_own_among_inferred_ones(tmp_path):
    (hang,) = analyse(grid(marks=None).hang(5, 6), tmp_path)["hangs"]
    assert (hang["rank"], hang["step"]) == (5, 6)


def test_a_late_start_has_a_cost_but_makes_no_straggler(tmp_path):
    found = analyse(grid(steps=20, marks=None).delay(5, [0], 4 * MS), tmp_path)
    assert not blamed(found)
    assert found["ranks"][0]["cost_ns"] == pytest.approx(4 * MS, rel=0.05)
    assert found["notes"][0].startswith("Rank 5 began the first step late")


def test_a_trace_that_merely_ended_is_no_hang(tmp_path):
    found = analyse(grid(hang_ns=3 * MS).hang(5, 6), tmp_path)
    assert not found["hangs"]
    assert not blamed(found)


def test_a_hang_on_a_missing_host_blames_nobody_else(tmp_path):
    grid(ranks_per_host=1).hang(3, 4).write(tmp_path).paths[3].unlink()
    found = report("stragglers", tmp_path, status=1)
    assert {hang["rank"] for hang in found["hangs"]} == {None}
    assert "no file has rank 3" in found["hangs"][0]["doing"]
    assert not blamed(found)


def stuck(process, rank, communicator, members, end=2000 * MS):
    place = (communicator, 5, rank, members)
    process.collective("MPI_Barrier", *place, 60 * MS, end, flags=gpugen.UNFINISHED)


def warm_up(process, rank, communicator, members):
    for step in range(5):
        begin = (1 + step * 10 + communicator) * MS
        process.collective("MPI_Barrier", communicator, step, rank, members, begin, begin + 9000)


def test_a_rank_that_exited_is_named_with_its_status(tmp_path):
    def record(process, rank):
        warm_up(process, rank, 1, 3)
        if rank == 1:
            process.member(7, 3, status=137)
            sent = process.chunks(55 * MS)
            process.chunks = lambda _: sent
        else:
            stuck(process, rank, 1, 3, 200 * MS)

    write_ranks(tmp_path, record)
    (hang,) = report("stragglers", tmp_path)["hangs"]
    assert (hang["rank"], hang["exit_status"], hang["waiters"]) == (1, 137, [0, 2])


@pytest.mark.parametrize("same", [False, True])
def test_ranks_that_are_all_inside_are_a_deadlock_or_blame_nobody(tmp_path, same):
    def record(process, rank):
        warm_up(process, rank, 1, 2)
        warm_up(process, rank, 2, 2)
        stuck(process, rank, 1 if same else 1 + rank, 2)

    write_ranks(tmp_path, record, 2)
    (hang,) = report("stragglers", tmp_path)["hangs"]
    assert (hang["deadlock"], hang["rank"] is None) == (not same, same)


def test_bad_files_are_each_named_and_the_rest_is_analysed(tmp_path):
    folder = tmp_path / "job"
    paths = Job(6, 2).delay(1, [2, 5], 4 * MS).write(folder).paths
    other = Job(6, 2, job=0xBAD, seed=2).delay(4, [1], 50 * MS).write(tmp_path / "other").paths
    paths[5].unlink()
    paths[4].write_bytes(paths[4].read_bytes()[:-40])
    shutil.copy(paths[3], folder / "copy of host003.trace")
    shutil.copy(other[2], folder / "a.trace")
    (folder / "empty.trace").touch()
    found = report("stragglers", folder, status=1)
    assert sorted(problems(found), key=str) == [
        ("cut", "host004.trace"),
        ("duplicate", "copy of host003.trace"),
        ("missing", None),
        ("other job", "a.trace"),
        ("unreadable", "empty.trace"),
    ]
    assert_only(found, 1, 8 * MS)
    words = text("stragglers", folder, status=1)
    assert "ranks 10-11" in words
    assert all(" ".join(problem["text"].split()) in words for problem in found["problems"])


def test_of_two_jobs_with_a_file_each_the_one_named_for_its_host_stays(tmp_path):
    Job(1, 2).delay(1, [2], 4 * MS).write(tmp_path / "job")
    (other,) = Job(1, 4, job=0xBAD).write(tmp_path / "other").paths
    shutil.copy(other, tmp_path / "job/a.trace")
    found = report("stragglers", tmp_path / "job", status=1)
    assert problems(found) == [("other job", "a.trace")]
    assert_only(found, 1, 4 * MS)


def test_those_who_waited_for_a_missing_rank_are_not_blamed(tmp_path):
    grid(8, 1, 4).delay(5, [3, 6], 5 * MS).write(tmp_path).paths[5].unlink()
    found = report("stragglers", tmp_path, status=1)
    assert not blamed(found)
    assert "could not be seen" in found["notes"][0]


def test_refusals(tmp_path):
    assert "holds no files" in refusal("stragglers", tmp_path)
    assert "cannot list" in refusal("stragglers", tmp_path / "none")
    (tmp_path / "junk").write_text("junk")
    assert "junk" in refusal("stragglers", tmp_path)
    assert "DIR" in refusal("stragglers", status=2)
    assert b"no task" in run("kutrace", "stragglers", "--task", input=b"junk", status=1).stderr


def test_the_report_does_not_depend_on_the_number_of_threads(tmp_path):
    grid(8).delay(5, [3], 4 * MS).delay(9, [6], 3 * MS, "disk").write(tmp_path)
    one, many = (report("stragglers", tmp_path, env={"KUTRACE_JOBS": n}) for n in ("1", "7"))
    assert one == many
    assert list(blamed(one)) == [5, 9]


@pytest.mark.parametrize("detail", ["sequence", "group", "operator", "name", "gloo"])
@pytest.mark.parametrize("first_steps", [None, {1: 2}])
def test_pytorch_profiles(tmp_path, detail, first_steps):
    has_groups = detail not in ("name", "gloo")
    job = (grid if has_groups else Job)(4, 2, queued=detail != "gloo").delay(5, [3, 7], 4 * MS)
    profilegen.write(job, tmp_path, detail, first_steps)
    found = report("stragglers", tmp_path)
    assert_only(found, 5, 8 * MS, [profilegen.FIRST_STEP + step for step in (3, 7)])
    assert found["matched_by_order"] == (0 if detail == "sequence" else found["collectives"])
    assert len(found["hosts"]) == (8 if detail == "name" else 4)


@pytest.mark.parametrize("detail", ["sequence", "name"])
def test_a_hang_in_pytorch_profiles(tmp_path, detail):
    profilegen.write(Job(2, 2, queued=True).hang(2, 6), tmp_path, detail)
    (hang,) = report("stragglers", tmp_path)["hangs"]
    assert (hang["rank"], hang["waiters"], hang["step"]) == (2, [0, 1, 3], 106)
    assert detail == "name" or "it recorded nothing after" in hang["doing"]


def test_a_profile_of_another_job_is_named(tmp_path):
    profilegen.write(Job(2, 2, queued=True).delay(1, [4], 5 * MS), tmp_path / "job", "group")
    profilegen.write(Job(4, 2, queued=True), tmp_path / "other", "group")
    shutil.copy(tmp_path / "other/rank6.json", tmp_path / "job")
    found = report("stragglers", tmp_path / "job", status=1)
    assert problems(found) == [("other job", "rank6.json")]
    assert_only(found, 1, 5 * MS)


def test_a_cut_profile_does_not_spoil_the_clock_of_its_host(tmp_path):
    profilegen.write(Job(2, 2, queued=True).delay(1, [7], 5 * MS), tmp_path, "group")
    whole = (tmp_path / "rank2.json").read_text()
    (tmp_path / "rank2.json").write_text(whole[: whole.index('"baseTimeNanoseconds"')])
    found = report("stragglers", tmp_path, status=1)
    assert problems(found) == [("cut", "rank2.json")]
    assert_only(found, 1, 5 * MS)


def test_one_real_profile_has_steps_and_lacks_its_peer(tmp_path):
    sample = SAMPLES / "gpu/a100-nccl.json.gz"
    if not sample.exists():
        pytest.skip(f"the sample {sample} is not here")
    (tmp_path / sample.name).symlink_to(sample)
    found = report("stragglers", tmp_path, status=1)
    assert problems(found) == [("missing", None)]
    assert [step["step"] for step in found["steps"]] == [4, 5, 6]
    assert found["ranks"][0]["cost_ns"] is None


def test_a_job_recorded_in_version_1_keeps_its_answer():
    """Two ranks of `mpi_train 12 sleep 1 8 9`, which timed its own sleeps."""
    slept_ns = 500_057_779 + 500_055_341
    folder = TOP / "tests/recordings/job"
    run("kutrace", "check", folder / "guest.trace")
    found = report("stragglers", folder)
    late = found["ranks"][0]
    assert (late["rank"], late["steps"], late["causes"][0]["kind"]) == (1, [8, 9], "sleep")
    assert late["cost_ns"] == pytest.approx(slept_ns, rel=0.02)
    assert (len(found["steps"]), found["collectives"], found["stragglers"]) == (12, 12 * 4, 1)
