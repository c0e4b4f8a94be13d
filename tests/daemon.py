"""What the daemon's tests and its benchmark share."""

# Shell functions for a guest. A daemon called NAME has NAME.conf, NAME.log and NAME.prom.
SHELL = r"""
await() { tries=6000; until "$@"; do
    tries=$((tries - 1)); [ $tries -gt 0 ] || { echo "never: $*"; cat ./*.log; exit 1; } >&2
    sleep 0.1
done; }
logged() { [ "$(grep -c -e "$1" $name.log)" -ge "${2:-1}" ]; }
configure() { name=$1; { printf '[snapshots]\nfolder = %s\n' "${2:-$1}"; cat; } >$name.conf; }
start() { : >$name.log; kutrace daemon --config $name.conf 2>>$name.log & daemon=$!; await logged ready; }
finish() { kill $daemon; wait $daemon; }
snapshot() { kill -USR1 $daemon; await logged ': saved ' "$1"; }
"""
