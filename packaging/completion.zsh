#compdef kutrace kutrace_control rawtoevent eventtospan
# SPDX-License-Identifier: BSD-3-Clause
# Completes kutrace-ng's programs in zsh. Commands and options come from their --help.

local -a ask=(${~words[1]}) choices
local dashes=${words[(i)--]}

if (( dashes < CURRENT )); then
	shift $dashes words
	(( CURRENT -= dashes ))
	_normal
	return
fi
[[ $service == kutrace ]] && (( CURRENT > 2 )) && ask+=($words[2])
if [[ $words[CURRENT] == -* ]]; then
	choices=(--help $($ask --help 2>/dev/null | grep -o -- '--[a-z][a-z-]*'))
	compadd -a choices
elif [[ $service == kutrace* && $CURRENT == 2 || $words[CURRENT-1] == --format ]]; then
	choices=($($ask --help 2>/dev/null | grep -Eo '^  [a-z][a-z-]*(, [a-z]+)*' | tr , ' '))
	compadd -a choices
else
	_files
fi
