#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# bench.sh [REGEX]: run the sections whose names match in guests that count
# instructions. Print the tables, and leave them as JSON in build/bench.
set -euo pipefail
# shellcheck source=tools/vm/lib.sh
. "$(dirname "$0")/../vm/lib.sh"
cd "$TOP"

ONLY=${1:-.}
OUT=build/bench
logs=()

if [[ lost =~ $ONLY ]]; then
	tools/vm/test.sh test '^lost-work$' >&2
	logs+=(build/logs/test/lost-work.log)
fi

[ ${#logs[@]} != 0 ] || die "no section matches '$ONLY'"
mkdir -p "$OUT"
tools/bench/report.py --json "$OUT/bench.json" "${logs[@]}"
