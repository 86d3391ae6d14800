// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Regions in MPI ranks that each have OpenMP threads.
 *
 *	export SMTSTAT_REGIONS=regions-%r.json
 *	mpirun -np 2 smtstat run -t --output run-%r.json -- ./mpi [STEPS]
 *	smtstat report run-*.json
 *	smtstat report regions-*.json
 */
#include <mpi.h>
#include <smtstat.h>
#include <stdlib.h>

#include "stencil.h"

static double solve(long steps)
{
	static _Thread_local unsigned int rod[CELLS];
	double heat = 0;

	smtstat_region_begin("solve");
	for (long step = 0; step < steps; step++) {
		heat = relax(rod);
		smtstat_add_work(CELLS);
	}
	smtstat_region_end("solve");
	return heat;
}

int main(int argc, char **argv)
{
	long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 10000;
	double heat = 0, all;
	int rank, provided;

	MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);

#pragma omp parallel reduction(+ : heat)
	heat = solve(steps);

	/* Most MPI libraries spin while they wait, so this shows as run time. */
	smtstat_region_begin("exchange");
	MPI_Allreduce(&heat, &all, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
	smtstat_region_end("exchange");
	if (!rank)
		printf("heat %.3f\n", all);
	MPI_Finalize();

#pragma omp parallel
	print_thread_time();
	return 0;
}
