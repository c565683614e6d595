/* Two raw events around one statement, on one CPU:  two-events 3 0xd1:0x10 0xc4:0x00 */
#include <err.h>
#include <inttypes.h>
#include <pmcclient.h>
#include <stdlib.h>

static volatile int result;

int main(int argc, char **argv)
{
	struct pmc_options options = { .size = sizeof(options), .flags = PMC_OPEN_CPU };
	struct pmc_session *session;
	struct pmc_region region, overhead;
	char text[256], *rest = NULL;

	options.cpu = argc == 4 ? strtoul(argv[1], &rest, 10) : 0;
	if (!rest || rest == argv[1] || *rest)
		errx(2, "usage: two-events CPU EVENT EVENT");
	snprintf(text, sizeof(text), "%s,%s", argv[2], argv[3]);
	if (pmc_open(&session, text, &options) < 0 || pmc_overhead(session, &overhead) < 0)
		errx(1, "%s", pmc_error());

	pmc_begin(session, &region);
	for (int i = 0; i < 1000; i++)
		result += i;
	pmc_end(session, &region);

	if (region.spoiled)
		errx(1, "spoiled: %s", pmc_verdict_text(region.spoiled, text, sizeof(text)));
	if (pmc_close(session) < 0)
		errx(1, "%s", pmc_error());
	for (int i = 0; i < 2; i++)
		printf("%s: %" PRIu64 " (an empty region: %" PRIu64 ")\n", argv[2 + i],
		       region.count[i], overhead.count[i]);
	return 0;
}
