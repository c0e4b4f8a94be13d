"""Reads what `kutrace record --job` stored, following docs/format.md and none of the C code."""

import json
import os
import re
import struct
import time
from collections import defaultdict, namedtuple
from pathlib import Path

import tracegen
from tools import run

GPU_CHUNK = 8
NAME, COLLECTIVE, MEMBER = 3, 10, 11
LAUNCHERS = (
    r"(LOCAL_)?RANK|DEVICE_ID|WORLD_|TORCHELASTIC|OMPI_|MV2_|PMI|MPI_|PALS|FLUX|SLURM|PBS|LSB"
)

# For a guest. `stay JOB RANK` starts a rank, which marks "JOB-RANK" and ends at `release JOB RANK`.
SHELL = r"""
shared=$PWD; mkdir /tmp/work; cd /tmp/work; trap 'rm -f ./*.fifo; cp -rp . "$shared"' EXIT
await() { tries=1000; until "$@"; do
    tries=$((tries - 1)); [ $tries -gt 0 ] || { echo "never: $*" >&2; exit 1; }
    sleep 0.3
done; }
no_keeper() { ! grep -qsx kutrace-keeper /proc/[0-9]*/comm; }
stay() {
    mkfifo $1-$2.fifo $1-$2-up.fifo
    PMI_RANK=$2 setsid kutrace record --job $1 --buffer 4M -- \
        sh -c ': >$0-up.fifo; : <$0.fifo; echo $0 >/dev/kutrace_mark' $1-$2 &
    : <$1-$2-up.fifo
}
release() { : >$1-$2.fifo; }
"""

Member = namedtuple("Member", "rank local_rank name has_ended job ranks pid status")
Part = namedtuple(
    "Part",
    "rank name kind flags communicator sequence enter leave call bytes tid member members peer",
)


def environment(**settings):
    """This one, as if no launcher had started it."""
    own = {name: text for name, text in os.environ.items() if not re.match(LAUNCHERS, name)}
    return own | {name: str(value) for name, value in settings.items()}


def _records(path):
    for chunk in tracegen.split(Path(path).read_bytes()):
        data = chunk.payload if chunk.kind == GPU_CHUNK and not chunk.encoding else b""
        while data:
            size, instance, rank, local_rank = struct.unpack_from("<I4xQ24xii", data)
            body, data = data[64:size], data[size:]
            while body:
                yield instance, rank, local_rank, body[: body[1] * 8]
                body = body[body[1] * 8 :]


def read(path):
    """The members and the parts of collectives in a file's uncompressed chunks."""
    names, members, parts = defaultdict(dict), [], []
    for instance, rank, local_rank, record in _records(path):
        which, _, kind, flags, number = struct.unpack_from("<4BI", record)
        name = names[instance].get(number)
        if which == NAME:
            names[instance][number] = record[16:].rstrip(b"\0").decode()
        elif which == MEMBER:
            fields = struct.unpack_from("<Q3I", record, 8)
            members.append(Member(rank, local_rank, name, bool(flags), *fields))
        elif which == COLLECTIVE:
            parts.append(Part(rank, name, kind, flags, *struct.unpack_from("<6Q4I", record, 8)))
    return members, parts


def eventually(condition, seconds=120):
    """Waits until `condition()` is true. A file that is being written may not parse."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if result := condition():
                return result
        except (OSError, ValueError, IndexError, struct.error):
            pass
        time.sleep(0.05)
    raise AssertionError(f"still not so after {seconds} s")


def keepers(trace):
    """The processes that have this file open."""
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "comm").read_text() == "kutrace-keeper\n" and any(
                os.readlink(fd) == str(trace) for fd in (process / "fd").iterdir()
            ):
                found.add(int(process.name))
        except OSError:
            continue
    return found


def marks(trace):
    """The names of all that the trace has, with its marks and kernels."""
    events = json.loads(run("kutrace", "export", trace, "--format", "chrome").stdout)
    return {event.get("name") for event in events["traceEvents"]}
