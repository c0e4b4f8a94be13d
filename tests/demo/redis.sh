# shellcheck shell=sh
# SPDX-License-Identifier: BSD-3-Clause
# Sourced in a guest: Redis, and the load that its own benchmark puts on it.

# Usage: benchmark REQUESTS TEST
benchmark() {
	redis-benchmark -q -c 4 -n "$1" -t "$2" | tr '\r' '\n' | grep 'requests per second'
}

# Its arguments go to the server.
# shellcheck disable=SC2120
start_redis() {
	# This is all that Debian's redis-server package adds, besides a service on the host.
	PATH=$PATH:/tmp
	command -v redis-server >/dev/null || ln -s "$(command -v redis-check-rdb)" /tmp/redis-server
	redis-server --bind 127.0.0.1 --dir /tmp --save '' "$@" >/dev/null &
	until redis-cli ping >/dev/null 2>&1; do
		sleep 0.1
	done
	# Load the programs first, so that a trace is not all about that.
	benchmark 10 set >/dev/null
	redis-cli config resetstat >/dev/null
}
