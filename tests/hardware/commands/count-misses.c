/* count-misses EVENTS: prints each event's count for 1,000 cache misses, or why it cannot open. */
#include <inttypes.h>
#include <pmcclient.h>
#include <stdio.h>

#include "../../lab/known-work.h"

#define MISSES 1000
#define TRIES 100

int main(int argc, char **argv)
{
	struct pmc_session_info info = { .size = sizeof(info) };
	struct pmc_session *session;
	struct pmc_region region;
	unsigned spoiled = 1;

	if (argc != 2)
		return 2;
	if (pmc_open(&session, argv[1], NULL) < 0) {
		puts(pmc_error());
		return 1;
	}
	for (int try = 0; spoiled && try < TRIES; try++) {
		pmc_begin(session, &region);
		work_miss(MISSES);
		spoiled = pmc_end(session, &region);
	}
	pmc_describe(session, &info);
	printf("%s", spoiled ? "spoiled" : info.route_name);
	for (unsigned i = 0; i < info.n_events; i++)
		printf(region.valid & 1u << i ? " %" PRIu64 : " absent", region.count[i]);
	putchar('\n');
	return pmc_close(session) < 0;
}
