/*
 * Whether other tasks shared a CPU with the command. A lease counts the CPU, so their work is in
 * the counts. The scheduler's accounts give the time of all the tasks there, and /proc says whose
 * it was.
 */
#pragma once

#include "child.h"

struct neighbours {
	unsigned cpu, n_tasks;
	struct neighbour {
		pid_t id;
		bool in_kernel;
		uint64_t run_ns;
	} * tasks; /* those that may run on the CPU */
	bool kernel_mode, known, crowded;
	uint64_t run_ns;
};

/* Lets whatever waits for the CPU finish, moves pmcctl off it, and opens the accounts. */
void neighbours_begin(struct neighbours *neighbours, unsigned cpu, bool kernel_mode);

/* Returns the verdict. @seconds gets the other tasks' time, or NaN if there are no accounts. */
unsigned neighbours_end(struct neighbours *neighbours, const struct child *child, double *seconds);

void neighbours_free(struct neighbours *neighbours);
