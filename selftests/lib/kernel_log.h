/* SPDX-License-Identifier: GPL-2.0 */
/* What the kernel has to say about the module. */
#ifndef SELFTESTS_KERNEL_LOG_H
#define SELFTESTS_KERNEL_LOG_H

int open_kernel_log(void);
/* How many of the module's messages, since the log was opened or last asked, hold a word. */
int times_said(int log, const char *word);
/* Under load, kmemleak's own thread starves inside RCU, and the kernel reports a stall. */
void stop_background_leak_scans(void);
/* Unload the module, and fail the test if kmemleak is on and finds anything. */
void unload_and_scan_for_leaks(void);

#endif
