/*
 * A user's program, compiled against the first release's header. On each route in turn,
 * it prints the route and how many more instructions and branches 1,000 more passes take.
 */
#include <err.h>
#include <inttypes.h>
#include <pmcclient.h>

#include "../lab/known-work.h"

#define N_EVENTS 2

/* The least of the clean regions. */
static void measure(struct pmc_session *session, long passes, uint64_t least[N_EVENTS])
{
	least[0] = least[1] = UINT64_MAX;
	for (int n_clean = 0, tries = 0; n_clean < 5; tries++) {
		struct pmc_region region;

		if (tries == 1000)
			errx(1, "too few regions are clean");
		pmc_begin(session, &region);
		work_plain(passes);
		if (pmc_end(session, &region) != 0)
			continue;
		n_clean++;
		for (int i = 0; i < N_EVENTS; i++)
			least[i] = region.count[i] < least[i] ? region.count[i] : least[i];
	}
}

static void count_by(enum pmc_route route)
{
	struct pmc_options options = { sizeof(options), PMC_OPEN_CPU, .cpu = 3, .route = route };
	struct pmc_session_info info = { sizeof(info) };
	uint64_t shorter[N_EVENTS], longer[N_EVENTS];
	struct pmc_session *session;

	if (pmc_open(&session, "instructions,branches", &options) < 0 ||
	    pmc_describe(session, &info) < 0)
		errx(1, "%s", pmc_error());
	measure(session, 1000, shorter);
	measure(session, 2000, longer);
	printf("%s%s %" PRIu64 " %" PRIu64 "; ", info.route_name,
	       info.flags & PMC_SESSION_SYSCALLS ? " by system calls" : "", longer[0] - shorter[0],
	       longer[1] - shorter[1]);
	if (pmc_close(session) < 0)
		errx(1, "%s", pmc_error());
}

int main(void)
{
	for (enum pmc_route route = PMC_ROUTE_MSR; route <= PMC_ROUTE_BROKER; route++)
		count_by(route);
	return 0;
}
