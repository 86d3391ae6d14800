/* SPDX-License-Identifier: GPL-2.0 */
/* Pods as a kubelet lays them out, and commands in the shell. Nothing here needs to be freed. */
#ifndef SELFTESTS_PODS_H
#define SELFTESTS_PODS_H

#include "util.h"

struct pod {
	const char *uid;
	const char *cgroup;		/* a full path */
	const char *container;		/* the cgroup of its one container, "main" */
	const char *container_id;
};

/* Make its cgroups, and its entries in a log directory that smtstat is then told to read. */
struct pod pod_create(const char *namespace, const char *name);

/* A new directory, which is removed when the calling process ends. */
const char *scratch_dir(void);

/* What smtstat calls the cgroup at a full path. */
const char *cgroup_name(const char *path);

/* The output of a shell command, which must succeed. */
char *shell(const char *fmt, ...) __printf(1, 2);

#endif
