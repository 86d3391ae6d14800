// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Regions in C++: a smtstat_scope ends its region however the block is left.
 *
 *	SMTSTAT_REGIONS=stderr ./scopes
 */
#include <smtstat.h>

#include <stdexcept>
#include <thread>
#include <vector>

#include "stencil.h"

static void relax_until(std::vector<unsigned int> &rod, double heat)
{
	smtstat_scope region("relax");

	for (int step = 0; step < 50; step++)
		if (relax(rod.data()) >= heat)
			return;
	throw std::runtime_error("still too cold");
}

static void solve(double heat)
{
	smtstat_scope region("solve");
	std::vector<unsigned int> rod(CELLS);

	try {
		relax_until(rod, heat);
		printf("reached %g\n", heat);
	} catch (const std::runtime_error &error) {
		printf("%s for %g\n", error.what(), heat);
	}
}

int main()
{
	std::thread other(solve, 80);

	solve(100);
	other.join();
	return 0;
}
