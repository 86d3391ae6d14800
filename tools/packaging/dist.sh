#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# dist.sh NAME DIR: pack the source, as it is now, into DIR/NAME.tar.gz.
# The same source gives the same bytes.
set -euo pipefail
name=$1 out=$2

if [ -e .git ]; then
	sources() { git ls-files -z; }
	: "${SOURCE_DATE_EPOCH:=$(git log -1 --format=%ct)}"
else
	sources() {
		find . \( -path ./build -o -samefile "$out" \) -prune -o ! -type d -printf '%P\0'
	}
	: "${SOURCE_DATE_EPOCH:=$(stat -c %Y VERSION)}"
fi

mkdir -p "$out"
sources | LC_ALL=C sort -z |
	tar -c --null -T - --transform "s|^|$name/|S" --mtime "@$SOURCE_DATE_EPOCH" \
		--owner 0 --group 0 --numeric-owner --mode u=rwX,go=rX |
	gzip -9n >"$out/$name.tar.gz.$$"
mv "$out/$name.tar.gz.$$" "$out/$name.tar.gz"
echo "$out/$name.tar.gz"
