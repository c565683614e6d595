/*
 * The median and 99th percentile of each message's cost, on one CPU:  percentiles 3
 * Boot with isolcpus=3, so that no other task spoils a message.
 */
#include <err.h>
#include <inttypes.h>
#include <pmcclient.h>
#include <stdlib.h>

#define MESSAGES 10000

/* One message in fifty is ten times as long. */
static void handle(unsigned message)
{
	static volatile unsigned checksum;

	for (unsigned byte = 0; byte < (message % 50 ? 100 : 1000); byte++)
		checksum = checksum * 31 + byte;
}

static int compare(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

static void report(const char *event, uint64_t *counts, size_t n)
{
	qsort(counts, n, sizeof(*counts), compare);
	printf("%s: p50 %" PRIu64 ", p99 %" PRIu64 "\n", event, counts[n / 2],
	       counts[n * 99 / 100]);
}

int main(int argc, char **argv)
{
	static uint64_t instructions[MESSAGES], cycles[MESSAGES];
	struct pmc_options options = { .size = sizeof(options), .flags = PMC_OPEN_CPU };
	struct pmc_session *session;
	struct pmc_region region;
	size_t clean = 0;
	char *rest = NULL;

	options.cpu = argc == 2 ? strtoul(argv[1], &rest, 10) : 0;
	if (!rest || rest == argv[1] || *rest)
		errx(2, "usage: percentiles CPU");
	if (pmc_open(&session, "instructions,cycles", &options) < 0)
		errx(1, "%s", pmc_error());

	for (unsigned message = 0; message < MESSAGES; message++) {
		pmc_begin(session, &region);
		handle(message);
		if (pmc_end(session, &region) == 0) {
			instructions[clean] = region.count[0];
			cycles[clean++] = region.count[1];
		}
	}
	if (pmc_close(session) < 0)
		errx(1, "%s", pmc_error());

	/* Long messages are the likeliest to be spoiled, so leaving many out would flatter p99. */
	printf("%zu clean messages, %zu spoiled\n", clean, MESSAGES - clean);
	if (clean < MESSAGES - MESSAGES / 200)
		errx(1, "too many were spoiled; isolate CPU %u", options.cpu);
	report("instructions", instructions, clean);
	report("cycles", cycles, clean);
	return 0;
}
