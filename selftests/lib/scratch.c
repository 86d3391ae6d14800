// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <unistd.h>

#include "scratch.h"
#include "util.h"

void enter_scratch_dir(void)
{
	char path[] = "/tmp/smt-test-XXXXXX";

	if (!mkdtemp(path) || chdir(path))
		fail_test("cannot make a directory in /tmp: %m");
}
