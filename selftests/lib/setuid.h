/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_SETUID_H
#define SELFTESTS_SETUID_H

/* A nameless copy of a program that runs as UID_STRANGER, or -1 if /tmp allows none. */
int setuid_program(const char *path);

#endif
