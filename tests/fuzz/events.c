/* An event list, on through resolving, formatting and selecting on every core. */
#include "fuzz.h"
#include "pmu/selection.h"

static int fits_a_lease(const struct pmu_venue *venue, const struct pmu_event *events,
			unsigned n_events, struct error *error)
{
	return fuzz_plan(venue->core, events, n_events, error);
}

static void read_back(const struct pmu_item *item, const struct pmu_core *core)
{
	char text[PMU_EVENT_TEXT_SIZE];
	struct pmu_event event, again;
	struct pmu_item raw;
	struct error error;

	if (pmu_item_is_topdown(item) || pmu_item_resolve(item, core, &event, &error) < 0)
		return;
	/* A demand for dozens of separate counters fills the buffer. */
	if (strlen(pmu_event_format(&event, text)) == sizeof(text) - 1)
		return;
	require(pmu_item_parse(&raw, text, NULL, &error) == 0);
	require(pmu_item_resolve(&raw, core, &again, &error) == 0);
	event.flags &= ~PMU_EVENT_NAMED;
	require(memcmp(&event, &again, sizeof(event)) == 0);
}

static void select_on(const struct pmu_core *core, const struct pmu_item *items, unsigned n_items)
{
	const struct pmu_venue venue = {
		core, n_items % 2 ? PMU_METHOD_METRICS : PMU_METHOD_KERNEL_METRICS, fits_a_lease
	};
	struct pmu_selection selection;
	struct error error;

	if (pmu_select(&selection, &venue, items, n_items, &error) < 0) {
		require_line(error.text);
		return;
	}
	require(fuzz_plan(core, selection.events, selection.n_events, &error) == 0);
	for (unsigned i = 0; i < n_items; i++)
		require(selection.item_event[i] == PMU_ABSENT
				? items[i].optional
				: (unsigned)selection.item_event[i] < selection.n_events);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *text = strndup((const char *)data, size);
	struct pmu_item items[PMU_MAX_ITEMS];
	struct error error;
	int n_items;

	require(text);
	n_items = pmu_list_parse(items, PMU_MAX_ITEMS, text, NULL, &error);
	if (n_items < 0) {
		require_line(error.text);
		return 0;
	}
	for (int i = 0; i < n_items; i++)
		require_line(items[i].text);
	for (unsigned core = 0; fuzz_core(core); core++) {
		for (int i = 0; i < n_items; i++)
			read_back(&items[i], fuzz_core(core));
		select_on(fuzz_core(core), items, n_items);
	}
	return 0;
}
