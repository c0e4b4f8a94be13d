"""Simulates a distributed job, and writes a trace of each host. Times are in nanoseconds.

    job = Job(hosts=4, ranks_per_host=2, steps=20)
    job.phases = [rows(8, 2), columns(8, 2)]    # overlapping communicators; else one of all
    job.delay(rank=5, steps=[3, 7], ns=4_000_000, cause="hog")
    truth = job.write(folder)                   # host000.trace, ...
    truth.cost_ns[5]

In each phase of a step, every rank works and then joins the collective of its group.
"""

import random
import struct
from dataclasses import dataclass, field
from pathlib import Path

import gpugen
import tracegen
from gpugen import ALL, FROM_ROOT, NO_PEER, TO_ROOT

NANOSLEEP, FIRST_PID, HOG_PID = 35, 1000, 900
LEAD_NS = 1_000_000  # before the first step and after the last
LAUNCH_NS = 5_000
FUNCTIONS = {ALL: "Allreduce", FROM_ROOT: "Bcast", TO_ROOT: "Reduce"}
NCCL_FUNCTIONS = {ALL: "AllReduce", FROM_ROOT: "Broadcast", TO_ROOT: "Reduce"}


@dataclass
class Phase:
    """Each group is a communicator, whose first rank is the root."""

    groups: list
    kind: int = ALL


def rows(ranks, size, kind=ALL):
    """Groups of `size` neighbours."""
    return Phase([tuple(range(at, min(at + size, ranks))) for at in range(0, ranks, size)], kind)


def columns(ranks, size, kind=ALL):
    """Groups with one rank of each of rows(ranks, size)."""
    return Phase([tuple(range(at, ranks, size)) for at in range(size)], kind)


@dataclass
class Clock:
    """A host's clocks, against true time, which counts from when the traces begin."""

    uptime_ns: int = 0
    wall_offset_ns: int = 0
    drift_ppm: float = 0

    def since_start(self, time):
        return time + round(time * self.drift_ppm / 1e6)

    def read(self, time):
        return self.uptime_ns + self.since_start(time)


@dataclass(slots=True)
class Turn:
    """A rank's part in one phase of one step, in true time."""

    step: int
    phase: int
    group: tuple
    sequence: int
    begin: int  # of the host's work, which starts with any delay
    delay: int
    cause: str | None
    enter: int | None  # None if it never came
    work: tuple = ()  # when its kernel ran
    arrive: int | None = None  # at the collective: on the device, if that is queued
    ready: int | None = None  # when the last came that it needs; None if one never did
    finish: int | None = None


@dataclass
class Truth:
    paths: list  # by host
    clocks: list  # by host
    turns: list  # by rank
    steps: list  # by rank, the (begin, end) of each step; the end is None in a hang
    end: int
    # By delayed rank: how much less the others would have waited without its delays.
    cost_ns: dict = field(default_factory=dict)

    def waited_ns(self, rank, step):
        return _waited([turn for turn in self.turns[rank] if turn.step == step])


def _waited(turns):
    return sum(turn.ready - turn.arrive for turn in turns if turn.ready is not None)


class _HostTrace(tracegen.Trace):
    wall_step = 0

    def basis(self):
        clocks = tracegen.clocks(self.origin, self.wall_step)
        return clocks + super().basis()[len(clocks) :]


@dataclass
class Job:
    hosts: int = 2
    ranks_per_host: int = 2
    steps: int = 10
    phases: list | None = None
    work_ns: int = 2_000_000  # in each phase
    jitter_ns: int = 20_000  # the most that is added to the work
    transfer_ns: int = 100_000
    release_ns: int = 4_000  # the most by which members leave a collective apart
    hang_ns: int = 10**9  # how long the traces go on after a hang
    queued: bool = False  # as NCCL's collectives are; else as MPI's
    records: bool = True  # if False, queued collectives show only as kernels
    marks: str | None = "kernel"  # "step" marks: "kernel", "gpu" or None
    kernel: bool = True  # whether the traces have kernel events
    buffered: bool = False  # whether packets go through the kernel's buffer
    calls: int = 0  # system calls in each phase's work, for bulk
    offset_ns: int = 3 * 10**9  # the most that a wall clock is off
    drift_ppm: float = 30  # the most that a clock is fast or slow
    job: int = 0x10B
    name: str = "test-job"
    seed: int = 1

    def __post_init__(self):
        self.ranks = self.hosts * self.ranks_per_host
        self.phases = self.phases or [rows(self.ranks, self.ranks)]
        self.delays = {}
        rng = random.Random(self.seed)
        self.clocks = [
            Clock(
                rng.randrange(10**13),
                rng.randint(-self.offset_ns, self.offset_ns),
                rng.uniform(-self.drift_ppm, self.drift_ppm),
            )
            for _ in range(self.hosts)
        ]

    def host_of(self, rank):
        return rank // self.ranks_per_host

    def host_name(self, host):
        return f"host{host:03}"

    def pid_of(self, rank):
        return FIRST_PID + rank % self.ranks_per_host

    def delay(self, rank, steps, ns, cause="hog", phase=0):
        """`cause` is hog, reclaim, sleep, disk, work or, in a queued job, gpu."""
        self.delays.update({(rank, step, phase): (ns, cause) for step in steps})
        return self

    def hang(self, rank, step, cause="disk", phase=0):
        """The rank never reaches that collective. The traces end `hang_ns` later."""
        return self.delay(rank, [step], None, cause, phase)

    def simulate(self, delays):
        """Returns the turns and the steps of each rank."""
        rng, everyone = random.Random(self.seed), range(self.ranks)
        host, device = [LEAD_NS] * self.ranks, [0] * self.ranks  # when each is free, or None
        turns, steps, sequences = [[] for _ in everyone], [[] for _ in everyone], {}

        def approach(rank, step, phase, group):
            work = self.work_ns + int(rng.random() * self.jitter_ns)
            if host[rank] is None:
                return None
            ns, cause = delays.get((rank, step, phase), (0, None))
            turn = Turn(step, phase, group, sequences[id(group)], host[rank], ns, cause, None)
            turns[rank].append(turn)
            if ns is None:
                host[rank] = None
            elif not self.queued:
                turn.enter = turn.arrive = turn.begin + ns + work
            else:
                launched = turn.begin + (0 if cause == "gpu" else ns) + 2 * LAUNCH_NS
                turn.enter = launched + LAUNCH_NS
                host[rank] = turn.enter + LAUNCH_NS
                if device[rank] is not None:
                    start = max(launched, device[rank])
                    turn.work = (start, start + work + (ns if cause == "gpu" else 0))
                    turn.arrive = max(turn.work[1], host[rank])
            return turn

        def meet(kind, group, members):
            arrivals = [turn and turn.arrive for turn in members]
            last = None if None in arrivals else max(arrivals)
            for member, (rank, turn) in enumerate(zip(group, members, strict=True)):
                lag = self.transfer_ns + int(rng.random() * self.release_ns)
                if turn is None:
                    continue
                needs_all = kind == ALL or (kind == TO_ROOT and member == 0)
                needed = last if needs_all else arrivals[0 if kind == FROM_ROOT else member]
                if turn.arrive is not None and needed is not None:
                    turn.ready = max(turn.arrive, needed)
                    turn.finish = turn.ready + lag
                (device if self.queued else host)[rank] = turn.finish

        for step in range(self.steps):
            begins = host[:]
            for number, phase in enumerate(self.phases):
                for group in phase.groups:
                    sequences[id(group)] = sequences.get(id(group), -1) + 1
                    meet(phase.kind, group, [approach(r, step, number, group) for r in group])
            for rank in everyone:
                if self.queued and host[rank] is not None:
                    host[rank] = device[rank] and max(host[rank], device[rank]) + LAUNCH_NS
                if begins[rank] is not None:
                    steps[rank].append((begins[rank], host[rank]))
        return turns, steps

    def write(self, folder):
        turns, steps = self.simulate(self.delays)
        latest = max(max(own[-1].begin, own[-1].finish or 0) for own in turns)
        hung = any(own[-1][1] is None for own in steps)
        end = latest + LEAD_NS + hung * self.hang_ns
        truth = Truth([], self.clocks, turns, steps, end)
        for culprit in {rank for (rank, _, _), (ns, _) in self.delays.items() if ns}:
            spared, _ = self.simulate({k: v for k, v in self.delays.items() if k[0] != culprit})
            others = (rank for rank in range(self.ranks) if rank != culprit)
            truth.cost_ns[culprit] = sum(_waited(turns[r]) - _waited(spared[r]) for r in others)
        Path(folder).mkdir(parents=True, exist_ok=True)
        places = {}
        for phase in self.phases:
            for group in phase.groups:
                number = self.job << 32 | len(places) + 1
                places.setdefault(id(group), (number, {r: at for at, r in enumerate(group)}))
        for host in range(self.hosts):
            path = Path(folder) / f"{self.host_name(host)}.trace"
            truth.paths.append(self._write_host(path, host, truth, places))
        return truth

    def _write_host(self, path, host, truth, places):
        clock, name = self.clocks[host], self.host_name(host)
        trace = _HostTrace(self.ranks_per_host, clock.read(truth.end), clock.read(0), host=name)
        trace.origin, trace.boot = clock.read(0), f"boot-of-{name}"
        trace.wall_step = clock.wall_offset_ns - clock.uptime_ns
        trace.names[0, NANOSLEEP] = "nanosleep"
        first = host * self.ranks_per_host
        processes = [
            _Rank(self, rank, trace, places).play(truth)
            for rank in range(first, first + self.ranks_per_host)
        ]
        if self.kernel:
            return gpugen.write(path, processes, trace.end, kernel=trace)
        clocks = struct.unpack_from("<qQ", trace.basis(), 16)
        return gpugen.write(path, processes, trace.end, None, trace.boot, name, clocks)


class _Rank:
    """Writes what one rank did. It has a CPU and a GPU of its own, and spins when it waits."""

    def __init__(self, job, rank, trace, places):
        self.job, self.rank, self.places, self.end = job, rank, places, trace.end
        self.local, self.pid = rank % job.ranks_per_host, job.pid_of(rank)
        self.read = job.clocks[job.host_of(rank)].read
        self.cpu, self.hog = trace.cpu(self.local), HOG_PID - self.local
        self.process = gpugen.Process(self.pid, "train", rank, self.local)
        trace.thread(self.pid, "train", cpu=self.local, rank=rank)
        if any(key[0] == rank and cause == "hog" for key, (_, cause) in job.delays.items()):
            trace.thread(self.hog, "hog", call=NANOSLEEP)

    def play(self, truth):
        job, process, turns = self.job, self.process, truth.turns[self.rank]
        if job.records:
            process.member(job.job, job.ranks, job.name)
        if job.queued:
            process.device(self.local)
        by_step = {}
        for turn in turns:
            by_step.setdefault(turn.step, []).append(turn)
        for step, (begin, end) in enumerate(truth.steps[self.rank]):
            self.step(self.read(begin), end and self.read(end), by_step[step])
        process.exits = end is not None
        if process.exits and job.records:
            process.member(job.job, job.ranks, job.name, status=0)
        return process

    def step(self, begin, end, turns):
        job = self.job
        if job.marks == "kernel":
            self.cpu.mark(begin, "step")
        for turn in turns:
            if turn.cause:
                self.stall(turn)
            if turn.enter is not None:
                self.work(turn)
                (self.queue if job.queued else self.join)(turn)
        if job.queued and turns[-1].enter is not None:
            enter, flags = self.read(turns[-1].enter + LAUNCH_NS), 0 if end else gpugen.UNFINISHED
            wait = (gpugen.STREAM_SYNC, "cuStreamSynchronize", enter, end or self.end)
            self.process.call(*wait, stream=7, device=self.local, flags=flags)
        if end is None:
            return
        if job.marks == "kernel":
            self.cpu.mark(end, "/step")
        elif job.marks == "gpu":
            self.process.mark("step", begin, end)
        if job.buffered and job.kernel:
            self.process.send(self.cpu, end)

    def stall(self, turn):
        cpu, begin = self.cpu, self.read(turn.begin)
        end = turn.delay and self.read(turn.begin + turn.delay)
        if turn.cause == "hog":
            cpu.irq(begin, user=True).wakeup(begin, self.hog, 2, True).irq_exit(begin, user=True)
            cpu.exit_work(begin).schedule(begin, begin, begin, self.hog).ret(begin)
            if end:
                cpu.call(end, NANOSLEEP).schedule(end, end, end, self.pid, blocked=True)
                cpu.exit_work_exit(end)
        elif turn.cause == "reclaim":
            cpu.trap(begin).reclaim(begin)
            if end:
                cpu.reclaim_exit(end).trap_exit(end)
        elif turn.cause in ("sleep", "disk"):
            sleeps = turn.cause == "sleep"
            cpu.call(begin, NANOSLEEP if sleeps else tracegen.READ)
            cpu.schedule(begin, begin, begin, 0, True, awaits=0 if sleeps else tracegen.FILE)
            if end:
                cpu.irq(end).wakeup(end, self.pid, 2, sleeps).irq_exit(end)
                cpu.schedule(end, end, end, self.pid).ret(end)
        else:
            assert turn.cause == "work" or (turn.cause == "gpu" and self.job.queued), turn.cause

    def work(self, turn):
        if self.job.calls:
            begin = self.read(turn.begin + (0 if turn.cause == "gpu" else turn.delay))
            apart = (self.read(turn.enter) - begin) // self.job.calls
            for call in range(self.job.calls):
                self.cpu.folded(begin + call * apart, tracegen.GETPID, min(100, apart // 2))

    def record(self, turn, function, leave, flags, call=0):
        kind = self.job.phases[turn.phase].kind
        communicator, members = self.places[id(turn.group)]
        place = (communicator, turn.sequence, members[self.rank], len(members))
        more = {"kind": kind, "flags": flags, "call": call, "peer": NO_PEER if kind == ALL else 0}
        self.process.collective(function, *place, self.read(turn.enter), leave, **more)

    def join(self, turn):
        function = "MPI_" + FUNCTIONS[self.job.phases[turn.phase].kind]
        if turn.finish is None:
            self.record(turn, function, self.end, gpugen.UNFINISHED)
        else:
            self.record(turn, function, self.read(turn.finish), 0)

    def queue(self, turn):
        def launch(name, enter, start=None, end=None):
            run = (self.read(start), self.read(end)) if end else ()
            call = (self.read(enter), self.read(enter + LAUNCH_NS))
            return self.process.kernel(name, *call, *run, device=self.local)

        function = NCCL_FUNCTIONS[self.job.phases[turn.phase].kind]
        launch("gemm", turn.enter - 2 * LAUNCH_NS, *turn.work)
        kernel = f"ncclDevKernel_{function}_Sum_f32_RING_LL"
        call = launch(kernel, turn.enter, turn.arrive, turn.finish)
        if self.job.records:
            leave = self.read(turn.enter + LAUNCH_NS)
            self.record(turn, "nccl" + function, leave, gpugen.QUEUED, call)
