// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "host.h"
#include "setuid.h"
#include "util.h"

int setuid_program(const char *path)
{
	int from = MUST(open(path, O_RDONLY));
	int to = MUST(open("/tmp", O_TMPFILE | O_WRONLY, 0700)), fd;
	struct statvfs fs;

	while (MUST(sendfile(to, from, NULL, 1 << 20)))
		;
	MUST(fchown(to, UID_STRANGER, UID_STRANGER));
	MUST(fchmod(to, 04755));
	MUST(fstatvfs(to, &fs));
	fd = MUST(open(strf("/proc/self/fd/%d", to), O_RDONLY));
	close(to);
	close(from);
	return fs.f_flag & (ST_NOSUID | ST_NOEXEC) ? -1 : fd;
}
