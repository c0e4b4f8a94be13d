"""tests/vm/run itself: a guest that went wrong must not pass."""


def test_arguments_output_and_status_pass_through(guest):
    script = 'printf "%s|" "$@"; echo to-stderr >&2; echo shared >file; exit 42'
    done = guest.boot("sh", "-c", script, "sh", "it's", "a $b", "", "x\ny")
    assert (done.returncode, done.stdout) == (42, b"it's|a $b||x\ny|")
    assert done.stderr.endswith(b"to-stderr\n") and guest.text("file") == "shared\n"


def test_a_panic_fails(guest):
    done = guest.boot("sh", "-c", "echo c >/proc/sysrq-trigger")
    assert done.returncode == 125 and b"Kernel panic" in done.stderr


def test_a_warning_fails(guest):
    done = guest.boot("sh", "-c", "echo '<2>WARNING: planted' >/dev/kmsg")
    assert done.returncode == 125 and b"WARNING: planted" in done.stderr


def test_a_hang_fails(guest):
    done = guest.boot("sleep", "1000", options=("--timeout", 3))
    assert done.returncode == 124 and b"did not finish" in done.stderr
