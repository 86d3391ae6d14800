/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Clocks, small files and children. Throughout the library, a helper that has
 * no error to return ends the test as failed when it cannot do its job.
 */
#ifndef SELFTESTS_UTIL_H
#define SELFTESTS_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define NS_PER_MS	1000000ULL
#define NS_PER_SEC	1000000000ULL

#define __printf(a, b)	__attribute__((format(printf, a, b)))

/* Print a diagnostic line. */
void note(const char *fmt, ...) __printf(1, 2);
_Noreturn void fail_test(const char *fmt, ...) __printf(1, 2);

/* The value of a call that must not be negative. */
#define MUST(call) must_succeed((long)(call), #call, __FILE__, __LINE__)
long must_succeed(long result, const char *call, const char *file, int line);

/* The errno of a call that returns -1 on failure, or 0. */
#define ERRNO_OF(call) errno_of((long)(call))
int errno_of(long result);

/* Poll until the condition holds. False if it did not within 20 seconds. */
#define EVENTUALLY(condition) ({						\
	uint64_t deadline__ = monotonic_ns() + 20 * NS_PER_SEC;			\
	bool holds__;								\
										\
	while (!(holds__ = (condition)) && monotonic_ns() < deadline__)		\
		sleep_ms(2);							\
	holds__;								\
})

/* A string that lasts for the calling thread's next 15 calls. */
const char *strf(const char *fmt, ...) __printf(1, 2);

uint64_t monotonic_ns(void);
uint64_t thread_clock_ns(void);
/* The CPU time of all threads that a process has had. */
uint64_t process_clock_ns(pid_t pid);
void sleep_ms(unsigned int ms);
/* About 20,000 instructions, of a kind that costs an emulator next to nothing. */
void spin_briefly(void);
/* Spin until this thread has had so much more CPU time. */
void burn_ms(unsigned int ms);
double percent(uint64_t part, uint64_t whole);

/* These two return 0 or an errno. */
int read_text(const char *path, char *buf, size_t size);
int write_text(const char *path, const char *text);
void must_write(const char *path, const char *value);
bool path_exists(const char *path);
/* The number that follows @label in a file; "" gives the first. */
uint64_t read_number(const char *path, const char *label);

/* Zeroed memory that children share. */
void *shared_alloc(size_t size);
/* Like fork(), but the child does not outlive its parent. */
pid_t fork_child(void);
/* The child's exit status, or 128 plus its signal. */
int wait_child(pid_t pid);
void kill_child(pid_t pid);
/* The state letter in /proc/TID/stat, or 0 if there is no such task. */
char task_state(pid_t tid);

#endif
