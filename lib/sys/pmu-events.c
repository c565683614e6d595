#include "sys/pmu-events.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "sys/files.h"

#define CODE_PREFIX "event="

/* clang-format off */
#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define READ_MISSES(cache) PERF_TYPE_HW_CACHE, \
	PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_READ << 8 | PERF_COUNT_HW_CACHE_RESULT_MISS << 16

/* What Linux's drivers for Arm's and Apple's cores mean by each. The first that a PMU has holds. */
static const struct {
	uint32_t type, config;
	const char *name;
} meanings[] = {
	{ HARDWARE(CPU_CYCLES), "cpu_cycles" },
	{ HARDWARE(CPU_CYCLES), "cycles" },
	{ HARDWARE(INSTRUCTIONS), "inst_retired" },
	{ HARDWARE(INSTRUCTIONS), "instructions" },
	{ HARDWARE(BRANCH_INSTRUCTIONS), "br_retired" },
	{ HARDWARE(BRANCH_INSTRUCTIONS), "pc_write_retired" },
	{ HARDWARE(BRANCH_MISSES), "br_mis_pred" },
	{ HARDWARE(CACHE_REFERENCES), "l1d_cache" },
	{ HARDWARE(CACHE_MISSES), "l1d_cache_refill" },
	{ READ_MISSES(L1D), "l1d_cache_refill" },
	{ READ_MISSES(LL), "ll_cache_miss_rd" },
};
/* clang-format on */

bool pmu_events_make_raw(struct perf_event_attr *attr, const char *sysfs_pmus,
			 const struct host_pmu *pmu)
{
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++) {
		char path[256], text[32];
		uint64_t code;

		if (meanings[i].type != attr->type || meanings[i].config != (uint32_t)attr->config)
			continue;
		snprintf(path, sizeof(path), "%s/%s/events/%s", sysfs_pmus, pmu->name,
			 meanings[i].name);
		if (file_read(path, text, sizeof(text)) < 0 ||
		    strncmp(text, CODE_PREFIX, strlen(CODE_PREFIX)) != 0 ||
		    !text_to_number(text + strlen(CODE_PREFIX), &code))
			continue;
		attr->type = pmu->type;
		attr->config = code;
		return true;
	}
	return false;
}
