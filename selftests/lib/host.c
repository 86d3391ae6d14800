// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host.h"
#include "rows.h"
#include "util.h"

#define MAX_CHANGES	256

struct change {
	enum { CHANGE_FILE, CHANGE_CGROUP } kind;
	char path[512];
	char old[64];
};

/* Shared, so that the harness's parent can clean up after a test that died. */
static struct {
	unsigned int count;
	bool reloaded;
	struct change change[MAX_CHANGES];
} *journal;

static void __attribute__((constructor)) journal_init(void)
{
	journal = shared_alloc(sizeof(*journal));
}

static struct change *journal_add(int kind, const char *path)
{
	struct change *change = &journal->change[journal->count];

	if (journal->count == MAX_CHANGES)
		fail_test("over %d changes to the host", MAX_CHANGES);
	journal->count++;
	change->kind = kind;
	snprintf(change->path, sizeof(change->path), "%s", path);
	return change;
}

static bool journal_has(const char *path)
{
	for (unsigned int i = 0; i < journal->count; i++)
		if (!strcmp(journal->change[i].path, path))
			return true;
	return false;
}

void host_set(const char *path, const char *value)
{
	if (!journal_has(path)) {
		struct change *change = journal_add(CHANGE_FILE, path);

		read_text(path, change->old, sizeof(change->old));
	}
	must_write(path, value);
}

void cpu_set_online(int cpu, int online)
{
	host_set(strf("/sys/devices/system/cpu/cpu%d/online", cpu), online ? "1" : "0");
}

int module_load(const char *name, const char *params)
{
	char *dir = strdupa(getenv("SMT_MODULE") ?: "");
	int fd = open(strf("%s/%s.ko", dirname(dir), name), O_RDONLY | O_CLOEXEC), err;

	if (fd < 0)
		return errno;
	journal->reloaded |= !strcmp(name, "smt_contention");
	err = ERRNO_OF(syscall(SYS_finit_module, fd, params, 0));
	close(fd);
	return err;
}

int module_unload(const char *name)
{
	journal->reloaded |= !strcmp(name, "smt_contention");
	return ERRNO_OF(syscall(SYS_delete_module, name, O_NONBLOCK));
}

void module_remove(void)
{
	int err;

	device_close();
	/* A task that was just killed may still hold the device. */
	if (!EVENTUALLY((err = module_unload("smt_contention")) == 0 || err == ENOENT))
		fail_test("unloading the module: %s", strerror(err));
}

void module_reload(const char *params)
{
	int err;

	module_remove();
	err = module_load("smt_contention", params);
	if (err)
		fail_test("loading the module with '%s': %s", params, strerror(err));
}

void host_restore(void)
{
	if (getpgrp() == getpid()) {
		signal(SIGTERM, SIG_IGN);
		kill(0, SIGTERM);
	}
	while (journal->count) {
		const struct change *change = &journal->change[--journal->count];

		if (change->kind == CHANGE_CGROUP)
			cgroup_remove(change->path);
		else if (path_exists(change->path))
			must_write(change->path, change->old);
	}
	if (journal->reloaded) {
		const char *params = getenv("SMT_LOAD");

		module_reload(params && strcmp(params, "no") ? params : "");
	}
	journal->reloaded = false;
}

const char *cgroup_create(const char *parent, const char *name)
{
	const char *path = parent ? strf("%s/%s", parent, name) :
				    strf(CGROUP_ROOT "/smt-test-%d-%s", getpid(), name);

	MUST(mkdir(path, 0755));
	return journal_add(CHANGE_CGROUP, path)->path;
}

void cgroup_enter(const char *path, pid_t pid)
{
	must_write(strf("%s/cgroup.procs", path), strf("%d", pid));
}

void cgroup_remove(const char *path)
{
	/* Its last task leaves it a moment after the kill. */
	if (!EVENTUALLY(!rmdir(path) || errno == ENOENT))
		fail_test("cannot remove %s", path);
}

uint64_t cgroup_id(const char *path)
{
	struct stat st;

	MUST(stat(path, &st));
	return st.st_ino;
}

uint64_t cgroup_usage_ns(const char *path)
{
	return read_number(strf("%s/cpu.stat", path), "usage_usec ") * 1000;
}

pid_t fork_pid_namespace(void)
{
	pid_t pid = fork_child();

	if (pid)
		return pid;
	/* In a middle process, since unshare() affects all of the caller's later children. */
	MUST(unshare(CLONE_NEWPID | CLONE_NEWNS));
	pid = fork_child();
	if (pid)
		_exit(wait_child(pid));
	MUST(mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL));
	MUST(mount("proc", "/proc", "proc", 0, NULL));
	return 0;
}

void set_next_pid(pid_t pid)
{
	must_write("/proc/sys/kernel/ns_last_pid", strf("%d", pid - 1));
}

void become_user(uid_t uid)
{
	int death_signal;

	MUST(prctl(PR_GET_PDEATHSIG, &death_signal));
	MUST(setgroups(0, NULL));
	MUST(setresgid(uid, uid, uid));
	MUST(setresuid(uid, uid, uid));
	/* The change of user has reset both. */
	MUST(prctl(PR_SET_DUMPABLE, 1));
	MUST(prctl(PR_SET_PDEATHSIG, death_signal));
}

void become_user_with(uid_t uid, int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct caps[_LINUX_CAPABILITY_U32S_3] = {};

	caps[CAP_TO_INDEX(capability)].permitted = CAP_TO_MASK(capability);
	caps[CAP_TO_INDEX(capability)].effective = CAP_TO_MASK(capability);
	MUST(prctl(PR_SET_KEEPCAPS, 1));
	become_user(uid);
	MUST(syscall(SYS_capset, &header, caps));
}
