// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Regions in OpenMP threads. A region belongs to the thread that begins it, so
 * the calls go inside the parallel block.
 *
 *	SMTSTAT_REGIONS=stderr smtstat run -t -- ./openmp [STEPS]
 */
#include <smtstat.h>
#include <stdlib.h>

#include "stencil.h"

int main(int argc, char **argv)
{
	long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 10000;
	double heat = 0;

#pragma omp parallel reduction(+ : heat)
	{
		static _Thread_local unsigned int rod[CELLS];

		smtstat_region_begin("solve");
		for (long step = 0; step < steps; step++) {
			smtstat_region_begin("relax");
			heat = relax(rod);
			smtstat_region_end("relax");
			/* With this, lost time is observed even where there are no counters. */
			smtstat_add_work(CELLS);
		}
		smtstat_region_end("solve");
		print_thread_time();
	}
	printf("heat %.3f\n", heat);
	return 0;
}
