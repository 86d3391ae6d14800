// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "util.h"

static void __printf(1, 0) vnote(const char *fmt, va_list args)
{
	char line[1024];

	vsnprintf(line, sizeof(line), fmt, args);
	dprintf(STDERR_FILENO, "# %s\n", line);
}

void note(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vnote(fmt, args);
	va_end(args);
}

void fail_test(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vnote(fmt, args);
	va_end(args);
	_exit(1);
}

long must_succeed(long result, const char *call, const char *file, int line)
{
	if (result < 0)
		fail_test("%s:%d: %s: %s", file, line, call, strerror(errno));
	return result;
}

int errno_of(long result)
{
	return result < 0 ? errno : 0;
}

const char *strf(const char *fmt, ...)
{
	static __thread char ring[16][PATH_MAX];
	static __thread unsigned int next;
	char *buf = ring[next++ % 16];
	va_list args;

	va_start(args, fmt);
	vsnprintf(buf, PATH_MAX, fmt, args);
	va_end(args);
	return buf;
}

static uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	MUST(clock_gettime(clock, &now));
	return now.tv_sec * NS_PER_SEC + now.tv_nsec;
}

uint64_t monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

uint64_t thread_clock_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

uint64_t process_clock_ns(pid_t pid)
{
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock))
		fail_test("process %d has no clock", pid);
	return clock_ns(clock);
}

void sleep_ms(unsigned int ms)
{
	struct timespec left = { ms / 1000, ms % 1000 * (long)NS_PER_MS };

	while (nanosleep(&left, &left) && errno == EINTR)
		;
}

void spin_briefly(void)
{
	for (int i = 0; i < 50; i++)
		__asm__ volatile(".rept 400\n\tnop\n\t.endr");
}

void burn_ms(unsigned int ms)
{
	uint64_t end = thread_clock_ns() + ms * NS_PER_MS;

	while (thread_clock_ns() < end)
		spin_briefly();
}

double percent(uint64_t part, uint64_t whole)
{
	return 100.0 * (double)part / (double)whole;
}

int read_text(const char *path, char *buf, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), err;
	size_t len = 0;
	ssize_t got;

	buf[0] = '\0';
	if (fd < 0)
		return errno;
	while ((got = read(fd, buf + len, size - 1 - len)) > 0)
		len += got;
	buf[len] = '\0';
	err = errno_of(got);
	close(fd);
	return err;
}

int write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC), err;

	if (fd < 0)
		return errno;
	err = errno_of(write(fd, text, strlen(text)));
	close(fd);
	return err;
}

void must_write(const char *path, const char *value)
{
	int err = write_text(path, value);

	if (err)
		fail_test("writing '%s' to %s: %s", value, path, strerror(err));
}

bool path_exists(const char *path)
{
	return !access(path, F_OK);
}

uint64_t read_number(const char *path, const char *label)
{
	char text[16384];
	int err = read_text(path, text, sizeof(text));
	const char *at = strstr(text, label);

	if (err || !at)
		fail_test("no '%s' in %s: %s", label, path, strerror(err));
	return strtoull(at + strlen(label), NULL, 10);
}

void *shared_alloc(size_t size)
{
	void *mem = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (mem == MAP_FAILED)
		fail_test("mmap: %s", strerror(errno));
	return mem;
}

pid_t fork_child(void)
{
	pid_t pid = (pid_t)MUST(fork());

	if (!pid)
		MUST(prctl(PR_SET_PDEATHSIG, SIGKILL));
	return pid;
}

int wait_child(pid_t pid)
{
	int status;

	MUST(TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)));
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

void kill_child(pid_t pid)
{
	MUST(kill(pid, SIGKILL));
	wait_child(pid);
}

char task_state(pid_t tid)
{
	char text[1024];
	const char *end;

	if (read_text(strf("/proc/%d/task/%d/stat", tid, tid), text, sizeof(text)))
		return 0;
	end = strrchr(text, ')');
	return end ? end[2] : 0;
}
