/* Who is on the other end of a connection, and which threads are really theirs. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct peer {
	pid_t pid;
	uid_t uid;
	gid_t gid;
};

/* Holding the directory keeps a reused thread id from passing the later check. */
struct peer_thread {
	int directory;
	pid_t id; /* in the daemon's pid namespace */
};

/* Finds the thread that the peer's own pid namespace calls @claimed. Fails with -EACCES. */
int peer_thread_find(struct peer_thread *out, const struct peer *peer, pid_t claimed,
		     struct error *error);

/*
 * Requires that the thread still has the peer's identity and no more. Call it after opening events
 * on the thread: an exec from then on removes them, and one before is seen here.
 */
int peer_thread_check(const struct peer_thread *thread, const struct peer *peer,
		      struct error *error);

void peer_thread_close(struct peer_thread *thread);
