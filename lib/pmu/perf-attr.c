#include "pmu/perf-attr.h"

#define EXTENDED_TYPE_SHIFT 32

struct perf_event_attr pmu_perf_attr(const struct pmu_counter *counter, const struct pmu_core *core,
				     uint32_t pmu_type)
{
	const struct pmu_event *event = &counter->event;
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = pmu_type ? pmu_type : PERF_TYPE_RAW,
		.config = event->config,
		.config1 = event->extra,
		.exclude_user = !(event->flags & PMU_EVENT_USER),
		.exclude_kernel = !(event->flags & PMU_EVENT_KERNEL),
		.exclude_hv = !(event->flags & PMU_EVENT_KERNEL),
		/* KVM can hand its guests the whole PMU only while no event counts in them. */
		.exclude_guest = core->style != PMU_STYLE_KERNEL,
	};

	if (event->flags & (PMU_EVENT_PERF_HARDWARE | PMU_EVENT_PERF_CACHE)) {
		attr.type = event->flags & PMU_EVENT_PERF_CACHE ? PERF_TYPE_HW_CACHE
								: PERF_TYPE_HARDWARE;
		attr.config = (uint32_t)event->config | (uint64_t)pmu_type << EXTENDED_TYPE_SHIFT;
	} else if (core->style == PMU_STYLE_INTEL && counter_is_fixed(counter->number)) {
		attr.config = pmu_fixed_counter_config(counter->number - COUNTER_FIXED(0), core) |
			      (event->config & EVTSEL_ANY);
	}
	return attr;
}
