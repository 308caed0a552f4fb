#!/bin/sh
# Prints C that defines a string holding the files: embed.sh NAME FILE...
# JavaScript modules become one script, so they come in the order in which they need each other.
set -eu
name=$1
shift
text=$(sed -e '/^import .*;$/d' -e '/^import {$/,/^} from .*;$/d' -e 's/^export //' "$@")
echo "extern const char ${name}[];"
echo "const char ${name}[] ="
printf '%s\n' "$text" | od -An -v -to1 | sed -e 's/ /\\/g' -e 's/.*/"&"/'
echo ';'
