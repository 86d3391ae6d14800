// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "host.h"
#include "pods.h"

char *shell(const char *fmt, ...)
{
	char *command, *out = NULL;
	size_t size = 0;
	va_list args;
	FILE *pipe;

	va_start(args, fmt);
	MUST(vasprintf(&command, fmt, args));
	va_end(args);
	pipe = popen(command, "re"); /* NOLINT(cert-env33-c) */
	if (!pipe)
		fail_test("cannot run %s", command);
	if (getdelim(&out, &size, '\0', pipe) < 0)
		out = "";
	if (pclose(pipe))
		fail_test("failed: %s: %s", command, out);
	free(command);
	return out;
}

const char *scratch_dir(void)
{
	char *dir = strdup("/tmp/smt-test-XXXXXX");
	struct pollfd owner = { (int)MUST(syscall(SYS_pidfd_open, getpid(), 0)), POLLIN, 0 };

	if (!dir || !mkdtemp(dir))
		fail_test("cannot make a directory: %m");
	/* In a session of its own, so that it outlives a test that is killed. */
	if (!MUST(fork())) {
		setsid();
		poll(&owner, 1, -1);
		execlp("rm", "rm", "-rf", dir, NULL);
		_exit(1);
	}
	close(owner.fd);
	return dir;
}

const char *cgroup_name(const char *path)
{
	return path + strlen(CGROUP_ROOT);
}

struct pod pod_create(const char *namespace, const char *name)
{
	static const char *kubepods, *logs;
	static unsigned int count;
	struct pod pod;

	if (!count++) {
		kubepods = cgroup_create(NULL, "kubepods.slice");
		logs = scratch_dir();
		MUST(mkdir(strf("%s/pods", logs), 0755));
		MUST(mkdir(strf("%s/containers", logs), 0755));
		MUST(setenv("SMTSTAT_LOG_DIR", logs, 1));
	}
	pod.uid = strdup(strf("%08x-1111-4222-8333-444455556666", count));
	pod.container_id = strdup(strf("%064x", count));
	pod.cgroup = cgroup_create(kubepods, strf("kubepods-pod%08x_1111_4222_8333_%s.slice", count,
						  "444455556666"));
	pod.container = cgroup_create(pod.cgroup,
				      strf("cri-containerd-%s.scope", pod.container_id));
	MUST(mkdir(strf("%s/pods/%s_%s_%s", logs, namespace, name, pod.uid), 0755));
	MUST(symlink("0.log", strf("%s/containers/%s_%s_main-%s.log", logs, name, namespace,
				   pod.container_id)));
	return pod;
}
