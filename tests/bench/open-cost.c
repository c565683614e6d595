/*
 * open-cost NAME RAW: the instructions that a vendor's name adds to pmc_open(), over its raw code,
 * in user mode and in kernel mode. It runs as root, on the perf route.
 */
#include <inttypes.h>
#include <pmcclient.h>
#include <stdio.h>
#include <stdlib.h>

#define RUNS 20
#define MODES 2

static const struct pmc_options by_perf = { .size = sizeof(by_perf), .route = PMC_ROUTE_PERF };

static struct pmc_session *must_open(const char *events)
{
	struct pmc_session *session;

	if (pmc_open(&session, events, &by_perf) < 0) {
		fprintf(stderr, "open-cost: %s\n", pmc_error());
		exit(1);
	}
	return session;
}

static void measure(struct pmc_session *meter, const char *events, int64_t least[MODES])
{
	least[0] = least[1] = INT64_MAX;
	for (int clean = 0, tries = 0; clean < RUNS && tries < 10 * RUNS; tries++) {
		struct pmc_session *session;
		struct pmc_region region;
		unsigned spoiled;

		pmc_begin(meter, &region);
		session = must_open(events);
		spoiled = pmc_end(meter, &region);
		pmc_close(session);
		clean += !spoiled;
		for (int mode = 0; !spoiled && mode < MODES; mode++)
			if ((int64_t)region.count[mode] < least[mode])
				least[mode] = (int64_t)region.count[mode];
	}
}

int main(int argc, char **argv)
{
	int64_t named[MODES], raw[MODES];
	struct pmc_session *meter;

	if (argc != 3) {
		fputs("usage: open-cost NAME RAW\n", stderr);
		return 2;
	}
	meter = must_open("instructions:u,instructions:k");
	measure(meter, argv[1], named);
	measure(meter, argv[2], raw);
	if (named[0] == INT64_MAX || raw[0] == INT64_MAX) {
		fputs("open-cost: no run was clean\n", stderr);
		return 1;
	}
	printf("%" PRId64 " %" PRId64 "\n", named[0] - raw[0], named[1] - raw[1]);
	return pmc_close(meter) < 0;
}
