/* SPDX-License-Identifier: GPL-2.0 */
/* Run smtstat, and parse what it prints strictly. Nothing here needs to be freed. */
#ifndef SELFTESTS_CLI_H
#define SELFTESTS_CLI_H

#include <json.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

struct cli_spec {
	const char *const *args;	/* after the program's name */
	uid_t uid;			/* 0 for the caller's */
	void (*prepare)(void);		/* runs in the child, before it changes user */
};

struct cli {
	pid_t pid;
	FILE *pipe;		/* its standard output; NULL once closed */
	int err_fd;
	/* Set by cli_finish(). */
	int status;		/* as from wait_child() */
	char *out;		/* what had not been read yet */
	char *err;
};

#define ARGS(...)	((const char *const[]){ __VA_ARGS__, NULL })

/* As in CLI_START(ARGS("--json", "1"), .uid = UID_USER). */
#define CLI_START(...)	cli_start(&(struct cli_spec){ .args = __VA_ARGS__ })
#define CLI_RUN(...)	cli_finish(CLI_START(__VA_ARGS__))
/* As in SMTSTAT("-t", "--csv"). */
#define SMTSTAT(...)	CLI_RUN(ARGS(__VA_ARGS__))

struct cli *cli_start(const struct cli_spec *spec);
/* Wait for its next line of JSON. The end of its output fails the test. */
json_object *cli_next(struct cli *cli);
/* Stop it at a moment when it does not hold the device. SIGCONT resumes it. */
void cli_stop_between_samples(struct cli *cli);
/* Its standard error so far. */
char *cli_stderr(const struct cli *cli);
/* Read the rest, and wait for its exit. */
struct cli *cli_finish(struct cli *cli);

/* Of a finished run, which must have succeeded: an array of its lines, and its only line. */
json_object *cli_reports(const struct cli *cli);
json_object *cli_report(const struct cli *cli);

/* Whether it ended with @status, no output and one line that has @word. Says why not. */
bool cli_refused(const struct cli *cli, int status, const char *word);

/* Whether it is UTF-8 with no control character but the newline. */
bool text_is_clean(const char *text);
unsigned int count_lines(const char *text);

/* One object, and nothing else. Each of these fails the test on a wrong or missing value. */
json_object *json_parse(const char *text);
json_object *json_get(json_object *object, const char *key);	/* NULL for null */
uint64_t json_u64(json_object *object, const char *key);
double json_real(json_object *object, const char *key);
const char *json_text(json_object *object, const char *key);
size_t json_count(json_object *object, const char *key);
json_object *json_at(json_object *object, const char *key, size_t index);

/* The one member of a report's "rows" whose @key is @value, or NULL. Two fail the test. */
json_object *json_row(json_object *report, const char *key, uint64_t value);
json_object *json_row_named(json_object *report, const char *key, const char *value);

#endif
