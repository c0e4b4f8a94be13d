"""Usage: frameworks.py [profile]

Runs PyTorch's ways of launching kernels, and prints lines of "CASE.KEY VALUE": when each ran,
its result and, with "profile", what torch.profiler counted. Status 77 if there is no PyTorch.
"""

import json
import sys
import tempfile
import time

try:
    import torch
except ImportError:
    print("PyTorch is not installed", file=sys.stderr)
    sys.exit(77)


def numbers(*shape):
    """Small whole numbers, so that sums are exact in any order."""
    return torch.randint(0, 2, shape, device="cuda").float()


def eager():
    x = numbers(4096)
    return lambda: torch.relu(x * 2 - 1).cumsum(0)


def cublas():
    x = numbers(256, 256)
    return lambda: x @ x


def cudnn():
    if not torch.backends.cudnn.is_available():
        raise RuntimeError("this PyTorch has no cuDNN")
    x, weights = numbers(4, 8, 32, 32), numbers(8, 8, 3, 3)
    return lambda: torch.nn.functional.conv2d(x, weights).round()


def triton():
    import triton
    import triton.language as tl

    # Triton looks names up among the globals of a kernel's module.
    globals()["tl"] = tl

    @triton.jit
    def double(source, target):
        at = tl.arange(0, 1024)
        tl.store(target + at, tl.load(source + at) * 2)

    x, y = numbers(1024), numbers(1024)

    def step():
        double[(1,)](x, y)
        return y

    return step


def nccl():
    """With one rank, only a reduction that scales its input needs a kernel of NCCL's."""
    distributed = torch.distributed
    distributed.init_process_group("nccl", store=distributed.HashStore(), rank=0, world_size=1)
    x = numbers(4096)

    def step():
        y = x.clone()
        distributed.all_reduce(y, op=distributed._make_nccl_premul_sum(2.0))
        return y

    return step


def graphs():
    x, graph = numbers(4096), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = x * 2 + 1

    def step():
        graph.replay()
        return y + 1

    return step


def repeat(step):
    for _ in range(10):
        result = step()
    torch.cuda.synchronize()
    return result


def count_with_profiler(step):
    """Launches of kernels and of graphs. The kernels inside a graph are not launched singly."""
    kinds = torch.profiler.ProfilerActivity
    with torch.profiler.profile(activities=[kinds.CPU, kinds.CUDA]) as profile:
        repeat(step)
    with tempfile.TemporaryDirectory() as folder:
        profile.export_chrome_trace(f"{folder}/profile.json")
        with open(f"{folder}/profile.json") as file:
            events = [event for event in json.load(file)["traceEvents"] if event.get("ph") == "X"]
    replays = {e["args"]["correlation"] for e in events if "GraphLaunch" in e["name"]}
    kernels = [e for e in events if e.get("cat") == "kernel"]
    return sum(e["args"]["correlation"] not in replays for e in kernels), len(replays)


def measure(case):
    torch.manual_seed(0)
    step = case()
    repeat(step)
    begin_ns = time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)
    result = repeat(step)
    end_ns = time.clock_gettime_ns(time.CLOCK_MONOTONIC_RAW)
    figures = {"begin_ns": begin_ns, "end_ns": end_ns, "result": result.double().sum().item()}
    if sys.argv[1:] == ["profile"]:
        figures["kernels"], figures["graphs"] = count_with_profiler(step)
    return figures


def main():
    if not torch.cuda.is_available():
        print("PyTorch finds no GPU", file=sys.stderr)
        return 77
    # NCCL comes last, because its watchdog's polling could break the capture of a graph.
    for case in eager, cublas, cudnn, triton, graphs, nccl:
        try:
            figures = measure(case)
        except Exception as error:
            figures = {"error": " ".join(repr(error).split())[:200]}
        for key, value in figures.items():
            print(f"{case.__name__}.{key} {value}", flush=True)
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
    return 0


if __name__ == "__main__":
    sys.exit(main())
