# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Shared by the project's shell scripts.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${KUTRACE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/kutrace-ng}
export top cache

say() {
	printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
	say "$@"
	exit 1
}

# Prints VERSION.PATCHLEVEL.SUBLEVEL of the Linux tree in $1, or fails.
linux_version() {
	awk '$2 == "=" { v[$1] = $3 }
	     END { if (v["SUBLEVEL"] == "") exit 1
		   print v["VERSION"] "." v["PATCHLEVEL"] "." v["SUBLEVEL"] }' "$1/Makefile" 2>/dev/null
}
