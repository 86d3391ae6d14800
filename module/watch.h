/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SMT_WATCH_H
#define SMT_WATCH_H

#include "objects.h"

struct smt_watch *smt_watch_create(const struct smt_contention_watch *request);
int smt_watch_recheck_member(struct smt_watch *watch, u64 seq);
int smt_watch_recheck(struct smt_watch *watch);
void smt_watch_stop(struct smt_watch *watch);
void smt_watch_destroy(struct smt_watch *watch);

/* SMT_IOC_WATCH */
int smt_watch_open(void __user *arg);

#endif /* SMT_WATCH_H */
