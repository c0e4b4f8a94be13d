"""kutrace view serves what kutrace html writes, to its own user alone."""

import base64
import http.client
import os
import re
import resource
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest

from browser.traces import calls, story
from serving import View
from tools import BUILD, run


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return calls(10_000).write(tmp_path_factory.mktemp("view") / "run.trace")


@pytest.fixture(scope="module")
def view(trace):
    with View(trace) as served:
        yield served


def ask(view, path, method="GET", host=None):
    connection = http.client.HTTPConnection(view.address.netloc, timeout=120)
    connection.putrequest(method, path, skip_host=True)
    if host != "":
        connection.putheader("Host", host or view.address.netloc)
    connection.endheaders()
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def manifest_of(page):
    return re.search(rb'id="manifest"[^>]*>(.*?)</script>', page.rpartition(b"<script")[2], re.S)[1]


def test_it_has_the_manifest_and_the_tiles_of_the_page(view, trace):
    page = run("kutrace", "html", trace, "-o", "-").stdout
    tiles = re.findall(rb'<script type="kutrace/tile">([\w+/=]+)</script>', page)
    assert len(tiles) > 5
    assert manifest_of(ask(view, view.address.path).body) == manifest_of(page)
    numbers = [*range(len(tiles)), 3, 0]
    packed = (base64.b64decode(tiles[number]) for number in numbers)
    body = ask(view, f"{view.address.path}tiles/{','.join(map(str, numbers))}").body
    assert body == b"".join(struct.pack("<I", len(tile)) + tile for tile in packed)


@pytest.mark.parametrize(
    "rest",
    ["x", "tiles/", "tiles/-1", "tiles/1,", "tiles/,1", "tiles/1x", "tiles/99999", "../run.trace"]
    + ["tiles/" + "9" * 30, "tiles/0" + ",0" * 256],
    ids=lambda rest: rest[:14],
)
def test_nothing_else_is_there(view, rest):
    assert ask(view, view.address.path + rest).status == 404


def test_every_address_needs_the_whole_token(view):
    token = view.address.path.strip("/")
    assert re.fullmatch("[0-9a-f]{32}", token)
    near = [token[:at] + ("1" if token[at] == "0" else "0") + token[at + 1 :] for at in (0, 31)]
    for path in [
        "/",
        "/tiles/0",
        f"/{token[:-1]}",
        f"//{token}/",
        *(f"/{t}/tiles/0" for t in near),
    ]:
        response = ask(view, path)
        assert response.status == 403 and b"the whole address" in response.body
        assert token not in f"{response.headers}{response.body}"


def test_only_names_of_loopback_are_answered(view):
    for host in ["localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]:8000"]:
        assert ask(view, view.address.path, host=host).status == 200
    for host in ["", "example.test", "localhost.example.test", "127.0.0.10", "localhost:1@x.test"]:
        assert ask(view, view.address.path, host=host).status in (400, 403)


def test_the_token_stays_out_of_referers_caches_and_frames(view):
    for path in [view.address.path, f"{view.address.path}tiles/0", "/"]:
        headers = ask(view, path).headers
        assert headers["Referrer-Policy"] == "no-referrer"
        assert headers["Cache-Control"] == "no-store"
        assert headers["Content-Security-Policy"] == "frame-ancestors 'none'"
        assert "Access-Control-Allow-Origin" not in headers


def test_it_only_reads(view):
    assert ask(view, view.address.path, "HEAD").status == 200
    assert ask(view, view.address.path, "POST").status == 405


def test_it_listens_on_loopback_alone(view):
    own = {os.readlink(link) for link in Path(f"/proc/{view.process.pid}/fd").iterdir()}
    listening = [
        fields[1]
        for table in Path("/proc/net").glob("tcp*")
        for fields in map(str.split, table.read_text().splitlines()[1:])
        if f"socket:[{fields[9]}]" in own and fields[3] == "0A"
    ]
    assert listening == [f"0100007F:{view.address.port:04X}"]


def test_a_silent_client_holds_up_nobody(view):
    with socket.create_connection(("127.0.0.1", view.address.port)) as silent:
        silent.sendall(b"GET /")
        assert ask(view, view.address.path).status == 200


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_it_ends_cleanly(view, trace, tmp_path, how):
    def heed_hangups():
        signal.signal(signal.SIGHUP, signal.SIG_DFL)

    with View(trace, env={"TMPDIR": tmp_path}, preexec_fn=heed_hangups) as other:
        assert other.address.path != view.address.path
        with socket.create_connection(("127.0.0.1", other.address.port)):
            assert other.stop(how)[0] == 0
    assert not list(tmp_path.iterdir())


def test_a_part_a_pipe_and_a_damaged_trace(trace, tmp_path):
    with View(trace, "--from", "100us", "--to", "300us") as part:
        assert b'"durationNs":200000' in ask(part, part.address.path).body
    cut = tmp_path / "cut.trace"
    cut.write_bytes(story().encode()[:-30])
    with (
        subprocess.Popen(["cat", cut], stdout=subprocess.PIPE) as cat,
        View("-", stdin=cat.stdout) as piped,
    ):
        assert b'"damaged":true' in ask(piped, piped.address.path).body
        assert piped.stop()[0] == 1


def test_what_stops_it_is_named(view, trace, tmp_path):
    def refusal(*args, status=1, **options):
        done = run("kutrace", "view", *args, status=status, **options)
        assert not done.stdout
        return done.stderr

    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    assert b"leave out --port" in refusal(trace, "--port", view.address.port)
    assert b"up to 65535" in refusal(trace, "--port", "65536", status=2)
    assert b"No such file" in refusal(tmp_path / "none.trace")
    assert b"TMPDIR" in refusal(trace, env={"TMPDIR": tmp_path / "none"})
    assert b"TMPDIR" in refusal(trace, preexec_fn=limit_files)


def test_a_build_without_the_library_names_it(trace):
    done = run(BUILD / "tests/kutrace_without_mhd", "view", trace, status=1)
    assert b"apt install libmicrohttpd-dev" in done.stderr
