#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# In a guest: run the KUnit suites, and print their cases as one flat KTAP list.
set -euo pipefail

insmod "$(dirname "$SMT_MODULE")/smt_kunit.ko"
dmesg -t | awk '
	/^ +(not )?ok [0-9]+ / { sub(/^ +/, ""); sub(/ok [0-9]+/, "ok " ++cases); print; next }
	/^ +[^ ]/ && !/KTAP|1\.\./ { print "#", $0 }
	/^not ok/ { failed = 1 }
	END { print "1.." cases + 0; exit failed }'
rmmod smt_kunit
