/* Measuring a command: choosing a route, running every pass, and summing the runs up. */
#pragma once

#include <stdio.h>

#include "inputs.h"
#include "schedule.h"

struct measurement {
	const struct arguments *arguments;
	struct event_lists lists;
	struct child child;
	struct inputs inputs;
	struct meter meter;
	struct schedule schedule;
	FILE *stream;     /* for the results */
	struct run *runs; /* --repeat of them for each pass, in the order in which they ran */
	unsigned n_runs;  /* fewer than that after an interrupt */
	int status;       /* the command's first that was not 0 */
};

/* Fails before it runs the command if it cannot count, and with -ESTALE if it lost the counters. */
int measurement_take(struct measurement *measurement, const struct arguments *arguments,
		     const char *events, struct error *error);

/* Closes the stream. Returns the exit status, or an error if the results were not written. */
int measurement_finish(struct measurement *measurement, struct error *error);

void measurement_free(struct measurement *measurement);

/* Opens -o FILE, or else gives @usual. */
int results_open(FILE **out, const struct arguments *arguments, FILE *usual, struct error *error);
int results_close(FILE **stream, struct error *error);
