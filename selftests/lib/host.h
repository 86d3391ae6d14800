/* SPDX-License-Identifier: GPL-2.0 */
/* Changes to the host, each of which host_restore() takes back, and privilege. */
#ifndef SELFTESTS_HOST_H
#define SELFTESTS_HOST_H

#include <stdint.h>
#include <sys/types.h>

#define CGROUP_ROOT	"/sys/fs/cgroup"
#define MODULE_PARAMS	"/sys/module/smt_contention/parameters/"

#define UID_USER	1000
#define UID_STRANGER	65534

/* Write a sysctl, a parameter or the like. */
void host_set(const char *path, const char *value);
void cpu_set_online(int cpu, int online);
/* Kill the test's process group, and undo its changes, latest first. */
void host_restore(void);

/* Load $SMT_MODULE, or a module that lies beside it. These return 0 or an errno. */
int module_load(const char *name, const char *params);
int module_unload(const char *name);
/* Unload smt_contention if it is loaded. */
void module_remove(void);
/* That, and load it with these parameters. */
void module_reload(const char *params);

/* Make a cgroup below @parent, or below the root for NULL. Returns its full path. */
const char *cgroup_create(const char *parent, const char *name);
void cgroup_enter(const char *path, pid_t pid);
void cgroup_remove(const char *path);
uint64_t cgroup_id(const char *path);
uint64_t cgroup_usage_ns(const char *path);

/* Like fork_child(), but the child is PID 1 of a new namespace, with its own /proc. */
pid_t fork_pid_namespace(void);
/* Make the next task of the caller's PID namespace get this ID. */
void set_next_pid(pid_t pid);

/* Become an ordinary, dumpable process of that user, for good. */
void become_user(uid_t uid);
/* The same, but keep one capability. */
void become_user_with(uid_t uid, int capability);

#endif
