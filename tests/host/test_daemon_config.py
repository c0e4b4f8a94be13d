"""The daemon's configuration and its unit. None of this reaches the module."""

import re
import resource
import shutil
import subprocess

import pytest

from tools import BUILD, TOP, run

PACKAGED = (TOP / "packaging/kutrace.conf").read_text()
CALL = "[trigger a]\nkind = call\n"
PRESSURE = "[trigger a]\nkind = pressure\nresource = io\n"


def check(tmp_path, text, status):
    path = tmp_path / "my.conf"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    done = run("kutrace", "daemon", "--check", "--config", path, status=status)
    return (done.stderr if status else done.stdout).decode()


def triggers(count):
    return "".join(f"[trigger t{n}]\nkind = call\n" for n in range(count))


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (PACKAGED, 5),
        (re.sub(r"(?m)^#(?=\S)", "", PACKAGED), 9),
        ("\ufeff" + PACKAGED.replace("\n", "\r\n"), 5),
        (re.sub(r"(?m)^#(?=\S)", "", PACKAGED).upper(), 9),
        ("", 0),
        ('  [ Trigger\ta ] ; why\n\tLabel="a # b = c"  # why\nKIND=Call', 1),
        ("[stream]\nrotate_size = 1.5 GiB\n[ring]\noff = marks, Fences\n[stream]\nfolder =", 0),
        (triggers(64), 64),
        ("#" * 1024 + "\r\n", 0),
        ("\n" * (256 << 10), 0),
    ],
    ids=range(10),
)
def test_good_files(tmp_path, text, count):
    assert f"is good, with {count} trigger" in check(tmp_path, text, 0)


@pytest.mark.parametrize(
    ("text", "line", "fix"),
    [
        ("buffer = 1G", 1, "such as [ring] above"),
        ("[rnig]", 1, "use ring, snapshots, stream, metrics or trigger"),
        ("[ring", 1, "end it with ]"),
        ("[", 1, "end it with ]"),
        ("[ring big]", 1, "write [ring]"),
        ("[ring]\r\n\r\nsize = 1G\r\n", 3, "'size'; use buffer, history, off or stacks"),
        ("\ufeff[ring]\nbuffer 1G", 2, "KEY = VALUE"),
        ("[ring]\nbuffer = 8", 2, "1M or more"),
        ("[ring]\nbuffer = -1G", 2, "not '-1G'"),
        ("[ring]\nhistory = 30", 2, "with its unit"),
        ("[ring]\nhistory = 2d", 2, "a time from"),
        ("[ring]\noff = sched", 2, "there are syscalls"),
        ("[ring]\noff = idle\n[ring]\nOFF = idle", 4, "on line 2; remove"),
        ("[snapshots]\nhtml = maybe", 2, "yes or no"),
        ("[snapshots]\nfolder =", 2, "give it a value"),
        ('[snapshots]\nfolder = "/a', 2, "end it with one"),
        ("[trigger]", 1, "needs a name"),
        ("[trigger ../a]", 1, "needs a name"),
        (f"[trigger {'a' * 48}]", 1, "up to 47"),
        (CALL + "[trigger A]", 3, "line 1 already"),
        ("[trigger a]\n\n[ring]", 1, "add a line such as 'kind = "),
        ("[trigger a]\nkind = slow", 2, "run-queue, throttle"),
        ("[trigger a]\nkind = run-queue", 1, "'threshold = "),
        ("[trigger a]\nkind = run-queue\nthreshold = 0", 3, "a time from"),
        ("[trigger a]\nkind = interval\nthreshold = 1s", 1, "'label = "),
        ("[trigger a]\nkind = interval\nthreshold = 1s\nlabel = /x", 1, "remove it from the label"),
        ("[trigger a]\ncgroup = /a\nkind = xid\n", 2, "xid takes no cgroup"),
        (CALL + "threshold = 1s", 3, "remove this line"),
        (CALL + "label = " + "x" * 64, 3, "shorten it to 63"),
        (PRESSURE + "threshold = 3s", 1, "within its window"),
        (PRESSURE + "window = 1min", 4, "a time from 500"),
        (PRESSURE + "stalled = most", 4, "some or full"),
        (CALL + "[ring]\noff = marks", 1, "needs the class marks"),
        ("[ring]\noff = all\n[trigger a]\nkind = xid", 3, "needs the class fences"),
        (triggers(65), 129, "64 triggers at most"),
        ("\n" + "#" * 1025, 2, "shorten it to 1024"),
        ("[ring]".encode("utf-16"), 1, "UTF-8"),
        (b"[ring]\n\xff = 1", 2, r"'\xff'"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_wrong_file_names_line_and_fix(tmp_path, text, line, fix):
    (message,) = check(tmp_path, text, 1).splitlines()
    assert f"my.conf:{line}: " in message and fix in message


@pytest.mark.parametrize(
    ("path", "complaint"),
    [("/dev/zero", "larger than 256"), ("/", "Is a directory"), ("/no/such", "No such file")],
)
def test_what_is_no_configuration_is_refused_in_little_memory(path, complaint):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    done = run("kutrace", "daemon", "--check", "--config", path, status=1, preexec_fn=cap)
    assert path in done.stderr.decode() and complaint in done.stderr.decode()


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd-analyze is missing")
def test_systemd_has_no_complaint_about_the_unit(tmp_path):
    unit = tmp_path / "kutrace.service"
    text = (TOP / "packaging/kutrace.service.in").read_text()
    (tmp_path / "my prefix").symlink_to(BUILD)
    unit.write_text(text.replace("@PREFIX@", str(tmp_path / "my prefix")))
    verify = ["systemd-analyze", "verify", "--man=no", unit]
    done = subprocess.run(verify, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "kutrace" not in done.stderr, done.stderr
