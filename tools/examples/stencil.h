/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The work that the examples measure: heat spreading along a rod. */
#ifndef EXAMPLES_STENCIL_H
#define EXAMPLES_STENCIL_H

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define CELLS	20000

/* One step in time. The rod is in millidegrees. Returns the degrees near its heated end. */
static inline double relax(unsigned int *rod)
{
	rod[0] = 100000;
	for (int i = 1; i < CELLS - 1; i++)
		rod[i] = (rod[i - 1] + rod[i + 1]) / 2;
	return rod[1] / 1000.0;
}

/* The kernel's own count of the calling thread's run time, to hold smtstat's against. */
static inline void print_thread_time(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	printf("thread %d ran %lld ns\n", (int)gettid(), used.tv_sec * 1000000000LL + used.tv_nsec);
	fflush(stdout);
}

#endif /* EXAMPLES_STENCIL_H */
