"""GPU traces whose calls and runs are known."""

import gpugen as g
from gpugen import Process, shape
from tracegen import RUNNABLE, Trace

US = 1000
TRAINER, HOG = 100, 200
SCALE = "_ZN2at6native5scaleIfLi4EEEvPT_i"  # void at::native::scale<float, 4>(float*, int)


def kernel_side():
    """A trainer waits behind a hog from 41 to 60 us, and then faults."""
    trace = Trace(cpus=1, end=100 * US)
    trace.thread(TRAINER, "trainer", cpu=0)
    trace.thread(HOG, "hog", state=RUNNABLE)
    cpu = trace.cpu(0).schedule(40_500, 41_000, 41_200, HOG)
    cpu.schedule(59_500, 60_000, 60_200, TRAINER).trap(61_000).trap_exit(64_000)
    return trace


def trainer():
    """Has one of everything, in 100 us."""
    process = Process(pid=TRAINER, rank=3)
    process.device(model="Simulated GPU")
    big = shape(grid=(64, 2, 1), block=(256, 1, 1), registers=40, shared=49152)
    process.kernel(SCALE, 2 * US, 4 * US, 6 * US, 18 * US, error=500, detail=big)
    process.kernel("gemm", 5 * US, 7 * US, 18 * US, 30 * US, error=g.NO_BOUND)
    copy = process.call(g.COPY, "cuMemcpyHtoDAsync", 8 * US, 10 * US, "HtoD", 9, detail=3 << 20)
    process.run(copy, 12 * US, 22 * US, kind=g.COPY, stream=9, remark="pinned")
    fill = process.call(g.MEMSET, "cuMemsetD8Async", 11 * US, 13 * US, "fill", 9, detail=512)
    process.run(fill, 24 * US, 28 * US, kind=g.MEMSET, stream=9)
    process.call(g.STREAM_SYNC, "cuStreamSynchronize", 15 * US, 32 * US, stream=7)
    process.kernel("too_big", 33 * US, 36 * US, result=701)
    process.kernel("for_later", 37 * US, 40 * US, flags=g.CAPTURED)

    graph = process.call(g.GRAPH, "cuGraphLaunch", 65 * US, 67 * US, "graph 1", 9)
    process.run(graph, 64 * US, 72 * US, kind=g.GRAPH, stream=9)
    process.kernel("guess", 68 * US, 70 * US, 68_500, 78 * US, run_flags=g.BRACKETED)
    process.kernel("untimed", 71 * US, 72 * US)
    process.kernel("untimed", 73 * US, 74 * US)
    process.call(g.STREAM_SYNC, "cuStreamSynchronize", 75 * US, 86 * US, stream=7)
    process.kernel("spin", 87 * US, 89 * US)
    process.call(g.DEVICE_SYNC, "cuCtxSynchronize", 90 * US, 100 * US, flags=g.UNFINISHED)
    process.hang("spin", 89 * US, 98 * US, last_finished="untimed")
    process.mark("step 1", 1 * US, 32 * US)
    return process


PERIOD_NS = 10 * US


def launcher(launches, streams=1, **identity):
    """Launch i starts a period, runs for its middle half, and has i + 1 for its grid."""
    process = Process(**identity)
    process.device(model="Simulated GPU", uuid=bytes([process.pid % 256]))
    for i in range(launches):
        at = i * PERIOD_NS
        times = (at, at + US, at + 2500, at + 7500)
        process.kernel(f"k{i % 3}", *times, stream=i % streams, detail=shape(grid=(i + 1, 1, 1)))
    return process
