/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SMT_ACCESS_H
#define SMT_ACCESS_H

#include <linux/dcache.h>
#include <linux/sched.h>

/* What the caller may see, besides its own tasks' times. */
struct smt_viewer {
	/* Every task, and cores, cgroups and neighbours. */
	bool host;
	bool counters;
};

int smt_access_init(void);
void smt_access_exit(void);
struct dentry *smt_proc_dentry(const char *path);
struct smt_viewer smt_viewer(void);
bool smt_may_see_own_counters(void);
bool smt_rights_within(const struct cred *lesser, const struct cred *greater);
bool smt_access_plausible(struct task_struct *p);
int smt_access_check(struct task_struct *p, bool whole_process);

#endif /* SMT_ACCESS_H */
