# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Completes kutrace-ng's programs in bash. Commands and options come from their --help.

_kutrace() {
	local program=$1 word=$2 asked=() choices='' i

	for ((i = 1; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		# What follows is the command to record. The function is bash-completion's.
		! declare -F _command_offset >/dev/null || _command_offset $((i + 1))
		return 0
	done
	[[ $program != *kutrace || $COMP_CWORD == 1 ]] || asked=("${COMP_WORDS[1]}")
	program=${program/#\~/$HOME}
	if [[ $word == -* ]]; then
		choices="--help $("$program" "${asked[@]}" --help 2>/dev/null | grep -o -- '--[a-z][a-z-]*')"
	elif [[ $program == *kutrace* && $COMP_CWORD == 1 || $3 == --format ]]; then
		choices=$("$program" "${asked[@]}" --help 2>/dev/null |
			grep -Eo '^  [a-z][a-z-]*(, [a-z]+)*' | tr , ' ')
	fi
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word" | sort -u)
}

complete -o default -F _kutrace kutrace kutrace_control rawtoevent eventtospan
