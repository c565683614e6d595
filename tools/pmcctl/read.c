#include "base/text.h"
#include "command.h"
#include "count/counters.h"
#include "count/tenancy.h"
#include "interval.h"
#include "leases.h"
#include "verdict.h"

struct reader {
	const struct arguments *arguments;
	struct connection connection;
	unsigned n_cpus;
	struct reading {
		struct pmu_core core;
		struct wire_lease lease;
		uint32_t stuck; /* the counters whose 0 is no count */
		uint64_t before[WIRE_MAX_COUNTERS];
	} * cpus;
	bool simulated;
	unsigned verdict;
};

static void reader_free(struct reader *reader)
{
	connection_close(&reader->connection);
	free(reader->cpus);
}

static unsigned verdict_of(const struct reading *reading)
{
	return (reading->lease.n_jumps ? PMC_SPOILED_RESET : 0) |
	       (reading->stuck ? PMC_SPOILED_NOT_COUNTED : 0);
}

/* An idle CPU counts nothing, so only another counter's count shows that one should have moved. */
static uint32_t find_stuck(const struct reading *reading)
{
	struct pmu_event events[WIRE_MAX_COUNTERS];
	uint64_t totals[WIRE_MAX_COUNTERS];

	for (unsigned i = 0; i < reading->lease.n_counters; i++) {
		events[i] = reading->lease.counters[i].event;
		totals[i] = reading->lease.counters[i].total;
	}
	return counters_stuck(&reading->core, events, totals, reading->lease.n_counters, 0) &
	       low_bits(reading->lease.n_requested);
}

static int describe(struct reader *reader, unsigned cpu, struct pmu_core *core, struct error *error)
{
	struct tenancy tenancy;
	int r = tenancy_describe(&tenancy, &reader->connection, cpu, error);

	if (r == 0)
		*core = tenancy.core;
	return r;
}

/* After the first time it names each lease, so that a replaced one is never taken for the old. */
static int read_leases(struct reader *reader, struct error *error)
{
	struct reading *reading = reader->cpus;

	FOR_EACH_CPU(cpu, &reader->arguments->cpus) {
		struct wire_reply reply;
		int r = connection_ask(&reader->connection, WIRE_READ, 0, cpu, reading->lease.id,
				       &reply, error);

		if (r == 0 && !reading->lease.id)
			r = describe(reader, cpu, &reading->core, error);
		if (r < 0)
			return r;
		for (unsigned i = 0; i < WIRE_MAX_COUNTERS; i++)
			reading->before[i] = reading->lease.counters[i].total;
		reading->lease = reply.lease;
		reading->stuck = find_stuck(reading);
		reader->simulated = reply.header.flags & WIRE_SIMULATED;
		reader->verdict |= verdict_of(reading++);
	}
	return 0;
}

static void print_json(const struct reader *reader, const struct interval *interval)
{
	json_object *root = json_object_new_object(), *cpus;

	json_add_origin(root, PMC_ROUTE_MSR, reader->simulated, reader->verdict);
	if (interval)
		json_add_real(root, "time", interval_seconds(interval));
	cpus = json_add_array(root, "cpus");
	for (const struct reading *at = reader->cpus; at < reader->cpus + reader->n_cpus; at++) {
		json_object *cpu = json_add_object(cpus, NULL), *counts;

		json_add_number(cpu, "cpu", at->lease.cpu);
		json_add_origin(cpu, PMC_ROUTE_MSR, reader->simulated, verdict_of(at));
		counts = json_add_array(cpu, "counts");
		for (unsigned i = 0; i < at->lease.n_counters; i++) {
			json_object *count;

			if (!lease_shows(&at->lease, i))
				continue;
			count = json_add_object(counts, NULL);
			json_add_text(count, "event", at->lease.labels[i]);
			if (at->stuck & BIT(i)) {
				json_add_null(count, "value");
				continue;
			}
			json_add_number(count, "value", at->lease.counters[i].total);
			if (interval)
				json_add_number(count, "delta",
						at->lease.counters[i].total - at->before[i]);
		}
	}
	json_print(root, stdout);
}

static void print_table(const struct reader *reader, const struct interval *interval)
{
	struct libscols_table *table =
		table_new(">CPU", "EVENT", ">COUNT", interval ? ">CHANGE" : NULL, NULL);
	char total[TEXT_COUNT_SIZE], change[TEXT_COUNT_SIZE];

	for (const struct reading *at = reader->cpus; at < reader->cpus + reader->n_cpus; at++)
		for (unsigned i = 0; i < at->lease.n_counters; i++)
			if (lease_shows(&at->lease, i))
				table_add_row(
					table, CELL("%u", at->lease.cpu), at->lease.labels[i],
					at->stuck & BIT(i)
						? "not counted"
						: text_from_count(at->lease.counters[i].total,
								  total),
					text_from_count(at->lease.counters[i].total - at->before[i],
							change));
	if (interval)
		printf("At %.3f s:\n", interval_seconds(interval));
	table_print(table, stdout);
	print_origin(stdout, "", reader->simulated, reader->verdict);
}

static int run(const struct arguments *arguments, struct error *error)
{
	CLEANUP(reader_free) struct reader reader = { arguments, CONNECTION_INIT };
	void (*print)(const struct reader *, const struct interval *) =
		option_given(arguments, OPTION_JSON) ? print_json : print_table;
	struct interval interval;
	int r;

	if (option_given(arguments, OPTION_COUNT) && !option_given(arguments, OPTION_INTERVAL))
		return error_set(error, PMC_CAUSE_BAD_ARGUMENT,
				 "--count counts intervals; add -I MS");
	reader.n_cpus = cpus_count(&arguments->cpus);
	reader.cpus = must_have(calloc(reader.n_cpus, sizeof(*reader.cpus)));
	r = read_leases(&reader, error);
	if (r == 0 && !option_given(arguments, OPTION_INTERVAL)) {
		print(&reader, NULL);
	} else if (r == 0) {
		interval_start(&interval, arguments->interval_ms, arguments->count);
		while (interval_wait(&interval, stdout) && (r = read_leases(&reader, error)) == 0)
			print(&reader, &interval);
	}
	return r < 0 ? r : reader.verdict ? EXIT_SPOILED : 0;
}

const struct command command_read = {
	.name = "read",
	.summary = "show a lease's counts so far",
	.usage = "--cpu CPUS [-I MS [-n N]]",
	.description = "Shows what everything on the CPU has counted since its lease began, after\n"
		       "checking that the registers are still the lease's.\n",
	.examples = "  pmcctl read --cpu 3\n"
		    "  pmcctl read --cpu 0-3 -I 1000 --json\n",
	.options = BIT(OPTION_CPU) | BIT(OPTION_INTERVAL) | BIT(OPTION_COUNT),
	.required = BIT(OPTION_CPU),
	.run = run,
};
