/* SPDX-License-Identifier: GPL-2.0 */
/* What must hold at any moment, whatever the machine does. A breach ends the test as failed. */
#ifndef SELFTESTS_CHECKER_H
#define SELFTESTS_CHECKER_H

/* Every thread, process, cgroup and core, against the last call's. Returns how many rows. */
unsigned int check_all_rows(void);
/* A process, whose threads partly exit, against their sum. */
void check_process_sum(void);

#endif
