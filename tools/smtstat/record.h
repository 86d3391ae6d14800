/* SPDX-License-Identifier: GPL-2.0 */
/* What "smtstat run" found, and the file that it is saved in. See Documentation/formats.rst. */
#ifndef SMTSTAT_RECORD_H
#define SMTSTAT_RECORD_H

#include "saved.h"
#include "verdict.h"

#define RECORD_FORMAT		"smtstat-run"
#define RECORD_VERSION		1
#define RECORD_MAX_SIZE		(128 * MIB)
#define RECORD_MAX_ROWS		32768
#define RECORD_MAX_REPEATS	1000
#define RECORD_MAX_COMMAND	4096

/* Starts zeroed. */
struct run_list {
	struct run *run;
	size_t nr;
	size_t room;
};

/* Starts zeroed. */
struct record {
	struct smtstat__origin origin;
	char *command;
	struct run_list repeats;
	struct run_list rows;		/* of all the repeats */
	uint64_t omitted_rows;		/* past the limit */
	bool by_thread;			/* or else by process */
};

void run_list_add(struct run_list *list, const struct run *run);
void run_list_free(struct run_list *list);
/* The sum of @nr runs, with the last one's status. */
struct run run_sum(const struct run *runs, size_t nr);

/* Keep the rows within the limit, by leaving out those that ran least. */
void record_trim(struct record *record);
void record_free(struct record *record);

/* Columns of a struct run: of any, and of one that is a whole run. */
extern const struct column part_columns[];
extern const struct column whole_columns[];

/* The groups of columns for a record's rows, and for its repeats and total. */
const struct column *const *record_row_groups(bool by_thread);
const struct column *const *record_run_groups(void);

/* One line of JSON. With @columns, which is the argument of -o, it cannot be read back. */
void record_write(FILE *stream, const struct record *record, const char *columns);

/* False, with the error in @saved, if it is no such file. Free @record either way. */
bool record_read(struct saved *saved, struct record *record);

#endif /* SMTSTAT_RECORD_H */
