// SPDX-License-Identifier: GPL-2.0
/* The clock of "[interval [count]]". Deadlines are absolute, so that samples do not drift. */
#include <poll.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "interval.h"
#include "util.h"

#define GRACE_SECONDS	5

static volatile sig_atomic_t interrupted;

/* The report under way is finished, unless its reader has stopped reading. */
static void on_signal(int number __maybe_unused)
{
	if (!interrupted)
		alarm(GRACE_SECONDS);
	interrupted = 1;
}

void interval_start(struct interval *interval)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	signal(SIGPIPE, SIG_IGN);
	interval->done = 0;
	interval->deadline_ns = clock_ns(CLOCK_MONOTONIC);
}

uint64_t interval_next(uint64_t deadline_ns, uint64_t period_ns, uint64_t now_ns)
{
	uint64_t missed = now_ns > deadline_ns ? (now_ns - deadline_ns) / period_ns : 0;

	return deadline_ns + (missed + 1) * period_ns;
}

static void sleep_until(uint64_t deadline_ns)
{
	sigset_t stops, usual;

	/* Blocked between the test and the sleep, so that no signal falls in that gap. */
	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	sigprocmask(SIG_BLOCK, &stops, &usual);
	while (!interrupted) {
		uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
		struct timespec left = {
			.tv_sec = (time_t)((deadline_ns - now_ns) / NSEC_PER_SEC),
			.tv_nsec = (long)((deadline_ns - now_ns) % NSEC_PER_SEC),
		};

		if (now_ns >= deadline_ns)
			break;
		ppoll(NULL, 0, &left, &usual);
	}
	sigprocmask(SIG_SETMASK, &usual, NULL);
}

bool interval_wait(struct interval *interval)
{
	if (!interval->period_ns || (interval->count && interval->done == interval->count))
		return false;
	interval->deadline_ns = interval_next(interval->deadline_ns, interval->period_ns,
					      clock_ns(CLOCK_MONOTONIC));
	sleep_until(interval->deadline_ns);
	interval->done++;
	return !interrupted;
}
