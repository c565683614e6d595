#include "pmu/metric-input.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define UNCORE "is an uncore event, and pmcd counts cores alone"

const char *const pmu_topdown_input_names[8] = {
	"topdown-retiring",  "topdown-bad-spec",      "topdown-fe-bound",  "topdown-be-bound",
	"topdown-heavy-ops", "topdown-br-mispredict", "topdown-fetch-lat", "topdown-mem-bound",
};

static const struct core_pmu {
	const char *prefix;
	enum pmu_core_kind kind;
} core_pmus[] = {
	{ "cpu/", PMU_CORE_ANY },
	{ "cpu_core/", PMU_CORE_PERFORMANCE },
	{ "cpu_atom/", PMU_CORE_EFFICIENCY },
	{ "cpu_lowpower/", PMU_CORE_EFFICIENCY },
};

static bool has_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const struct core_pmu *core_pmu_of(const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(core_pmus); i++)
		if (has_prefix(key, core_pmus[i].prefix))
			return &core_pmus[i];
	return NULL;
}

/* Cuts ":uk" off the end, or the "uk" after a slash. */
static uint32_t take_rings(char *key)
{
	size_t length = strlen(key);
	uint32_t rings = 0;

	while (length > 0 && strchr("uk", key[length - 1]))
		rings |= key[--length] == 'u' ? PMU_EVENT_USER : PMU_EVENT_KERNEL;
	if (!rings || length == 0 || !strchr(":/", key[length - 1]))
		return 0;
	key[length - (key[length - 1] == ':')] = '\0';
	return rings;
}

uint32_t pmu_input_key(const char *name, const struct pmu_core *core,
		       char key[PMU_EXPRESSION_NAME_SIZE])
{
	const struct core_pmu *pmu;
	char *first, *last;
	uint32_t rings;

	snprintf(key, PMU_EXPRESSION_NAME_SIZE, "%s", name);
	for (char *at = key; *at; at++)
		*at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
	rings = take_rings(key);
	if (has_prefix(key, "msr/tsc/") || has_prefix(key, "msr/tsc,"))
		memcpy(key, "tsc", sizeof("tsc"));

	first = strchr(key, '/');
	last = strrchr(key, '/');
	if (first == last || last[1])
		return rings;
	pmu = core_pmu_of(key);
	if (pmu && (!pmu->kind || !core->kind || pmu->kind == core->kind)) {
		*last = '\0';
		memmove(key, first + 1, last - first);
		/* perf 6.1 writes cpu_core/cycles:u/. */
		rings |= take_rings(key);
	} else if (memchr(key, '.', first - key)) {
		/* An event may stand where the PMU would: EVENT.UMASK/cmask=1/. */
		*first = ',';
		*last = '\0';
	}
	return rings;
}

static const char *why_not_a_core_event(const char *key, const struct pmu_input_scope *scope)
{
	const char *last = strrchr(key, '/');
	struct pmu_catalog_event event;

	if (strcmp(last ? last : "", "/r") == 0 || strcmp(strchrnul(key, ':'), ":r") == 0)
		return "is a latency that only sampling can measure";
	if (core_pmu_of(key))
		return "is for another type of core";
	if (has_prefix(key, "software/") || has_prefix(key, "msr/"))
		return "is counted by the kernel, and not by the core's counters";
	if (last || has_prefix(key, "unc_"))
		return UNCORE;
	if (scope->catalog && pmu_catalog_find_event(scope->catalog, key, &event, NULL) > 0 &&
	    event.home == PMU_HOME_UNCORE)
		return UNCORE;
	return NULL;
}

static const char *find_event(struct pmu_item *item, const char *key, uint32_t rings,
			      const struct pmu_input_scope *scope)
{
	char text[PMU_EXPRESSION_NAME_SIZE + sizeof("cpu//")];
	struct pmu_event event;
	int r;

	snprintf(text, sizeof(text), strpbrk(key, ",=") ? "cpu/%s/" : "%s", key);
	r = pmu_item_parse(item, text, scope->vocabulary, NULL);
	if (r == 0 && (pmu_item_is_topdown(item) || item->optional))
		r = -ENOENT;
	item->event.flags |= rings;
	if (r == 0)
		r = pmu_item_resolve(item, scope->core, &event, NULL);
	if (r == -ENOENT)
		return "is not an event that pmcd knows on this core";
	return r < 0 ? "has a setting that pmcd cannot program on this core" : NULL;
}

void pmu_input_find(struct pmu_input *out, const char *name, const struct pmu_input_scope *scope)
{
	char key[PMU_EXPRESSION_NAME_SIZE];
	uint32_t rings = pmu_input_key(name, scope->core, key);

	*out = (struct pmu_input){ 0 };
	if (strcmp(key, "duration_time") == 0 || strcmp(key, "tsc") == 0) {
		out->kind = key[0] == 't' ? PMU_INPUT_TSC : PMU_INPUT_SECONDS;
		return;
	}
	for (unsigned byte = 0; byte < ARRAY_SIZE(pmu_topdown_input_names); byte++) {
		if (strcmp(key, pmu_topdown_input_names[byte]) != 0)
			continue;
		out->item =
			(struct pmu_item){ "topdown2", PMU_ITEM_TOPDOWN2, .event.flags = rings };
		out->byte = byte;
		/* Ordinary counters can stand in for the first four. */
		if (byte < 4 || scope->core->metrics_levels > 1)
			out->kind = PMU_INPUT_TOPDOWN;
		else
			out->why = "comes from PERF_METRICS, and this core lacks that";
		return;
	}
	out->why = why_not_a_core_event(key, scope);
	if (!out->why)
		out->why = find_event(&out->item, key, rings, scope);
	out->kind = out->why ? PMU_INPUT_ABSENT : PMU_INPUT_EVENT;
	snprintf(out->item.text, sizeof(out->item.text), "%s", name);
}
