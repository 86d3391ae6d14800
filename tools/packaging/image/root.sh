#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# root.sh SMTSTAT DIR: fill DIR with the container image's files. Those are
# smtstat, setpriv to shed privilege, modprobe for the init container, and their
# libraries. There is no shell, and nothing that is setuid.
set -euo pipefail
smtstat=$1 root=$2
PATH=$PATH:/usr/sbin:/sbin

for program in "$smtstat" "$(command -v setpriv)" "$(command -v modprobe)"; do
	install -D -s -t "$root/usr/bin" "$program"
	ldd "$program" | grep -oE '/[^ ]+' | while read -r library; do
		install -D "$library" "$root$library"
	done
done
mkdir -p "$root"/{dev,proc,sys,var/log}
