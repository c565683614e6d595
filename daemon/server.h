/* The socket and its connections: one request at a time from each, and never a wait for any. */
#pragma once

#include "disposal.h"
#include "lease.h"

struct client {
	LIST_ENTRY(client) link;
	int socket;
	sd_event_source *source;
	struct peer peer;
	struct user *user;
	const struct config *config;
	struct hold_list holds;
	struct watch *watch;   /* or NULL */
	bool sent_descriptors; /* with the last reply */

	/* The request in progress. */
	bool answering;
	unsigned cpu;
	struct lease *dry_run;
	struct wire_reply *held_reply;
	struct watchdog_job *awaited;
	struct disposal *disposal; /* of descriptors that came with it */
};

/* Listens on systemd's socket, or else makes one at @path. It keeps @path and @config. */
int server_start(sd_event *loop, const char *path, const struct config *config,
		 struct error *error);
void server_stop(void);

/*
 * Each ends the request. A reply that tells of a lease's end waits, briefly, until the machine is
 * as it was. A client that cannot take the reply is dropped, later, by the loop.
 */
void client_reply(struct client *client, struct wire_reply *reply, const struct wire_fds *fds);
void client_refuse(struct client *client, enum wire_type type, int code, const struct error *error);
