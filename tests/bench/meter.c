#include "meter.h"

#include <err.h>
#include <inttypes.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static struct pmc_session *meter;
static struct pmc_region region;
static uint64_t least = NO_COUNT;
static unsigned n_runs;
static const char *meter_event = "instructions:uk";
static const struct row *current;

void unavailable(const char *reason)
{
	printf("%-14s %8s %8s  %s: %s\n", current->name, "-", "-", current->title, reason);
	exit(0);
}

struct pmc_session *session_open(const char *events, enum pmc_route route)
{
	const struct pmc_options options = { .size = sizeof(options), .route = route };
	struct pmc_session *session;

	if (pmc_open(&session, events, &options) < 0)
		unavailable(pmc_error());
	return session;
}

void meter_open(void)
{
	meter = session_open(meter_event, PMC_ROUTE_PERF);
}

struct pmc_session *metered_session_open(const char *events, enum pmc_route route)
{
	struct pmc_session *lease, *session;
	char all[256];

	if (route != PMC_ROUTE_MSR) {
		meter_open();
		return session_open(events, route);
	}
	snprintf(all, sizeof(all), "%s,%s", events, meter_event);
	lease = session_open(all, route);
	meter = session_open(meter_event, route);
	session = session_open(events, route);
	if (pmc_close(lease) < 0)
		errx(1, "%s", pmc_error());
	return session;
}

void meter_close(void)
{
	pmc_close(meter);
}

bool meter_start(void)
{
	if (n_runs++ == RUNS)
		return false;
	pmc_begin(meter, &region);
	return true;
}

bool meter_stop(void)
{
	if (pmc_end(meter, &region))
		return false;
	keep_least(&least, region.count[0]);
	return true;
}

uint64_t meter_take_least(void)
{
	uint64_t taken = least;

	least = NO_COUNT;
	n_runs = 0;
	return taken;
}

uint64_t meter_difference(uint64_t with, uint64_t without)
{
	if (with == NO_COUNT || without == NO_COUNT)
		unavailable("no run was clean");
	return with > without ? with - without : 0;
}

static void print_count(uint64_t count)
{
	if (count == NO_COUNT)
		printf(" %8s", "-");
	else
		printf(" %8" PRIu64, count);
}

static bool run_row(const struct row *row, bool in_cycles)
{
	pid_t child;
	int status;

	fflush(stdout);
	child = fork();
	if (child == 0) {
		struct cost cost = (current = row)->measure();

		printf("%-14s", row->name);
		print_count(cost.in_all);
		print_count(in_cycles ? NO_COUNT : cost.inside);
		printf("  %s\n", row->title);
		exit(0);
	}
	if (child > 0 && waitpid(child, &status, 0) == child && status == 0)
		return true;
	warnx("the row '%s' failed", row->name);
	return false;
}

static void stay_on_this_cpu(void)
{
	cpu_set_t here = { 0 };

	CPU_SET(sched_getcpu(), &here);
	if (sched_setaffinity(0, sizeof(here), &here) < 0)
		err(1, "cannot pin this process");
}

static const struct row *find_row(const char *name, const struct row *rows, size_t n_rows)
{
	for (size_t i = 0; i < n_rows; i++)
		if (strcmp(rows[i].name, name) == 0)
			return &rows[i];
	errx(2, "no row '%s'; usage: [--cycles] [ROW...], and no ROW runs them all", name);
}

int run_rows(int argc, char **argv, const struct row *rows, size_t n_rows)
{
	bool in_cycles = argc > 1 && strcmp(argv[1], "--cycles") == 0, good = true;
	int first = 1 + in_cycles;

	if (in_cycles)
		meter_event = "cycles:uk";
	stay_on_this_cpu();
	for (int i = first; i < argc; i++)
		good &= run_row(find_row(argv[i], rows, n_rows), in_cycles);
	for (size_t i = 0; first == argc && i < n_rows; i++)
		good &= run_row(&rows[i], in_cycles);
	return good ? 0 : 1;
}
