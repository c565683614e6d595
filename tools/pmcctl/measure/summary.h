/*
 * What a measurement's runs come to. A pass that has clean runs is summed up from those alone; the
 * spoiled ones are counted. A pass that has none gives spoiled results.
 */
#pragma once

#include "measurement.h"
#include "output.h"

struct count_summary {
	bool available; /* on this machine */
	bool counted;   /* not if an interrupt came before its pass */
	unsigned pass, verdict;
	uint64_t median, min, max;
	double spread; /* (max - min) / median */
	uint64_t running_ns;
	double running_share;
};

void summarise_count(const struct measurement *measurement, unsigned item,
		     struct count_summary *out);

/* Over all the runs that count. It has no levels if that type of core has no breakdown. */
void summarise_breakdown(const struct measurement *measurement, unsigned type,
			 struct pmu_breakdown *out);

/* The verdict on the results that are shown. */
unsigned summary_verdict(const struct measurement *measurement);

/* The start of the JSON report, and of an entry of its cpus[]. */
json_object *summary_json(const struct measurement *measurement, json_object **cpus);
json_object *summary_json_cpu(const struct measurement *measurement, json_object *cpus,
			      const char *core);

/* "known-work miss 1000, on CPU 3 (Golden Cove), by the msr route" */
void summary_print_title(const struct measurement *measurement);

/* What the reader must know to trust the results. @prefix starts each line. */
void summary_print_notes(const struct measurement *measurement, FILE *stream, const char *prefix);
