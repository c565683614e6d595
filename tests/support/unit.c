#include "unit.h"

static struct pmu_core decode_model(const char *name, unsigned cpu)
{
	struct cpuid_leaves leaves;
	struct pmu_core core;

	require(model_leaves(name, cpu, &leaves), "no model is called %s", name);
	pmu_core_decode(&core, &leaves);
	return core;
}

struct pmu_core core_of(const char *model)
{
	char name[32];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(model, "/"), model);
	return decode_model(name, strchr(model, '/') != NULL);
}

struct pmu_core random_core(struct random *random)
{
	unsigned n_models = 1;
	const char *name;

	while (model_names[n_models])
		n_models++;
	name = model_names[random_below(random, n_models)];
	return decode_model(name, random_below(random, 2));
}

struct event_list events_of(const struct pmu_core *core, const char *list)
{
	struct pmu_item items[PMU_MAX_EVENTS];
	struct event_list events = { 0 };
	struct error error;
	int n = *list ? pmu_list_parse(items, PMU_MAX_EVENTS, list, NULL, &error) : 0;

	require(n >= 0, "%s", error.text);
	for (; events.n < (unsigned)n; events.n++)
		require(pmu_item_resolve(&items[events.n], core, &events.event[events.n], &error) ==
				0,
			"%s", error.text);
	return events;
}
