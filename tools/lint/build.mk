# SPDX-License-Identifier: GPL-2.0

.PHONY: lint

lint:
	@tools/vm/deps.sh build guest lint
	@tools/lint/lint.sh '$(ONLY)'
