/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SMT_INTERVAL_H
#define SMT_INTERVAL_H

#include "objects.h"

/* One look at a CPU's counters. */
struct smt_reading {
	unsigned long valid;
	u64 value[SMT_NR_COUNTERS];
};

/* The time since a CPU's last reading. Used on that CPU, with interrupts off. */
struct smt_interval {
	struct smt_reading start;
	/* Only compared: whose run and overlap time stood at these values. */
	const struct smt_task *task;
	u64 run_ns;
	u64 overlap_ns;
	/* It began with a switch. */
	bool cold;
};

void smt_interval_close(const struct smt_interval *interval, const struct smt_reading *end,
			struct smt_task *task, bool paired, unsigned long *proven);

/* Start an interval of @task, which may be NULL, on those of @counters that were read. */
static inline void smt_interval_open(struct smt_interval *interval, const struct smt_reading *start,
				     unsigned long counters, const struct smt_task *task, bool cold)
{
	interval->start = *start;
	interval->start.valid &= counters;
	interval->task = task;
	interval->cold = cold;
	if (task) {
		interval->run_ns = task->counts.run_ns;
		interval->overlap_ns = smt_counts_overlap(&task->counts);
	}
}

#endif /* SMT_INTERVAL_H */
