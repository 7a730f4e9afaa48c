#!/bin/sh
# Usage: embed.sh FILE...
# Prints the C source of hs_web_files, which holds the page's sources. See html/document.h.
set -eu

echo '#include "decoder/output/html/document.h"'
echo 'const struct hs_web_file hs_web_files[] = {'
for file; do
	echo "{ \"${file##*/}\", (const unsigned char[]){"
	od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
	echo "0 }, $(wc -c <"$file") },"
done
echo '{ 0 } };'
