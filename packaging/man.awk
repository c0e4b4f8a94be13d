# SPDX-License-Identifier: BSD-3-Clause
# Makes a manual page of a program's --help, or of a file that documents itself.
# The variables are name, section, version, summary and see.

function roff(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	return "\\&" text
}

function begin_description() {
	print ".fi\n.SH DESCRIPTION"
	state = "text"
}

BEGIN {
	print ".TH " toupper(name) " " section " \"\" \"kutrace\\-ng " version "\""
	print ".nh\n.ad l\n.SH NAME\n" name " \\- " summary
	print section == 1 ? ".SH SYNOPSIS\n.nf" : ".SH DESCRIPTION\n.nf"
	state = section == 1 ? "usage" : "verbatim"
}

state == "verbatim" {
	if (!/SPDX/)
		print roff($0)
	next
}

state == "usage" && (NR == 1 || /^ /) {
	print roff(substr($0, length("Usage: ") + 1))
	next
}

state == "usage" {
	begin_description()
	if (/^$/)
		next
}

/^$/ {
	state = "gap"
	next
}

# The rest of a row's text, indented far.
state == "row" && /^          / {
	sub(/^ +/, "")
	print roff($0)
	next
}

# A row: a term, then two blanks or more, then its text.
/^ / {
	sub(/^ +/, "")
	split_at = match($0, /  +/)
	print ".TP\n\\fB" roff(split_at ? substr($0, 1, split_at - 1) : $0) "\\fR"
	if (split_at)
		print roff(substr($0, split_at + RLENGTH))
	state = "row"
	next
}

{
	if (state != "text")
		print ".PP"
	print roff($0)
	state = "text"
}

END {
	print ".fi"
	if (section == 1) {
		print ".SH EXIT STATUS"
		print "Unless said otherwise above: 0 when done, 1 on failure or damaged input, 2 on wrong usage."
	}
	gsub(/ /, ", ", see)
	print ".SH SEE ALSO\n" roff(see) "\n.PP"
	print "The guide is in " roff("share/doc/kutrace-ng") ", under the folder of installation, such as /usr."
}
