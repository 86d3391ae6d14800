/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SMT_PROC_H
#define SMT_PROC_H

#include <linux/fs.h>

#define SMT_PROC_NAME "smt_contention"

/* proc.c */
struct dentry *smt_proc_lookup(struct inode *dir, struct dentry *dentry, bool whole_process);
ino_t smt_proc_ino(const struct inode *dir);

/* proc_hook.c */
int smt_proc_init(void);
void smt_proc_exit(void);
bool smt_proc_hooked(void);
int smt_proc_error(void);

#endif /* SMT_PROC_H */
