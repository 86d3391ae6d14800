// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "host.h"
#include "kernel_log.h"
#include "util.h"

#define KMEMLEAK "/sys/kernel/debug/kmemleak"

int open_kernel_log(void)
{
	int fd = MUST(open("/dev/kmsg", O_RDONLY | O_NONBLOCK));

	MUST(lseek(fd, 0, SEEK_END));
	return fd;
}

int times_said(int log, const char *word)
{
	char record[2048];
	int count = 0;
	ssize_t len;

	while ((len = read(log, record, sizeof(record) - 1)) > 0) {
		record[len] = '\0';
		count += strstr(record, "smt_contention: ") && strstr(record, word);
	}
	return count;
}

void stop_background_leak_scans(void)
{
	/* It fails if kmemleak is off. */
	write_text(KMEMLEAK, "scan=off");
}

void unload_and_scan_for_leaks(void)
{
	char leaks[4096];

	module_remove();

	/* An object is reported once it is five seconds old, and unchanged between two scans. */
	if (write_text(KMEMLEAK, "scan")) {
		note("kmemleak is off: leaks may go unseen");
		return;
	}
	sleep_ms(5000);
	must_write(KMEMLEAK, "scan");
	if (read_text(KMEMLEAK, leaks, sizeof(leaks)) || leaks[0])
		fail_test("kmemleak: %s", leaks);
	note("kmemleak has scanned twice");
}
