/* An exec drops the right to use rdpmc, so each program under `pmcctl exec` asks for it anew. */
#include "preload.h"

#include <stdio.h>

#include "base/text.h"
#include "count/tenancy.h"
#include "sys/cpus.h"

static __attribute__((constructor)) void ask_for_rdpmc(void)
{
	CLEANUP(connection_close) struct connection connection = CONNECTION_INIT;
	const char *text = secure_getenv(PRELOAD_CPU);
	int errno_at_start = errno;
	struct error error;
	uint32_t flags;
	uint64_t cpu;
	void *ticket;

	/* The ticket stays mapped for the life of the process. */
	if (text && text_to_number(text, &cpu) && cpu < MAX_CPUS &&
	    ticket_map(&connection, cpu, &ticket, &flags, &error) < 0) {
		/* First, as the socket may have the number of a closed standard error. */
		connection_close(&connection);
		fprintf(stderr, "pmcctl exec: %s gets no rdpmc: %s\n",
			program_invocation_short_name, error.text);
	}
	errno = errno_at_start;
}
