"""What the page shows of a GPU equals the calls and runs that went into the trace."""

import pytest

import gpugen as g
from browser.gpu_traces import US, kernel_side, trainer
from browser.page import BAND_HEIGHT
from browser.traces import HOSTILE
from gpugen import Process

FIRST, SECOND, CALLS = "GPU 0 stream 7", "GPU 0 stream 9", "CUDA calls"


@pytest.fixture
def open_gpu(open_trace, tmp_path):
    return lambda *processes, **more: open_trace(g.write(tmp_path / "gpu", processes, **more))


@pytest.fixture
def page(open_gpu):
    return open_gpu(trainer(), end=100 * US, kernel=kernel_side())


def colours(page, row, time_ns):
    """Along the top of a band, for as far as stripes repeat."""
    return set(page.pixels(page.x_of(time_ns), page.band_top(row), width=8))


def arrow_between(page, call_ns, stream, run_ns):
    """Whether there is ink where the line between them crosses the gap above the calls."""
    x0, y0 = page.x_of(call_ns), page.band_top(CALLS) + 3
    x1, y1 = page.x_of(run_ns), page.band_top(stream) + BAND_HEIGHT - 3
    y = page.band_top(CALLS) - 9
    x = round(x0 + (x1 - x0) * (y - y0) / (y1 - y0))
    return any(int(pixel[4:-1].split(", ")[1]) < 170 for pixel in page.pixels(x - 2, y - 2, 5, 5))


def test_the_gpu_comes_first_with_its_thread_beside_it(page):
    assert page.row_names() == [FIRST, SECOND, CALLS, "trainer", "CPU 0", "trainer", "hog"]
    assert page.texts(".section")[0] == "CUDA: rank 3, train (100) on GPU 0 (Simulated GPU)"
    assert page.texts(".aside") == ["rank 3 · Simulated GPU"] * 2 + ["trainer (100)"]
    assert page.facts("#facts")["GPUs"] == "1 × Simulated GPU"
    assert page.texts(".busy")[:2] == ["~40%", "22%"]
    assert [page.kind_at(row, 50 * US) for row in (FIRST, "trainer")] == ["No work", "Runnable"]
    assert page.hover(page.place(FIRST, 50 * US))["Duration"] == "40.000 µs"


def test_colours(page):
    expected = {
        (SECOND, 21 * US): "Copy",
        (SECOND, 27 * US): "Memset",
        (SECOND, 66 * US): "Graph",
        (CALLS, 66_500): "Launch",
        (CALLS, 20 * US): "Sync",
        (CALLS, 35 * US): "Failed call",
        (CALLS, 39 * US): "Other call",
    }
    assert {place: page.kind_at(*place) for place in expected} == expected
    legend = page.swatches("#legend")
    assert len(set(legend.values())) == len(legend)
    assert "Host function" not in legend
    assert colours(page, FIRST, 10 * US) != colours(page, FIRST, 25 * US)


def test_only_measured_time_is_plain(page):
    assert [len(colours(page, FIRST, us * US)) for us in (10, 25, 75, 82, 99)] == [1, 1, 2, 2, 2]
    assert page.swatches("#legend")["Not timed"] in colours(page, FIRST, 82 * US)
    assert page.swatches("#legend")["Not seen to finish"] in colours(page, FIRST, 99 * US)


def test_a_kernel(page):
    assert page.hover(page.place(FIRST, 10 * US)) == {
        "title": "scale<float, 4>",
        "Kind": "Kernel",
        "Device": "GPU 0 (Simulated GPU)",
        "Stream": "7",
        "Process": "rank 3, train (100)",
        "Start": "6.000 µs ± 500 ns",
        "Duration": "12.000 µs ± 1.000 µs",
        "Launch latency": "4.000 µs ± 500 ns",
        "Launch": "cuLaunchKernel in trainer (100)",
        "Grid": "64 × 2 × 1",
        "Block": "256 × 1 × 1",
        "Registers": "40 a thread",
        "Shared memory": "49,152 B (48.0 KiB)",
    }
    assert page.texts(".full-name") == ["void at::native::scale<float, 4>(float*, int)"]
    assert {"scale<float, 4>", "gemm", "HtoD", "cuStreamSynchronize"} < set(page.captions())


def test_other_runs_and_calls(page):
    def check(row, time_ns, facts, remark=""):
        hover = page.hover(page.place(row, time_ns))
        assert {term: hover.get(term) for term in facts} == facts
        assert remark in "".join(page.texts("#tooltip p"))

    check(FIRST, 25 * US, {"Duration": "12.000 µs ± unknown", "Grid": "unknown"})
    check(SECOND, 20 * US, {"Bytes": "3,145,728 B (3.0 MiB)", "Remark": "pinned", "Grid": None})
    check(SECOND, 70 * US, {"Launch latency": "-1.000 µs ± 0 ns"}, "out of order")
    check(FIRST, 75 * US, {"Start": "70.000 µs ± 8.000 µs, estimated"}, "start is an estimate")
    check(FIRST, 82 * US, {"title": "untimed (not timed)", "Launches": "2"}, "Not timed")
    check(FIRST, 95 * US, {"Duration": "unknown"}, "Never seen to finish")
    check(CALLS, 35 * US, {"Result": "701 (launch out of resources)"})
    check(CALLS, 39 * US, {"title": "cuLaunchKernel: for_later", "Result": None}, "Captured")
    check(CALLS, 95 * US, {"Duration": "at least 10.000 µs"}, "Not seen to return")


def test_arrows_lead_from_launch_to_run_to_sync(page):
    assert arrow_between(page, 2 * US, FIRST, 6 * US)
    assert arrow_between(page, 65 * US, SECOND, 64 * US)
    assert arrow_between(page, 32 * US, FIRST, 30 * US)
    assert not arrow_between(page, 37 * US, FIRST, 38 * US)
    assert page.texts("#links-status") == ["GPU arrows: 10 in view"]


def test_a_long_arrow_shows_when_either_end_is_pointed_at(open_gpu):
    process = Process()
    process.kernel("late", 10 * US, 12 * US, 80 * US, 90 * US)
    page = open_gpu(process, end=100 * US)
    for from_ns, row, at_ns in ((0, CALLS, 11 * US), (70 * US, FIRST, 85 * US)):
        page.show(from_ns, from_ns + 20 * US)
        ends = (max(from_ns, 10 * US), FIRST, min(from_ns + 20 * US, 80 * US))
        page.hover((0, 0))
        assert page.texts("#links-status") == ["GPU arrows: 0 in view; point for 1 more"]
        assert not arrow_between(page, *ends)
        page.hover(page.place(row, at_ns))
        assert arrow_between(page, *ends)


def test_marks_and_hangs(page):
    assert page.hover_on_mark(1 * US) == {
        "title": "step 1",
        "Kind": "Mark",
        "Thread": "trainer (100)",
        "Process": "rank 3, train (100)",
        "Time": "1.000 µs",
        "Duration": "31.000 µs",
    }
    hang = page.hover_on_mark(89 * US)
    assert hang["title"] == "Suspected hang: spin"
    assert (hang["Stream"], hang["Last finished"]) == ("7", "untimed")
    page.show(95 * US, 96 * US)
    assert "Suspected hang: spin" in page.captions()


def test_what_began_before_the_window_keeps_its_true_times(open_gpu):
    process, kernel = Process(), kernel_side()
    kernel.begin = 20 * US
    process.kernel("early", 5 * US, 6 * US, 10 * US, 30 * US)
    page = open_gpu(process, end=100 * US, kernel=kernel)
    hover = page.hover(page.place(FIRST, 5 * US))
    assert (hover["Start"], hover["Duration"]) == ("-10.000 µs ± 0 ns", "20.000 µs ± 0 ns")
    assert page.kind_at(FIRST, 11 * US) == "No work"


def test_overlapping_runs_each_keep_their_times(open_gpu):
    process = Process()
    runs = {"long": (100, 600), "inside": (200, 300), "tail": (550, 800), "after": (900, 950)}
    for i, (name, times) in enumerate(runs.items()):
        process.kernel(name, i, i + 1, *times)
    page = open_gpu(process, end=1000)
    places = [(FIRST, 250), ("overlapping", 250), (FIRST, 700), (FIRST, 925)]
    for (name, (start, end)), place in zip(runs.items(), places, strict=True):
        hover = page.hover(page.place(*place))
        assert (hover["title"], hover["Start"]) == (name, f"{start} ns ± 0 ns")
        assert hover["Duration"] == f"{end - start} ns ± 0 ns"
    assert page.texts(".busy")[0] == "75%"


def test_runs_that_find_no_lane_are_counted(open_gpu):
    process = Process()
    for i in range(11):
        process.run(0, 100 + i, 900 - i, f"k{i}")
    page = open_gpu(process, end=1000)
    assert page.texts(".aside")[1:] == ["overlapping"] * 7
    assert any(note.startswith("3 GPU runs or calls are not") for note in page.texts("#notes li"))
    assert page.hover(page.place(FIRST, 500))["Launch latency"].startswith("unknown")


def test_a_trace_with_no_cpus_shows_none(open_gpu):
    page = open_gpu(trainer())
    assert page.row_names() == [FIRST, SECOND, CALLS]
    assert len(page.texts(".section")) == 1
    assert "Kernel" not in page.facts("#facts") and "User" not in page.swatches("#legend")
    assert not any("empty" in note for note in page.texts("#notes li"))
    assert page.texts("#arrows-status") == [""]


def test_a_process_that_did_nothing_says_so(open_gpu):
    assert open_gpu(Process(), end=1000).texts("#notes li")[0].startswith("This trace is empty")


SHORT_NAMES = {
    "void a::(anonymous namespace)::f<b::T<c::U> >(b::T<c::U>)": "f<T<U>>",
    "std::enable_if<!(false), void>::type ns::gemv<int>(int)": "gemv<int>",
    "void cutlass::Kernel<cutlass_80_gemm>(cutlass_80_gemm::Params)": "cutlass_80_gemm",
    "Memcpy HtoD (Pageable -> Device)": "Memcpy HtoD (Pageable -> Device)",
    "void f<" + "x" * 60_000: "f<" + "x" * 118 + "…",
}


def test_names_are_shortened_and_bounded(open_gpu):
    process = Process()
    for i, name in enumerate(SHORT_NAMES):
        process.run(0, 100 * i, 100 * i + 90, name)
    page = open_gpu(process)
    for i, short in enumerate(SHORT_NAMES.values()):
        assert page.hover(page.place(FIRST, 100 * i + 50))["title"] == short
    assert len(page.texts(".full-name")[0]) == 701


@pytest.mark.parametrize(("name", "text"), HOSTILE.items())
def test_names_stay_text(open_gpu, name, text):
    process = Process(name=name)
    process.device(model=name)
    process.run(process.call(g.KERNEL, name, 0, 200, name, 7), 300, 500, remark=name)
    process.mark(name, 100, 200)
    process.hang(name, 600, 900, last_finished=name)
    page = open_gpu(process, end=1000)
    hover = page.hover(page.place(FIRST, 400))
    assert [hover[term] for term in ("title", "Remark", "Device", "Process", "Launch")] == [
        text,
        text,
        f"GPU 0 ({text})",
        f"{text} (100)",
        f"{text} in thread 100",
    ]
    assert page.texts("b") == []
    assert page.hover_on_mark(100)["title"] == text
    assert page.hover_on_mark(600)["Last finished"] == text
    assert page.texts("b") == []
