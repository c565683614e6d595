/* Lets an unprivileged test be several users, if it has set fakes_uids in the state. */
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "peer.h"
#include "state.h"

__typeof__(getsockopt) __real_getsockopt, __wrap_getsockopt;
__typeof__(peer_thread_check) __real_peer_thread_check, __wrap_peer_thread_check;

static uid_t claimed_uid(int socket)
{
	struct sockaddr_un address = { 0 };
	socklen_t size = sizeof(address) - 1;
	const char *name = address.sun_path + 1;

	if (getpeername(socket, (struct sockaddr *)&address, &size) < 0 ||
	    strncmp(name, SIM_UID_PREFIX, strlen(SIM_UID_PREFIX)) != 0)
		return sim->unnamed_uid;
	return strtoul(name + strlen(SIM_UID_PREFIX), NULL, 10);
}

int __wrap_getsockopt(int socket, int level, int name, void *value, socklen_t *size)
{
	int r = __real_getsockopt(socket, level, name, value, size);

	if (r == 0 && level == SOL_SOCKET && name == SO_PEERCRED && sim->fakes_uids)
		((struct ucred *)value)->uid = claimed_uid(socket);
	return r;
}

/* The thread still belongs to whoever runs the test. */
int __wrap_peer_thread_check(const struct peer_thread *thread, const struct peer *peer,
			     struct error *error)
{
	struct peer real = *peer;

	if (sim->fakes_uids)
		real.uid = geteuid();
	return __real_peer_thread_check(thread, &real, error);
}
