/*
 * The codes that a PMU's driver publishes in sysfs. Before Linux 6.6, Arm's drivers refuse a
 * generic event that names its PMU, as it must on big.LITTLE. The same event then goes by its raw
 * code.
 */
#pragma once

#include <linux/perf_event.h>

#include "sys/host.h"

/* Turns a generic event into that PMU's raw one. Returns false if the PMU has no code for it. */
bool pmu_events_make_raw(struct perf_event_attr *attr, const char *sysfs_pmus,
			 const struct host_pmu *pmu);
