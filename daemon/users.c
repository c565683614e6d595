#include "users.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "disposal.h"
#include "sys/host.h"

struct unread_reply {
	LIST_ENTRY(unread_reply) link;
	int socket;
};

static LIST_HEAD(, user) buckets[256];

bool socket_has_unread_reply(int socket)
{
	int bytes = 0;

	return ioctl(socket, SIOCOUTQ, &bytes) == 0 && bytes > 0;
}

static void sweep_unread(struct user *user, bool all)
{
	for (struct unread_reply *next, *reply = LIST_FIRST(&user->unread); reply; reply = next) {
		next = LIST_NEXT(reply, link);
		if (!all && socket_has_unread_reply(reply->socket))
			continue;
		LIST_REMOVE(reply, link);
		disposal_close(reply->socket, user->uid);
		free(reply);
		user->n_connections--;
	}
}

/* Forgets the idle users that it passes. One in debt is kept, or reconnecting would clear it. */
static struct user *find_user(uid_t uid)
{
	struct user *user = LIST_FIRST(&buckets[uid % ARRAY_SIZE(buckets)]), *next;
	uint64_t now = host_now_ns();

	for (; user && user->uid != uid; user = next) {
		next = LIST_NEXT(user, link);
		if (!user->n_connections && !user->n_leases && user->rate_debt_until_ns <= now) {
			LIST_REMOVE(user, link);
			free(user);
		}
	}
	if (!user && (user = calloc(1, sizeof(*user)))) {
		user->uid = uid;
		LIST_INSERT_HEAD(&buckets[uid % ARRAY_SIZE(buckets)], user, link);
	}
	return user;
}

int user_connect(struct user **out, uid_t uid, const struct config *config, struct error *error)
{
	struct user *user = find_user(uid);

	if (!user)
		return error_no_memory(error);
	sweep_unread(user, false);
	if (user->n_connections >= config->max_connections_per_user)
		return error_set(error, PMC_CAUSE_USER_LIMIT,
				 "uid %u has %u connections to pmcd, its limit; "
				 "close some, or have root raise max_connections_per_user",
				 uid, user->n_connections);
	user->n_connections++;
	*out = user;
	return 0;
}

void user_disconnect(struct user *user, int socket, bool sent_descriptors)
{
	struct unread_reply *reply =
		sent_descriptors && socket_has_unread_reply(socket) ? malloc(sizeof(*reply)) : NULL;

	if (!reply) {
		disposal_close(socket, user->uid);
		user->n_connections--;
		return;
	}
	shutdown(socket, SHUT_RDWR);
	reply->socket = socket;
	LIST_INSERT_HEAD(&user->unread, reply, link);
}

int user_charge_open(struct user *user, const struct config *config, struct error *error)
{
	uint64_t now = host_now_ns(), until = MAX(user->rate_debt_until_ns, now);

	/* A second's worth may come at once. */
	if (until - now >= SECOND_NS)
		return error_set(error, PMC_CAUSE_USER_LIMIT,
				 "uid %u opens more than %u sessions a second; "
				 "keep one open, or have root raise max_opens_per_second",
				 user->uid, config->max_opens_per_second);
	user->rate_debt_until_ns = until + SECOND_NS / config->max_opens_per_second;
	return 0;
}

void users_free(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(buckets); i++) {
		for (struct user *user; (user = LIST_FIRST(&buckets[i]));) {
			sweep_unread(user, true);
			LIST_REMOVE(user, link);
			free(user);
		}
	}
}
