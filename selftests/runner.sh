#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# runner NAME..: run the programs NAME_test that lie beside this one, and join
# their results into one stream. A NAME may carry the harness's filters, as in
# "overlap -t alone". The status is 1 if a test failed, and 4 if all skipped.
set -u
shopt -s lastpipe

total=0 failed=0 skipped=0

# report VERDICT TEXT
report() {
	echo "$1 $((++total)) $2"
	if [ "$1" != ok ]; then
		failed=$((failed + 1))
	elif [[ $2 == *'# SKIP'* ]]; then
		skipped=$((skipped + 1))
	fi
}

run_program() {
	local name=${1%_test} first=$total failed_before=$failed planned=0 line status
	shift

	"${0%/*}/${name}_test" "$@" 2>&1 | while IFS= read -r line; do
		case $line in
		'ok '*) report ok "$name: ${line#ok * }" ;;
		'not ok '*) report 'not ok' "$name: ${line#not ok * }" ;;
		1..[0-9]*) planned=${line#1..} planned=${planned%% *} ;;
		'TAP version'* | '# Totals:'* | '# Starting '* | '# PASSED:'* | '# FAILED:'*) ;;
		'#  RUN '* | '#            OK '*) ;;
		'#'*) echo "$line" ;;
		*) echo "# $line" ;;
		esac
	done
	status=${PIPESTATUS[0]}
	if ((!planned || planned != total - first || (status && failed == failed_before))); then
		report 'not ok' "$name: status $status after $((total - first)) of $planned tests"
	fi
}

if [ $# = 0 ]; then
	echo "usage: runner 'NAME [FILTER..]'.." >&2
	exit 2
fi
echo "TAP version 13"
for spec; do
	read -ra words <<<"$spec"
	run_program "${words[@]}"
done
echo "1..$total"
echo "# Totals: pass:$((total - failed - skipped)) fail:$failed skip:$skipped"
exit $((failed ? 1 : skipped == total ? 4 : 0))
