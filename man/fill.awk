# awk -f fill.awk ANSWER PAGE.in
# ANSWER is what `gpuprof --help` or `gpuprof list options` printed. Its sections, as roff, replace
# the lines @Subcommands@, @Options@, @Examples@ or @Keys@ of the page.

function roff(text) {
	gsub(/\\/, "\\\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/\|/, "|\\:", text)
	return "\\&" text
}

function add(line) {
	parts[part] = parts[part] line "\n"
}

function add_item(term, about) {
	add(".TP\n\\fB" roff(term) "\\fR")
	if (about != "")
		add(roff(about))
}

function take_key(    name) {
	name = $1 == ";" ? $2 : $1
	add_item(name " = " syntax, about)
	if (is_default)
		add(".br\nDefault: " roff(substr($0, index($0, "=") + 2)))
	about = syntax = ""
}

function take_option_line() {
	if (/^\[/) {
		add(".SS " $0)
	} else if (syntax != "") {
		take_key()
	} else if (about != "") {
		syntax = substr($0, 5)
		is_default = sub(/, from the default$/, "", syntax)
		sub(/, from .*/, "", syntax)
	} else {
		about = substr($0, 3)
	}
}

# A term and what it does are parted by two blanks, or by a line's end and a deep indent.
function take_help_line(    text) {
	text = $0
	sub(/^ +/, "", text)
	if (part == "Examples" || /^          /) {
		add(roff(text))
	} else if (!match(text, /  +/)) {
		add_item(text, "")
	} else if (substr(text, RSTART + RLENGTH, 1) == "-") {
		add_item(substr(text, 1, RSTART - 1) "; " substr(text, RSTART + RLENGTH), "")
	} else {
		add_item(substr(text, 1, RSTART - 1), substr(text, RSTART + RLENGTH))
	}
}

NR == FNR {
	if (/^\[/ || part == "Keys") {
		part = "Keys"
		take_option_line()
	} else if (/^[A-Z][a-z]*:$/) {
		part = substr($0, 1, length($0) - 1)
	} else if (/^[A-Z].*:$/) {
		add(".SS " substr($0, 1, length($0) - 1))
	} else if (/^ /) {
		take_help_line()
	}
	next
}

/^@[A-Z][a-z]*@$/ {
	printf "%s", parts[substr($0, 2, length($0) - 2)]
	next
}

{
	gsub(/@version@/, version)
	gsub(/@sysconfdir@/, sysconfdir)
	gsub(/@docdir@/, docdir)
	gsub(/@plugindir@/, plugindir)
	print
}
