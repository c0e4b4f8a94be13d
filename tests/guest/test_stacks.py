"""Samples and stacks of programs whose calls are known, from tests/stacks/nested.c."""

import re
import shutil
import struct
import subprocess
from functools import cache

import pytest

import stackgen
import tracegen
from stacklist import Listing
from tools import BUILD, run

NESTED = BUILD / "tests/nested"
OUTER = "main;outer;inner"
IN_LIBC = r"nap;(__)?nanosleep;(__)?clock_nanosleep"
CALLS = {
    "nap": "",
    "sort": "sort;.+;compare;",
    "interrupt": "interrupt;(.+;)?.+;handler;",
    "wide": "wide;",
    "draw": re.escape("shape::draw();"),
    "compile": "compile;Lazy::compiled at once;",
}


def binutils(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def prepare(folder):
    """Copies of the programs, stripped, with their symbols in the places that gdb knows."""
    for name in ("nested", "nested_bare", "plugin_left.so", "plugin_right.so"):
        shutil.copy(BUILD / "tests" / name, folder)
    (folder / ".debug").mkdir()
    binutils("objcopy", "--only-keep-debug", folder / "nested_bare", folder / ".debug/bare.debug")
    link = f"--add-gnu-debuglink={folder}/.debug/bare.debug"
    binutils("objcopy", "--strip-all", link, folder / "nested_bare", folder / "linked")
    binutils("objcopy", "--strip-all", NESTED, folder / "stripped")
    build_id = re.search(r"Build ID: (..)(\w+)", binutils("readelf", "-n", NESTED))
    by_id = folder / "debug/.build-id" / build_id[1] / f"{build_id[2]}.debug"
    by_id.parent.mkdir(parents=True)
    binutils("objcopy", "--only-keep-debug", NESTED, by_id)


@pytest.fixture(scope="module")
def guest(module_guest):
    guest = module_guest("stacks")
    guest.folder.joinpath("bin").mkdir()
    prepare(guest.folder / "bin")
    guest(
        f"flood={'false' if 'debug' in guest.kernel else 'true'}"
        r"""
        share=$PWD; mkdir /tmp/work; cp -r bin/. /tmp/work; cd /tmp/work
        export PATH=/tmp/work:$PATH

        for kind in fp dwarf; do
            [ $kind = fp ] && program=nested || program=nested_bare
            kutrace_control go --stacks=$kind
            for action in nap sort interrupt wide draw compile deep thread spin remap; do
                $program $action $action
            done
            nested load load ./plugin_left.so ./plugin_right.so ./plugin_left.so
            linked linked nap
            stripped stripped nap
            kutrace_control stop --no-html $kind
        done

        tracing=/sys/kernel/tracing
        echo 16384 >$tracing/buffer_size_kb
        echo 1 >$tracing/events/timer/hrtimer_expire_entry/enable
        kutrace_control go
        nested fidget fidget &
        mkdir busy; mount -t tmpfs none busy; cp nested busy
        busy/nested spin spin
        try umount umount busy
        nested lasting spin
        wait
        kutrace_control stop --no-html plain
        echo 0 >$tracing/events/timer/hrtimer_expire_entry/enable
        cat $tracing/trace >ftrace.txt
        kutrace record --off samples -o off.trace -- nested spin spin

        kutrace_control go --stacks
        cp nested deleted; deleted deleted nap; rm deleted
        cp nested changed; changed changed nap; cat nested_bare >changed
        cp nested replaced; replaced replaced nap; rm replaced; cp nested_bare replaced
        unshare -mpf sh -c 'mount -t tmpfs none /tmp; cp nested /tmp/gone
            exec /tmp/gone gone compile'
        unshare -mpf sh -c 'mount -t tmpfs none /tmp; mkfifo /tmp/perf-1.map
            exec ./nested fifo compile unnamed'
        echo '0 ffffffffffffff planted' >/tmp/perf-1.map
        cp /tmp/perf-1.map /run/planted
        unshare -mpf sh -c 'mount -t tmpfs none /tmp; ln -s /run/planted /tmp/perf-1.map
            exec ./nested symlink compile unnamed'
        unshare -mpf sh -c 'mount -t tmpfs none /tmp; cp /run/planted /tmp/perf-1.map
            chown 1234 /tmp/perf-1.map; exec ./nested foreign compile unnamed'
        unshare -mpf sh -c 'mount -o bind debug /usr/lib/debug; exec ./stripped by_id linger' &
        until grep -qsx by_id /proc/[0-9]*/comm; do sleep 0.05; done
        nested pause compile
        kutrace_control stop --no-html files
        kill -KILL $(grep -lsx by_id /proc/[0-9]*/comm | cut -d/ -f3)

        kutrace_control gowrap --buffer 1M --stacks
        until kutrace_control stat | grep -q wrapped; do scenario calls filler 50000; done
        nested late nap
        kutrace snapshot -o snapshot.trace
        kutrace_control reset

        cp nested old; old lingerer linger &
        old=$!
        until grep -qx lingerer /proc/$old/comm; do sleep 0.05; done
        rm old
        mkdir held; mount -t tmpfs none held; cp nested_bare held
        kutrace_control gowrap
        kutrace record --stacks=dwarf -o joined.trace -- sh -c \
            'held/nested_bare early wide; sleep 1.2; nested_bare late sort
            nested pause compile'
        try released umount held
        kill $old
        kutrace record -o after.trace -- nested after nap
        kutrace_control reset

        for stacks in '' --stacks; do
            kutrace stream $stacks -o stream &
            until ls stream/*.trace >/dev/null 2>&1; do sleep 0.05; done
            nested streamed spin
            kill $!; wait $!
            mv stream/*.trace streamed$stacks.trace
        done
        kutrace profile streamed.trace --folded >streamed.txt

        kutrace_control gowrap --buffer 4M --stacks=dwarf
        if $flood; then nested flood scatter 20; fi
        kutrace record -o flooded.trace -- nested later nap
        rmmod kutrace_mod
        cp *.trace *.txt *.code *.err "$share"
        """
    )
    guest.listing = cache(lambda name: Listing(guest.folder / f"{name}.trace"))
    return guest


def assert_naps(listing, thread, calls):
    naps = listing.naps(thread)
    assert naps and all(re.search(f"{calls}{IN_LIBC}$", nap) for nap in naps), naps


@pytest.mark.parametrize("kind", ["fp", "dwarf"])
@pytest.mark.parametrize("action", CALLS)
def test_a_wait_has_the_calls_that_led_to_it(guest, kind, action):
    # Frame pointers miss the callers of code that has none: here, of libc's qsort and raise.
    calls = (
        {"interrupt": ".+;handler;", "sort": ".+;compare;"}.get(action) if kind == "fp" else None
    )
    assert_naps(guest.listing(kind), action, calls or f"{OUTER};{CALLS[action]}")


@pytest.mark.parametrize("kind", ["fp", "dwarf"])
def test_the_trace_is_sound(guest, kind):
    assert guest.summary(f"{kind}.trace")["lost"] == 0
    assert guest.listing(kind).recorded


def test_a_deep_stack_takes_several_records(guest):
    assert_naps(guest.listing("dwarf"), "deep", f"{OUTER};deep;(descend;){{300}}")
    assert_naps(guest.listing("fp"), "deep", "(descend;){250}")


@pytest.mark.parametrize("kind", ["fp", "dwarf"])
def test_a_thread_s_stack_passes_through_libc(guest, kind):
    waits = [use for use in guest.listing(kind).of("thread", "blocked") if "await" in use.user]
    in_futex = [use for use in waits if any("futex" in name for name in use.kernel)]
    assert in_futex and all("thread_main;await;" in ";".join(use.user) for use in waits)
    assert all(use.kernel[0].startswith("entry_SYSCALL_64") for use in in_futex)
    assert {use.kernel[-1] for use in in_futex} == {"__schedule"}


@pytest.mark.parametrize("kind", ["fp", "dwarf"])
def test_libraries_that_follow_each_other_at_one_address(guest, kind):
    waits = [use.user for use in guest.listing(kind).of("load", "blocked") if "nap" in use.user]
    names = [user[user.index("enter") + 1] for user in waits]
    assert re.fullmatch("(left)+(right)+(left)+", "".join(names))


@pytest.mark.parametrize("kind", ["fp", "dwarf"])
@pytest.mark.parametrize("action", ["spin", "remap"])
def test_samples_have_stacks_even_while_the_mappings_change(guest, kind, action):
    stacks = [";".join(use.user) for use in guest.listing(kind).of(action, "sample") if use.user]
    inside = [stack for stack in stacks if f";{action}" in stack]
    assert inside and not any("[unknown]" in stack for stack in stacks)
    assert any(f"{OUTER};{action}" in stack for stack in inside)


def test_a_stripped_file_has_offsets_where_the_nearest_symbol_would_be_wrong(guest):
    sizes = re.findall(r"(\w+) (\w+) [tT] (\w+)", binutils("nm", "-S", NESTED))

    def name_of(frame):
        offset = int(frame.removeprefix("stripped+"), 16)
        return next(name for at, size, name in sizes if 0 <= offset - int(at, 16) < int(size, 16))

    (nap,) = {nap.split(";main;")[1] for nap in guest.listing("dwarf").naps("stripped")}
    outer, inner, callee = nap.split(";")[:3]
    assert (outer, name_of(inner), name_of(callee)) == ("outer", "inner", "nap")


def test_separate_debug_files(guest):
    assert_naps(guest.listing("dwarf"), "linked", f"{OUTER};")
    assert any(f"{OUTER};linger;nap;" in nap for nap in guest.listing("files").naps("by_id"))


@pytest.mark.parametrize("thread", ["deleted", "replaced"])
def test_a_file_that_is_gone_by_the_stop(guest, thread):
    assert_naps(guest.listing("files"), thread, f"{OUTER};")


def test_a_file_that_was_written_over_gives_offsets(guest):
    listing = guest.listing("files")
    frames = [name for nap in listing.naps("changed") for name in nap.split(";")]
    assert any(name.startswith("changed+0x") for name in frames)
    assert not {"main", "outer", "inner", "nap"} & set(frames)
    assert "missing, changed or unreadable" in listing.notes


def test_a_container_that_is_gone_by_the_stop(guest):
    assert_naps(guest.listing("files"), "gone", f"{OUTER};{CALLS['compile']}")


@pytest.mark.parametrize("thread", ["fifo", "symlink", "foreign"])
def test_a_perf_map_that_is_not_the_process_s_own(guest, thread):
    assert_naps(guest.listing("files"), thread, rf"{OUTER};compile;\[anonymous\]\+0x\w+005;")


def test_there_is_a_sample_at_each_tick_and_at_no_other_timer(guest):
    listing = guest.listing("plain")
    expired = re.findall(r"-(\d+) +\[\d+\].* function=(\w+)", guest.text("ftrace.txt"))
    assert sum(function == "hrtimer_wakeup" for _, function in expired) >= 1000
    ticks = [int(tid) for tid, function in expired if function == "tick_nohz_handler"]
    samples = [use for use in listing.uses if use.kind == "sample"]
    for name in ("spin", "lasting", "fidget"):
        (tid,) = {use.tid for use in listing.uses if use.thread == name} or {None}
        assert sum(use.tid == tid for use in samples) == ticks.count(tid)
    assert len(samples) <= len(ticks)
    assert {len(use.user + use.kernel) for use in samples} == {1}
    assert ["spin"] in [use.user for use in listing.of("lasting", "sample")]
    assert (listing.sample_ns, listing.recorded) == (4_000_000, False)


def test_samples_can_be_turned_off(guest):
    listing = guest.listing("off")
    assert not any(use.id for use in listing.uses) and listing.sample_ns == 0
    assert "'samples' was off" in listing.notes


def test_files_are_held_only_while_stacks_are_on(guest):
    assert guest.outcome("umount") == guest.outcome("released") == (0, "")


def test_a_snapshot_of_a_ring_that_has_wrapped(guest):
    assert_naps(guest.listing("snapshot"), "late", f"{OUTER};")


def test_record_adds_stacks_to_a_running_trace_for_its_own_time(guest):
    joined = guest.listing("joined")
    assert_naps(joined, "early", f"{OUTER};wide;")
    assert any(f"{OUTER};linger;nap;" in nap for nap in joined.naps("lingerer"))
    after = guest.listing("after")
    assert not after.recorded and not any(use.id for use in after.of("after", "blocked"))


def test_a_stream_has_names_with_stacks_and_else_leaves_them_to_its_reader(guest):
    with_stacks = guest.listing("streamed--stacks").of("streamed", "sample")
    assert any(";".join(use.user).endswith(f"{OUTER};spin") for use in with_stacks)
    assert re.search(r"^streamed;spin \d+$", guest.text("streamed.txt"), re.MULTILINE)
    # Out here, the guest's files are gone.
    samples = guest.listing("streamed").of("streamed", "sample")
    assert any(name.startswith("nested+0x") for use in samples for name in use.user)


def test_names_go_on_after_the_module_s_first_book_of_origins_is_full(guest):
    if "debug" in guest.kernel:
        pytest.skip("under the debug kernel's checks, each such stack takes longer than a tick")
    chunks = tracegen.split((guest.folder / "flooded.trace").read_bytes())
    ids = [
        struct.unpack_from("<I", code.payload)[0] for code in chunks if code.kind == stackgen.CODE
    ]
    assert max(ids) >> 15 > 1  # the book's serial number
    assert_naps(guest.listing("flooded"), "later", f"{OUTER};")


def test_stacks_survive_a_cut_and_a_merge(guest, tmp_path):
    joined = guest.listing("joined")
    start = min(use.time for use in joined.uses if use.thread == "late")
    begin = min(use.time for use in joined.uses)
    cut, merged = tmp_path / "cut.trace", tmp_path / "merged.trace"
    run("kutrace", "cut", guest.folder / "joined.trace", "--from", f"{start - begin}ns", "-o", cut)
    run("kutrace", "merge", cut, "-o", merged)
    for listing in map(Listing, (cut, merged)):
        assert_naps(listing, "late", f"{OUTER};{CALLS['sort']}")
        assert not listing.naps("early")


def test_a_file_has_no_addresses_of_the_kernel_and_no_data_of_programs(guest):
    data = (guest.folder / "dwarf.trace").read_bytes()
    assert b"sEcReT" not in data and b"hrtimer_nanosleep+0x" in data
    assert not re.search(rb"0xffff[0-9a-f]{12}", data)
    for chunk in tracegen.split(data):
        words = struct.unpack(f"<{len(chunk.payload) // 8}Q", chunk.payload)
        assert chunk.kind != stackgen.CODE or not any(
            0xFFFFFFFF80 <= word >> 24 < 0xFFFFFFFFFF for word in words
        )
