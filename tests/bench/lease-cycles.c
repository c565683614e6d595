/* Opens and closes four-counter sessions on the msr route, and prints the round trips of one. */
#include <err.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "meter.h"

static unsigned n_requests;

/* Takes the place of libc's, for libpmcclient too. */
__attribute__((visibility("default"))) ssize_t sendmsg(int fd, const struct msghdr *message,
						       int flags)
{
	n_requests++;
	return syscall(SYS_sendmsg, fd, message, flags);
}

int main(int argc, char **argv)
{
	const struct pmc_options options = { .size = sizeof(options), .route = PMC_ROUTE_MSR };
	long n_sessions = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
	unsigned to_open = 0;

	if (n_sessions <= 0)
		errx(2, "usage: taskset -c CPU lease-cycles SESSIONS");
	while (n_sessions--) {
		struct pmc_session *session;

		n_requests = 0;
		if (pmc_open(&session, EVENTS, &options) < 0)
			errx(1, "%s", pmc_error());
		to_open = n_requests;
		if (pmc_close(session) < 0)
			errx(1, "%s", pmc_error());
	}
	printf("%u %u\n", to_open, n_requests - to_open);
	return 0;
}
