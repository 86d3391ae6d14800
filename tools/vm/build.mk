# SPDX-License-Identifier: GPL-2.0
#
# Everything that runs in a guest. ONLY=REGEX picks jobs by name.

.PHONY: deps test test-full test-matrix

deps:
	@tools/vm/deps.sh build headers

test:
	@tools/vm/deps.sh build guest test
	@tools/vm/test.sh test '$(ONLY)'

test-full:
	@tools/vm/deps.sh build guest test full
	@tools/vm/test.sh full '$(ONLY)'

test-matrix:
	@tools/vm/deps.sh build guest test matrix
	@tools/vm/test.sh matrix '$(ONLY)'
