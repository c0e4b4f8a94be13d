"""Traces too long for Python to write: a period of random work, which bench/repeat.c copies."""

import random
import subprocess

from tools import BUILD
from tracegen import FUTEX, GETPID, PIPE, READ, WRITE, Trace

EPOCH_NS = 1 << 20
TURN_NS = EPOCH_NS // 16


def _take_turn(cpu, start, successor, pick):
    """A thread returns from read(), makes calls and faults, wakes the next one, and blocks."""
    time = start + pick.randint(100, 900)
    cpu.ret(time, pick.randint(1, 4096))
    while time < start + TURN_NS - 15_000:
        time += int(pick.lognormvariate(6, 0.8)) % 4000 + 20
        end = time + int(pick.lognormvariate(6, 0.9)) % 8000 + 20
        sort = pick.random()
        if sort < 0.1:
            cpu.trap(time).trap_exit(end)
        elif sort < 0.13:
            cpu.irq(time, user=True).irq_exit(end, user=True)
        else:
            number = pick.choice((READ, WRITE, GETPID, FUTEX))
            cpu.call(time, number, arg=pick.randint(3, 9)).ret(end, pick.choice((0, 1, 64, -11)))
        time = end
    end = start + TURN_NS
    cpu.call(time + 50, READ).wakeup(end - pick.randint(700, 2000), successor)
    cpu.schedule(end - 600, end - 300, end - 100, successor, awaits=PIPE)


def period(cpus, epochs, threads=4):
    """Each CPU's threads take turns, and all end up as they began."""
    pick = random.Random(1)
    trace = Trace(cpus=cpus, end=epochs * EPOCH_NS)
    for number in range(cpus):
        first = 1000 + number * threads
        for i in range(threads):
            cpu = None if i else number
            trace.thread(first + i, f"worker-{i}", cpu=cpu, call=READ, awaited=PIPE, pid=first)
        for turn in range(trace.end // TURN_NS):
            _take_turn(trace.cpu(number), turn * TURN_NS, first + (turn + 1) % threads, pick)
    return trace


def write_repeated(trace, copies, path):
    with open(path, "wb") as file:
        command = [BUILD / "tests/repeat", str(copies)]
        subprocess.run(command, input=trace.encode(), stdout=file, check=True)
    return path
