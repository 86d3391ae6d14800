/* SPDX-License-Identifier: GPL-2.0 */
/* Which yield stands in where nothing was observed. */
#ifndef SMTSTAT_YIELD_H
#define SMTSTAT_YIELD_H

#include "model.h"

/* For the program named @comm, or for the host as a whole if that is NULL. */
struct yield yield_lookup(const char *comm);

/* Set the lost time of @usage from its row. */
void usage_estimate(struct usage *usage);

#endif /* SMTSTAT_YIELD_H */
