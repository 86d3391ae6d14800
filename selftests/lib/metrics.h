/* SPDX-License-Identifier: GPL-2.0 */
/* Run the exporter, talk HTTP to it on loopback, and parse its metrics strictly. */
#ifndef SELFTESTS_METRICS_H
#define SELFTESTS_METRICS_H

#include "cli.h"

struct server {
	struct cli *cli;
	int port;
};

struct reply {
	int status;		/* 0 if the server closed the connection without one */
	char *text;		/* all of it; to be freed */
	const char *body;
};

struct metrics {
	size_t count;
	struct series {
		const char *name;	/* with its labels */
		double value;
	} *series;			/* sorted */
};

/* "smtstat export --listen 0", once it listens. */
struct server server_start(void);
int server_connect(const struct server *server);
/* Read until the server closes @fd, and close it too. */
struct reply read_reply(int fd);
struct reply http_send(const struct server *server, const char *request);
struct reply http_get(const struct server *server, const char *path);

/* These fail the test on unclean text, a malformed line or a duplicate series. */
struct metrics metrics_parse(const char *text);
struct metrics server_scrape(const struct server *server);

/* The sum of the series that start with @prefix, or NAN if there is none. */
double metric(const struct metrics *metrics, const char *prefix);
/* The same for a metric of seconds, in nanoseconds. */
double metric_ns(const struct metrics *metrics, const char *prefix);
/* Whether no counter that both have is lower in @now. Says which is. */
bool metrics_never_fell(const struct metrics *before, const struct metrics *now);

/* Point smtstat at a new, empty stand-in for the kubelet's /var/log, of this process alone. */
void kubelet_start(void);
/* Tell it of pod number @pod, "ns/pod-N", or of a container. They return the cgroup's name. */
const char *kubelet_add_pod(unsigned int pod);
const char *kubelet_add_container(unsigned int pod, unsigned int id, const char *name);
void kubelet_remove_pod(unsigned int pod);

#endif
