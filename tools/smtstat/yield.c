// SPDX-License-Identifier: GPL-2.0
/* Which yield stands in where nothing was observed. */
#include "util.h"
#include "yield.h"

struct yield yield_lookup(const char *comm __maybe_unused)
{
	return assumed_yield;
}

void usage_estimate(struct usage *usage)
{
	struct yield yield = yield_lookup(usage->comm[0] ? usage->comm : NULL);

	usage->lost = estimate_lost(&usage->row, &yield);
}
