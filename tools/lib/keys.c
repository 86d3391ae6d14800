// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The names of the keys, as the proc file spells them. */
#include <string.h>

#include "internal.h"

static const char *const key_names[] = {
	[SMT_KEY_RUN_NS] = "run_ns",
	[SMT_KEY_OVERLAP_NS] = "overlap_ns",
	[SMT_KEY_OVERLAP_KERNEL_NS] = "overlap_kernel_ns",
	[SMT_KEY_OVERLAP_SELF_NS] = "overlap_self_ns",
	[SMT_KEY_OVERLAP_CGROUP_NS] = "overlap_cgroup_ns",
	[SMT_KEY_OVERLAP_OTHER_NS] = "overlap_other_ns",
	[SMT_KEY_SWITCHES] = "switches",
	[SMT_KEY_CYCLES] = "cycles",
	[SMT_KEY_CYCLES_NS] = "cycles_ns",
	[SMT_KEY_INSTRUCTIONS] = "instructions",
	[SMT_KEY_INSTRUCTIONS_NS] = "instructions_ns",
	[SMT_KEY_STALL_CYCLES] = "stall_cycles",
	[SMT_KEY_STALL_CYCLES_NS] = "stall_cycles_ns",
	[SMT_KEY_STALL_PROXY_CYCLES] = "stall_proxy_cycles",
	[SMT_KEY_STALL_PROXY_CYCLES_NS] = "stall_proxy_cycles_ns",
	[SMT_KEY_APERF] = "aperf",
	[SMT_KEY_APERF_NS] = "aperf_ns",
	[SMT_KEY_MPERF] = "mperf",
	[SMT_KEY_MPERF_NS] = "mperf_ns",
	[SMT_KEY_ONE_THREAD_TICKS] = "one_thread_ticks",
	[SMT_KEY_ONE_THREAD_TICKS_NS] = "one_thread_ticks_ns",
	[SMT_KEY_UNHALTED_TICKS] = "unhalted_ticks",
	[SMT_KEY_UNHALTED_TICKS_NS] = "unhalted_ticks_ns",
	[SMT_KEY_DISTRIBUTED_CYCLES] = "distributed_cycles",
	[SMT_KEY_DISTRIBUTED_CYCLES_NS] = "distributed_cycles_ns",
	[SMT_KEY_CONTENTION_SLOTS] = "contention_slots",
	[SMT_KEY_CONTENTION_SLOTS_NS] = "contention_slots_ns",
	[SMT_KEY_NOT_SELECTED_CYCLES] = "not_selected_cycles",
	[SMT_KEY_NOT_SELECTED_CYCLES_NS] = "not_selected_cycles_ns",
	[SMT_KEY_SINGLE_THREAD_CYCLES] = "single_thread_cycles",
	[SMT_KEY_SINGLE_THREAD_CYCLES_NS] = "single_thread_cycles_ns",
	[SMT_KEY_MATCHED_NS] = "matched_ns",
	[SMT_KEY_MATCHED_OVERLAP_NS] = "matched_overlap_ns",
	[SMT_KEY_MATCHED_SPEED_NS] = "matched_speed_ns",
	[SMT_KEY_MATCHED_SPEED_SQ_NS] = "matched_speed_sq_ns",
	[SMT_KEY_ALONE_INSTRUCTIONS] = "alone_instructions",
	[SMT_KEY_SHARED_INSTRUCTIONS] = "shared_instructions",
	[SMT_KEY_ALONE_CYCLES] = "alone_cycles",
	[SMT_KEY_SHARED_CYCLES] = "shared_cycles",
	[SMT_KEY_ALONE_STALLS] = "alone_stalls",
	[SMT_KEY_SHARED_STALLS] = "shared_stalls",
	[SMT_KEY_WORK_MATCHED_NS] = "work_matched_ns",
	[SMT_KEY_WORK_MATCHED_OVERLAP_NS] = "work_matched_overlap_ns",
	[SMT_KEY_WORK_MATCHED_SPEED_NS] = "work_matched_speed_ns",
	[SMT_KEY_WORK_MATCHED_SPEED_SQ_NS] = "work_matched_speed_sq_ns",
	[SMT_KEY_ALONE_WORK] = "alone_work",
	[SMT_KEY_SHARED_WORK] = "shared_work",
	[SMT_KEY_FOREIGN_NS] = "foreign_ns",
};

_Static_assert(sizeof(key_names) / sizeof(key_names[0]) == SMT_NR_KEYS, "a key has no name");

const char *smtstat_key_name(unsigned int key)
{
	return key < SMT_NR_KEYS ? key_names[key] : NULL;
}

int smtstat_key_by_name(const char *name)
{
	for (int key = 0; key < SMT_NR_KEYS; key++)
		if (!strcmp(key_names[key], name))
			return key;
	return -ENOENT;
}
