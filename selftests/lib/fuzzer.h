/* SPDX-License-Identifier: GPL-2.0 */
/* A seeded fuzzer of the ioctls. A wrong reply ends the test as failed. */
#ifndef SELFTESTS_FUZZER_H
#define SELFTESTS_FUZZER_H

#include <linux/smt_contention.h>
#include <stdbool.h>
#include <stdint.h>

/* By a command's number. */
struct fuzz_counts {
	uint64_t accepted[_IOC_NR(SMT_IOC_WATCH_NEIGHBOURS) + 1];
	uint64_t refused;
};

/* Once in a process, as root. */
void fuzzer_start(uint64_t seed);
/* Make so many calls, now as root and now as a user. */
void fuzzer_run(unsigned int calls, struct fuzz_counts *counts);
/* Close its watches and the device. */
void fuzzer_let_go(void);

/* Whether a row is sound, and holds nothing but what its fields define. */
bool row_is_clean(const struct smt_contention_row *row);

#endif
