// SPDX-License-Identifier: GPL-2.0
/*
 * Who ran beside a watch's threads. The switch hook fills the table, so it is
 * allocated whole and a charge looks at a few rows only. When those are all
 * taken the smallest moves into the row for the rest: the sum stays exact, and
 * a crowd of short-lived processes cannot hide a large neighbour.
 */
#include <linux/cred.h>
#include <linux/hash.h>
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/pid.h>
#include <linux/slab.h>

#include "neighbours.h"

#define NAMED_ROWS	SMT_CONTENTION_MAX_NEIGHBOURS
#define SOFTIRQ_ROW	NAMED_ROWS
#define REST_ROW	(NAMED_ROWS + 1)
#define WAYS		8

struct smt_neighbours {
	/* Guards the rows. */
	raw_spinlock_t lock;
	struct pid_namespace *pid_ns;
	struct smt_neighbour row[SMT_NEIGHBOUR_ROWS];
};

/* @pid_ns must outlive the table. */
struct smt_neighbours *smt_neighbours_create(struct pid_namespace *pid_ns)
{
	struct smt_neighbours *table = kvzalloc(sizeof(*table), GFP_KERNEL_ACCOUNT);

	if (!table)
		return NULL;
	raw_spin_lock_init(&table->lock);
	table->pid_ns = pid_ns;
	table->row[SOFTIRQ_ROW].flags = SMT_ROW_SOFTIRQ | SMT_ROW_KERNEL;
	strscpy(table->row[SOFTIRQ_ROW].comm, "softirq", TASK_COMM_LEN);
	table->row[REST_ROW].flags = SMT_ROW_REST;
	return table;
}

void smt_neighbour_put(struct smt_neighbour *row)
{
	/* Fully ordered, so that the cgroup's reaper sees our reads of it as done. */
	if (row->cgroup)
		atomic_dec_return(&row->cgroup->pins);
}

void smt_neighbours_destroy(struct smt_neighbours *table)
{
	unsigned int i;

	for (i = 0; i < NAMED_ROWS; i++)
		smt_neighbour_put(&table->row[i]);
	kvfree(table);
}

static u64 overlap_of(const struct smt_neighbour *row)
{
	u64 ns = 0;
	int kind;

	for (kind = 0; kind < SMT_NR_KINDS; kind++)
		ns += row->overlap_ns[kind];
	return ns;
}

static struct smt_neighbour *named_row(struct smt_neighbours *table, u64 process_id,
				       struct smt_cgroup *cgroup)
{
	struct smt_neighbour *set, *row, *smallest;

	set = &table->row[hash_64(process_id, ilog2(NAMED_ROWS / WAYS)) * WAYS];
	smallest = set;
	for (row = set; row < set + WAYS; row++) {
		if (row->process_id == process_id && row->cgroup == cgroup)
			return row;
		if (overlap_of(row) < overlap_of(smallest))
			smallest = row;
	}

	smt_sums_add(table->row[REST_ROW].overlap_ns, smallest->overlap_ns,
		     sizeof(smallest->overlap_ns));
	smt_neighbour_put(smallest);
	*smallest = (struct smt_neighbour){ .process_id = process_id, .cgroup = cgroup };
	if (cgroup)
		atomic_inc(&cgroup->pins);
	return smallest;
}

/* At every charge, so that the row follows an exec and outlives the process. */
static void name_row(struct smt_neighbour *row, struct task_struct *p, struct pid_namespace *pid_ns)
{
	rcu_read_lock();
	row->uid = task_uid(p);
	if (pid_alive(p)) {
		row->pid = task_tgid_nr_ns(p, pid_ns) ?: row->pid;
		smt_copy_comm(row->comm, READ_ONCE(p->group_leader)->comm);
	} else if (!row->comm[0]) {
		smt_copy_comm(row->comm, p->comm);
	}
	rcu_read_unlock();
}

/* Context: under the lock of the core that @neighbour runs on. */
void smt_neighbours_charge(struct smt_neighbours *table, const struct smt_task *neighbour,
			   enum smt_kind kind, bool inside, u64 ns)
{
	struct smt_neighbour *row;

	raw_spin_lock(&table->lock);
	if (neighbour->id) {
		row = named_row(table, neighbour->process->id, smt_task_cgroup(neighbour));
		name_row(row, smt_task_struct(neighbour), table->pid_ns);
		if (kind == SMT_KIND_KERNEL)
			row->flags |= SMT_ROW_KERNEL;
		if (inside)
			row->flags |= SMT_ROW_INSIDE;
	} else {
		row = &table->row[smt_task_struct(neighbour) ? REST_ROW : SOFTIRQ_ROW];
	}
	row->overlap_ns[kind] += ns;
	raw_spin_unlock(&table->lock);
}

/* Copy a row, unless it is empty. The copy needs smt_neighbour_put(). */
bool smt_neighbours_get(struct smt_neighbours *table, unsigned int index, struct smt_neighbour *row)
{
	bool used;

	raw_spin_lock_irq(&table->lock);
	*row = table->row[index];
	used = overlap_of(row);
	if (used && row->cgroup)
		atomic_inc(&row->cgroup->pins);
	raw_spin_unlock_irq(&table->lock);
	return used;
}
