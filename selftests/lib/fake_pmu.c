// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fake_pmu.h"
#include "util.h"

void fake_pmu_profile(const char *line)
{
	must_write(FAKE_PMU_DIR "profiles", line);
}

struct fake_truth fake_pmu_truth(pid_t tid)
{
	FILE *file = fopen(FAKE_PMU_DIR "truth", "re");
	struct fake_truth t;
	pid_t found;

	while (file && fscanf(file, "%d %" SCNu64 "%" SCNu64 "%" SCNu64 "%" SCNu64 "%" SCNu64
			      "%" SCNu64, &found, &t.run_ns, &t.overlap_ns, &t.lost_ns, &t.cycles,
			      &t.instructions, &t.stalls) == 7) {
		if (found == tid) {
			fclose(file);
			return t;
		}
	}
	fail_test("the fake PMU does not know thread %d", tid);
}

unsigned int fake_pmu_held(void)
{
	return read_number(FAKE_PMU_DIR "held", "");
}

int perf_open(uint64_t config, pid_t tid, int cpu, bool pinned)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = config,
		.pinned = pinned,
	};

	return (int)syscall(SYS_perf_event_open, &attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

uint64_t perf_read(int fd)
{
	uint64_t count;

	if (read(fd, &count, sizeof(count)) != sizeof(count))
		fail_test("the perf event has no counter");
	return count;
}
