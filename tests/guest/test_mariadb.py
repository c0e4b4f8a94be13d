"""Debian's MariaDB in a pid namespace, asked for by the pid that it has in there."""

import pytest

from tools import run


@pytest.fixture(scope="module")
def guest(module_guest):
    guest = module_guest("mariadb")
    guest(
        """
        share=$PWD; cd /tmp; mkdir data
        unshare --pid --fork --mount-proc sh -c 'mariadbd --no-defaults --user=root \
            --datadir=/tmp/data --socket=/tmp/socket --skip-networking --skip-grant-tables \
            --skip-innodb --default-storage-engine=MyISAM & echo $! >pid; wait' 2>log &
        ask() { mariadb --no-defaults --socket=/tmp/socket -e "$1"; }
        until [ -S socket ] && ask 'select 1'; do
            kill -0 $! || { cat log >&2; exit 1; }
            sleep 1
        done
        for kind in fp dwarf; do
            kutrace_control go --stacks=$kind
            ask 'select sleep(0.2); select sleep(0.2)'
            kutrace_control stop --no-html $kind
        done
        cp pid *.trace "$share"
        """
    )
    return guest


@pytest.mark.parametrize("kind", ["fp", "dwarf"])
def test_off_cpu_stacks_reach_do_command(guest, kind):
    trace, pid = guest.folder / f"{kind}.trace", guest.text("pid").strip()
    lines = run("kutrace", "offcpu", trace, "-p", pid, "--folded").stdout.decode().splitlines()
    sleeps = [
        line for line in lines if "Item_func_sleep::val_int" in line or "mysql_select" in line
    ]
    assert sleeps and all(";do_command(THD*" in line for line in sleeps)
    assert sum(int(line.rsplit(" ", 1)[1]) for line in sleeps) >= 300_000
