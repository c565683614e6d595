/* What each user has open, for the limits of pmcd.conf. */
#pragma once

#include <sys/queue.h>

#include "config.h"

struct user {
	LIST_ENTRY(user) link;
	uid_t uid;
	unsigned n_connections, n_leases;
	uint64_t rate_debt_until_ns;
	LIST_HEAD(, unread_reply) unread;
};

/* Counts a new connection, or fails with -EDQUOT. The user lasts while any count is above 0. */
int user_connect(struct user **out, uid_t uid, const struct config *config, struct error *error);

/*
 * Takes over the connection's socket. Descriptors in a reply that was never read count against the
 * daemon's own limit, so until the peer reads it or closes, the connection still counts too.
 */
void user_disconnect(struct user *user, int socket, bool sent_descriptors);

bool socket_has_unread_reply(int socket);

/* Counts one attempt to open something, or fails with -EDQUOT. */
int user_charge_open(struct user *user, const struct config *config, struct error *error);

void users_free(void);
