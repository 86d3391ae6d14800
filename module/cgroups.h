/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SMT_CGROUPS_H
#define SMT_CGROUPS_H

#include "objects.h"

/* These need smt_records_lock. */
bool smt_cgroups_place(struct smt_task *task);
void smt_cgroups_forget(struct smt_task *task);

void smt_cgroups_removed(struct cgroup *cgrp);
void smt_cgroups_unpinned(void);

int smt_cgroups_lock(u32 *generation);
void smt_cgroups_unlock(void);
struct smt_cgroup *smt_cgroups_next(struct smt_cgroup *cgroup, u64 after_id);

void smt_cgroups_stop(void);
void smt_cgroups_exit(void);

#endif /* SMT_CGROUPS_H */
