/* Counts one region by whichever route there is, and prints the route and its caveats. */
#include <err.h>
#include <pmcclient.h>

int main(void)
{
	struct pmc_session_info info = { .size = sizeof(info) };
	struct pmc_session *session;
	struct pmc_region region;

	if (pmc_open(&session, "instructions", NULL) < 0 || pmc_describe(session, &info) < 0)
		errx(1, "%s", pmc_error());
	pmc_begin(session, &region);
	pmc_end(session, &region);
	if (region.valid)
		printf("%s: %s\n", info.route_name, info.caveats);
	return pmc_close(session) < 0;
}
