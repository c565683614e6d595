/* How perf_event_open is asked for an event. */
#pragma once

#include <linux/perf_event.h>

#include "pmu/placement.h"

/*
 * A counting event for the PMU of this sysfs type (0 where the machine has only one).
 * On x86 the counter that placement chose says whether to ask for a fixed one.
 */
struct perf_event_attr pmu_perf_attr(const struct pmu_counter *counter, const struct pmu_core *core,
				     uint32_t pmu_type);
