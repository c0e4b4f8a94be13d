"""kutrace stragglers on folders of PyTorch profiles whose GPUs compute and communicate at once."""

import gzip
import json
from dataclasses import dataclass

import pytest

from reports import refusal, report, text
from tools import SAMPLES

PAIRS = [[(0, 1), (2, 3)], [(0, 2), (1, 3)]]
ROWS_AND_COLUMNS = [
    [range(at, at + 4) for at in range(0, 16, 4)],
    [range(at, 16, 4) for at in range(4)],
]


@dataclass
class Training:
    """In microseconds. A phase computes `buckets` times, reduces each on a second stream, and
    then waits for them. `delays` lengthens a computation, by (rank, step, bucket).
    """

    delays: dict
    ranks: int = 4
    steps: int = 4
    buckets: int = 1
    work: int = 10_000
    transfer: int = 500
    phases: list | None = None
    names_groups: bool = True
    marks: bool = True

    def simulate(self):
        """Each rank's events, and the time at which the job ends."""
        events = [[] for _ in range(self.ranks)]
        computed, reduced = [0] * self.ranks, [0] * self.ranks

        def add(rank, category, name, stream, begin, end, arguments=None):
            event = {"ph": "X", "cat": category, "name": name, "pid": 0, "tid": stream}
            arguments = {"device": 0, "stream": stream} | (arguments or {})
            events[rank].append(event | {"ts": begin, "dur": end - begin, "args": arguments})

        def reduce(group):
            starts = {rank: max(computed[rank], reduced[rank]) for rank in group}
            told = {"Process Group Ranks": str(list(group))} if self.names_groups else {}
            for rank, start in starts.items():
                reduced[rank] = max(starts.values()) + self.transfer
                add(rank, "kernel", "ncclDevKernel_AllReduce_Sum", 20, start, reduced[rank], told)

        for step in range(self.steps):
            begins = list(computed)
            for phase, groups in enumerate(self.phases or [[range(self.ranks)]]):
                for bucket in range(phase * self.buckets, (phase + 1) * self.buckets):
                    for rank, begin in enumerate(computed):
                        computed[rank] += self.work + self.delays.get((rank, step, bucket), 0)
                        add(rank, "kernel", "gemm", 7, begin, computed[rank])
                    for group in groups:
                        reduce(group)
                computed = list(reduced)
            for rank, begin in enumerate(begins if self.marks else []):
                add(rank, "user_annotation", f"ProfilerStep#{step}", 1, begin, computed[rank])
        return events, max(computed)

    def write(self, folder, apart=2_500_000, host=None, name="rank{}.json", states_rank=True):
        """Each rank's clock is `apart` behind that of the one before."""
        for rank, events in enumerate(self.simulate()[0]):
            moved = [event | {"ts": event["ts"] + 10**9 - rank * apart} for event in events]
            profile = {"host_name": host} if host else {}
            if states_rank:
                profile["distributedInfo"] = {"rank": rank, "world_size": self.ranks}
            (folder / name.format(rank)).write_text(json.dumps(profile | {"traceEvents": moved}))
        return folder


def always(rank, delay, steps=4, bucket=0):
    return {(rank, step, bucket): delay for step in range(steps)}


def costs(folder, status=0):
    """In microseconds, of all ranks that have one or are blamed."""
    ranks = report("stragglers", folder, status=status)["ranks"]
    assert all(rank["straggler"] for rank in ranks if rank["cost_ns"])
    return {rank["rank"]: rank["cost_ns"] / 1000 for rank in ranks if rank["straggler"]}


@pytest.mark.parametrize("marks", [True, False])
@pytest.mark.parametrize("delay", [700, 9000, 50_000])
@pytest.mark.parametrize(("work", "transfer"), [(10_000, 500), (2000, 3000)])
def test_a_delay_that_holds_several_buckets_up_costs_what_the_job_lost(
    tmp_path, work, transfer, delay, marks
):
    shape = {"buckets": 5, "work": work, "transfer": transfer, "marks": marks}
    job = Training(always(2, delay), **shape)
    lost = job.simulate()[1] - Training({}, **shape).simulate()[1]
    assert costs(job.write(tmp_path)) == {2: lost}
    assert not any(rank["relayed_ns"] for rank in report("stragglers", tmp_path)["ranks"])


def test_later_delays_of_a_step_cost_what_they_add(tmp_path):
    delays = always(1, 3000) | always(1, 1000, bucket=1) | always(3, 9000, bucket=3)
    assert costs(Training(delays, buckets=5).write(tmp_path)) == {3: 4 * 5000, 1: 4 * 4000}


def test_each_delay_counts_if_the_others_stop_for_it(tmp_path):
    job = Training(always(1, 3000) | always(1, 3000, bucket=1), phases=[[range(4)]] * 2)
    assert costs(job.write(tmp_path)) == {1: 8 * 3000}


def test_a_delay_in_buckets_is_handed_on_to_other_groups_once(tmp_path):
    assert costs(Training(always(1, 5000), buckets=3, phases=PAIRS).write(tmp_path)) == {1: 20_000}
    assert "not to blame: rank 0." in text("stragglers", tmp_path)


def test_the_pauses_of_a_real_backward_pass_are_not_taken_for_waits(tmp_path):
    """Rank 1 begins each backward pass late. Rank 0 stops only after its last bucket."""
    sample, delay = SAMPLES / "gpu/a100-nccl.json.gz", 500
    if not sample.exists():
        pytest.skip(f"the sample {sample} is not here")
    events = json.loads(gzip.decompress(sample.read_bytes()))["traceEvents"]
    events = [event for event in events if event.get("cat") in ("kernel", "user_annotation")]
    buckets = sorted((e["ts"], e["ts"] + e["dur"]) for e in events if "_AllReduce_" in e["name"])
    firsts, lasts = [begin - 5000 for begin, _ in buckets[::5]], [end for _, end in buckets[4::5]]
    for rank, stops in enumerate([lasts, firsts]):
        moved = []
        for event in events:
            shift = delay * sum(event["ts"] >= stop for stop in stops)
            wait = delay if rank == 0 and "_AllReduce_" in event["name"] else 0
            moved.append(event | {"ts": event["ts"] + shift, "dur": event["dur"] + wait})
        (tmp_path / f"rank{rank}.json").write_text(json.dumps({"traceEvents": moved}))
    ranks = report("stragglers", tmp_path)["ranks"]
    assert [rank["rank"] for rank in ranks] == [1, 0]
    assert [rank["cost_ns"] / 1000 for rank in ranks] == pytest.approx([3 * delay, 0], rel=0.01)


def test_a_delay_that_is_shorter_than_the_transfer_shows_across_clocks(tmp_path):
    assert costs(Training(always(2, 800), transfer=2000).write(tmp_path)) == {2: 3200}


def test_a_steady_delay_stands_out_in_three_steps_of_two_ranks(tmp_path):
    job = Training(always(1, 4000), ranks=2, steps=3, work=200_000)
    assert costs(job.write(tmp_path)) == {1: 12_000}


@pytest.mark.parametrize("names_groups", [True, False])
@pytest.mark.parametrize(("apart", "hosts"), [(0, 1), (2000, 4), (2_500_000, 4)])
def test_one_host_name_is_one_clock_unless_the_collectives_deny_it(
    tmp_path, apart, hosts, names_groups
):
    Training(always(2, 5000), names_groups=names_groups).write(tmp_path, apart, "localhost")
    assert costs(tmp_path) == {2: 20_000}
    assert len(report("stragglers", tmp_path)["hosts"]) == hosts
    assert ("do not share a clock" in text("stragglers", tmp_path)) == (hosts > 1)


def test_a_group_that_no_kernel_names_is_not_blamed_for_its_straggler(tmp_path):
    job = Training(always(6, 5000), 16, phases=ROWS_AND_COLUMNS, names_groups=False)
    assert costs(job.write(tmp_path, 0, "node")) == {6: 20_000}
    assert not costs(job.write(tmp_path))
    assert text("stragglers", tmp_path).startswith("No straggler can be named")


def test_ranks_of_one_group_that_are_late_together_are_named_without_its_name(tmp_path):
    job = Training(always(1, 5000) | always(2, 5000), names_groups=False)
    assert costs(job.write(tmp_path)) == {1: 0, 2: 0}


def test_a_profile_that_states_no_rank_has_that_of_its_name(tmp_path):
    job = Training(always(3, 5000))
    assert costs(job.write(tmp_path, name="rank-{}.Apr-10.json", states_rank=False)) == {3: 20_000}
    (tmp_path / "unnamed").mkdir()
    job.write(tmp_path / "unnamed", name="gpu{}.json", states_rank=False)
    assert "name the file rankN.json" in refusal("stragglers", tmp_path / "unnamed")


@pytest.mark.parametrize(
    ("name", "content", "status"),
    [
        ("README.md", b"# The run\n", 0),
        ("train.log", b"[rank0] loss 0.3\n", 0),
        ("DONE", b"", 0),
        ("config.json", b'{"lr": 0.1}\n', 0),
        ("more.json", b"", 1),
        ("more.json", b'{"sch', 1),
        ("more.json.gz", b"\x1f\x8b\x08", 1),
        ("more.trace", b"junk", 1),
        ("more.part", b'{"traceEvents": [{"ph', 1),
        ("more.part", b"\x89KUTRACE", 1),
    ],
)
def test_a_stray_file_is_passed_over_and_a_damaged_one_fails(tmp_path, name, content, status):
    Training(always(1, 5000)).write(tmp_path)
    (tmp_path / name).write_bytes(content)
    assert costs(tmp_path, status) == {1: 20_000}
    found = report("stragglers", tmp_path, status=status)
    (remark,) = [problem["text"] for problem in found["problems"]] if status else found["notes"]
    assert name in remark
