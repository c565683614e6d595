/* A connection to pmcd. No call waits longer than its timeout, whatever the daemon does. */
#pragma once

#include "sys/wire.h"

/* clang-format off */
#define CONNECTION_INIT { .socket = -1 }
/* clang-format on */

/*
 * It connects at its first call, and once more if pmcd restarts before it has taken a lease. One
 * that has failed stays failed, with the same reason.
 */
struct connection {
	int socket;
	dev_t device; /* with the inode, tells the socket from a file that has taken its number */
	ino_t inode;
	uint32_t timeout_ms; /* 0 for the default */
	bool has_leased;
	int failure;
	struct error reason;
};

const char *connection_socket_path(void);

/*
 * Sends the request and checks the reply. Returns 0; the daemon's refusal; -EACCES if the socket is
 * closed to the caller; or -ENODEV if no daemon gives a sound answer. @fds may be NULL.
 */
int connection_call(struct connection *connection, const struct wire_request *request,
		    struct wire_reply *reply, struct wire_fds *fds, struct error *error);

/* The same, for the requests that carry only a CPU and a lease. */
int connection_ask(struct connection *connection, enum wire_type type, uint32_t flags, unsigned cpu,
		   uint64_t lease, struct wire_reply *reply, struct error *error);

void connection_close(struct connection *connection);
