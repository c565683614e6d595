/* The CPUs that --cpuid and --cpu pick out, described without the daemon. */
#pragma once

#include "command.h"
#include "pmu/core.h"

struct cores {
	unsigned n;
	struct described_cpu {
		unsigned cpu;
		struct cpuid_leaves leaves;
		struct pmu_core core;
	} * cpus;
};

/*
 * Every CPU of the dump or of this machine, less a hybrid's where the process may not run; with
 * --cpu, those named. There is at least one. Fails with -EINVAL, -ENXIO or -EACCES.
 */
int cores_load(struct cores *out, const struct arguments *arguments, struct error *error);
void cores_free(struct cores *cores);

/* Whether no earlier entry has the same type of core as entry @index. */
bool cores_first_of_type(const struct cores *cores, unsigned index);
bool cores_same_type(const struct pmu_core *a, const struct pmu_core *b);
