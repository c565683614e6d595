/* What the fuzz targets share. A broken promise aborts, as a sanitizer's finding does. */
#pragma once

#include <stdio.h>
#include <string.h>

#include "pmu/plan.h"

#define require(condition)                                                                      \
	do {                                                                                    \
		if (!(condition)) {                                                             \
			fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition); \
			abort();                                                                \
		}                                                                               \
	} while (0)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Every core type of every model. Returns NULL past the last. */
const struct pmu_core *fuzz_core(unsigned index);

/* Requires a line of printable ASCII that is not empty. */
void require_line(const char *text);

/* As pmu_plan_build(), and requires the plan's writes to be safe. */
int fuzz_plan(const struct pmu_core *core, const struct pmu_event *events, unsigned n_events,
	      struct error *error);
