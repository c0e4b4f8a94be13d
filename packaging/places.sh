# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Shared by "install" and "uninstall": where things go, and the list of what went there.

# shellcheck source=scripts/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/../scripts/common.sh"

[[ $PREFIX == /* && $LIBDIR == /* ]] ||
	die "PREFIX and LIBDIR must begin with a slash, unlike '$PREFIX' and '$LIBDIR'; write \$HOME for ~"
DESTDIR=${DESTDIR:+$(realpath -m "$DESTDIR")}
PREFIX=$(realpath -ms "$PREFIX") LIBDIR=$(realpath -ms "$LIBDIR")
PREFIX=${PREFIX%/}

# A path on each line, without DESTDIR. The folders that were made end in a slash.
manifest_path=$PREFIX/lib/kutrace/installed-files
manifest=$DESTDIR$manifest_path

# A folder goes only if it is empty, so whatever the user put there stays.
remove_listed() {
	local paths path

	[ -w "$manifest" ] || die "no permission to change $DESTDIR$PREFIX; use sudo"
	mapfile -t paths < <(LC_ALL=C sort -r "$manifest")
	for path in "${paths[@]}" "$manifest_path"; do
		[[ $path == */ ]] || echo "$DESTDIR$path"
	done | xargs -d '\n' rm -f --
	for path in "${paths[@]}"; do
		[[ $path != */ ]] || rmdir "$DESTDIR$path" 2>/dev/null || true
	done
}
