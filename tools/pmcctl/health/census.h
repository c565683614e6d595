/*
 * Which counters really work. On one CPU of each type, and through each route that the survey found
 * open, all the counters count at once in a session, and are read as any program reads them.
 * One at a time would not do: a hypervisor that is a counter short stops whichever starts last.
 */
#pragma once

#include "../cores.h"
#include "loops.h"
#include "survey.h"

struct census_entry {
	enum pmc_route route;
	unsigned cpu;
	const struct pmu_core *core;
	struct pmu_proof proof; /* nothing is tried on a failure, or beyond x86 */
	bool held_back;         /* it would have taken a lease, which was not allowed */
	struct outcome failure;
};

struct census_options {
	enum pmc_route route; /* or PMC_ROUTE_AUTO for all */
	bool each_cpu;        /* and not one of each type */
	bool may_lease;
	bool may_disturb; /* a CPU where something else is counting, if there is no other */
};

struct census {
	struct census_options options;
	struct cores cores;
	unsigned n;
	struct census_entry *entries;
	struct outcome missed; /* why some type of core has no entry */
};

#define FOR_EACH_ENTRY(entry, census)                                \
	for (const struct census_entry *(entry) = (census)->entries; \
	     (entry) && (entry) < (census)->entries + (census)->n; (entry)++)

/* Takes the CPUs where no counter works out of the survey's routes. Fails if there is no CPU. */
int census_take(struct census *census, struct survey *survey, struct census_options options,
		struct error *error);
void census_free(struct census *census);

/* Whether cores.cpus[@index] stands for its type. */
bool census_leads_type(const struct census *census, const struct survey *survey, unsigned index);

int census_open(struct pmc_session **out, const struct census_entry *entry, const char *events,
		struct error *error);

/* Counts @events across @loop in a session, and sets a bit of @moved for each item that did. */
int census_count(const struct census_entry *entry, const char *events, const struct loop *loop,
		 uint32_t *moved, struct error *error);

/* PERF_METRICS is not among these numbers, as it only divides up another counter. */
unsigned census_n_tried(const struct census_entry *entry);
unsigned census_n_working(const struct census_entry *entry);

/* "11 of 12 work (dead: gp5)". Returns @buffer. */
const char *census_describe(const struct census_entry *entry, char buffer[CELL_SIZE]);

/* For an entry with a dead counter. Returns -ENODEV. */
int census_explain(const struct census_entry *entry, struct error *error);

/* Adds "counters" to a report. */
void census_add_json(json_object *root, const struct census *census);
