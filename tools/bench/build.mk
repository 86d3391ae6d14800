# SPDX-License-Identifier: GPL-2.0
#
# The benchmarks. ONLY=REGEX picks sections by name.

.PHONY: bench

bench:
	@tools/vm/deps.sh build guest bench
	@tools/bench/bench.sh '$(ONLY)'
