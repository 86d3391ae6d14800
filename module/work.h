/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SMT_WORK_H
#define SMT_WORK_H

#include <linux/types.h>

int smt_work_add(u64 units);

#endif /* SMT_WORK_H */
