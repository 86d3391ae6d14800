/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_SCRATCH_H
#define SELFTESTS_SCRATCH_H

/* Change into a new, empty directory below /tmp. */
void enter_scratch_dir(void);

#endif
