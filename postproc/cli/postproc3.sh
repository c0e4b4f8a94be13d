#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# From a trace to its span JSON and a page, as KUtrace's script of this name does.
set -uo pipefail

usage='usage: postproc3.sh NAME[.trace] [TITLE [START [STOP] | LABEL]]'

show_help() {
	cat <<EOF
$usage
       postproc3.sh --version

Turns NAME.trace, which is KUtrace's or ours, into NAME.json and NAME.html. The JSON has
every span, and the page has those that spantotrim keeps for START and STOP, or for LABEL.

The page is KUtrace's viewer if show_cpu.html and d3.v4.min.js are in the current
directory, and kutrace-ng's timeline if there is no show_cpu.html. It is opened with
\$BROWSER, or else on a desktop with Chrome or xdg-open. BROWSER=true opens nothing.
EOF
}

say() {
	echo "postproc3.sh: $*" >&2
}

die() {
	say "$@"
	exit 1
}

refuse() {
	say "$1"$'\n'"$usage"$'\nAdd --help for more.'
	exit 2
}

open_page() {
	local browser=${BROWSER:-}

	if [ -z "$browser" ] && [ -n "${DISPLAY:-}${WAYLAND_DISPLAY:-}" ]; then
		browser=$(PATH=$users_path command -v google-chrome chromium xdg-open | head -n 1)
	fi
	if [ -n "$browser" ]; then
		PATH=$users_path "$browser" "$1" </dev/null >/dev/null 2>&1 &
	fi
}

users_path=$PATH
PATH=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")"):$PATH

case ${1:-} in
-h | --help)
	show_help
	exit
	;;
'') refuse "missing NAME" ;;
--version) ;;
-*) refuse "unknown option '$1'" ;;
esac
for program in rawtoevent eventtospan3 spantotrim makeself; do
	command -v "$program" >/dev/null || die "$program is neither beside this script nor on PATH"
done
if [ "$1" = --version ]; then
	makeself --version | sed 's/^makeself/postproc3.sh/'
	exit
fi
[ $# -le 4 ] || refuse "'$5' is one argument too many"

name=${1%.trace} title=${2:-}
part=("${3:-0}" ${4:+"$4"})
[ -e "$name.trace" ] || die "there is no $name.trace"

# A wrong START shows now, and not after the long work.
complaint=$(spantotrim "${part[@]}" 2>&1 </dev/null)
[ $? != 2 ] || refuse "$(sed -n '1s/^spantotrim: //p' <<<"$complaint")"

# The outputs get their names only when whole. A damaged trace still gives them, with status 1.
json=$(mktemp "$name.json.XXXXXX") || die "cannot write beside $name.trace"
html=$json.html
trap 'rm -f "$json" "$html"' EXIT
status=0

rawtoevent "$name.trace" | eventtospan3 -- "$title" >"$json" || status=1
[ "$(tail -n 1 "$json")" = ']}' ] || die "$name.json and $name.html were not written"
mv -fT "$json" "$name.json" || exit 1
echo "  $name.json written"

spantotrim "${part[@]}" <"$name.json" | makeself show_cpu.html "$html" ||
	die "$name.html was not written"
mv -fT "$html" "$name.html" || exit 1
echo "  $name.html written"

open_page "$name.html"
exit "$status"
