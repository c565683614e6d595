/* Sums of regions, and their report. */
#include <string.h>

#include "api.h"
#include "base/text.h"
#include "session.h"

#define N_CAUSES 32

struct event_total {
	char name[PMU_ITEM_TEXT_SIZE];
	uint64_t regions, sum, min, max;
};

struct pmc_totals {
	unsigned n_events; /* 0 until the first region gives the names */
	bool simulated;
	uint64_t clean, spoiled, by_cause[N_CAUSES];
	struct event_total events[PMC_MAX_EVENTS];
	struct pmu_breakdown breakdown;
};

int pmc_totals_new(struct pmc_totals **out)
{
	struct pmc_totals *totals = calloc(1, sizeof(*totals));

	if (!totals)
		return api_fail(PMC_CAUSE_NO_MEMORY, "out of memory; free some and retry");
	*out = totals;
	return 0;
}

void pmc_totals_free(struct pmc_totals *totals)
{
	free(totals);
}

/* The names are @stride bytes apart. */
static int adopt_names(struct pmc_totals *totals, const char *names, size_t stride, unsigned n)
{
	bool same = totals->n_events == n;

	for (unsigned i = 0; i < n; i++) {
		if (totals->n_events == 0)
			memcpy(totals->events[i].name, names + i * stride, PMU_ITEM_TEXT_SIZE);
		same = same && strcmp(totals->events[i].name, names + i * stride) == 0;
	}
	if (totals->n_events && !same)
		return api_fail(
			PMC_CAUSE_BAD_ARGUMENT,
			"the totals are for another event list; keep separate totals for each");
	totals->n_events = n;
	return 0;
}

static void add_event(struct event_total *into, uint64_t regions, uint64_t sum, uint64_t min,
		      uint64_t max)
{
	if (regions == 0)
		return;
	into->min = into->regions ? MIN(into->min, min) : min;
	into->max = MAX(into->max, max);
	into->sum += sum;
	into->regions += regions;
}

int pmc_totals_add(struct pmc_totals *totals, struct pmc_session *session,
		   const struct pmc_region *region)
{
	struct pmu_breakdown breakdown;
	int r = adopt_names(totals, (const char *)session->items + offsetof(struct pmu_item, text),
			    sizeof(*session->items), session->n_items);

	if (r < 0)
		return r;
	totals->simulated |= session->flags & PMC_SESSION_SIMULATED;
	if (region->spoiled) {
		totals->spoiled++;
		FOR_EACH_BIT(cause, region->spoiled)
			totals->by_cause[cause]++;
		return 0;
	}
	totals->clean++;
	FOR_EACH_BIT(item, region->valid & low_bits(totals->n_events))
		add_event(&totals->events[item], 1, region->count[item], region->count[item],
			  region->count[item]);
	if (region_breakdown(session, (const struct region *)region, &breakdown))
		pmu_breakdown_add(&totals->breakdown, &breakdown);
	return 0;
}

int pmc_totals_merge(struct pmc_totals *into, const struct pmc_totals *from)
{
	int r;

	if (into == from)
		return api_fail(PMC_CAUSE_BAD_ARGUMENT,
				"totals cannot be merged into themselves; merge into another");
	if (from->n_events == 0)
		return 0;
	r = adopt_names(into, (const char *)from->events + offsetof(struct event_total, name),
			sizeof(*from->events), from->n_events);
	if (r < 0)
		return r;
	into->simulated |= from->simulated;
	into->clean += from->clean;
	into->spoiled += from->spoiled;
	for (unsigned cause = 0; cause < N_CAUSES; cause++)
		into->by_cause[cause] += from->by_cause[cause];
	for (unsigned i = 0; i < from->n_events; i++) {
		const struct event_total *event = &from->events[i];

		add_event(&into->events[i], event->regions, event->sum, event->min, event->max);
	}
	pmu_breakdown_add(&into->breakdown, &from->breakdown);
	return 0;
}

int pmc_totals_describe(const struct pmc_totals *totals, struct pmc_totals_info *info)
{
	struct pmc_totals_info ours = { .n_events = totals->n_events,
					.clean = totals->clean,
					.spoiled = totals->spoiled };

	memcpy(ours.by_cause, totals->by_cause, sizeof(ours.by_cause));
	return api_copy_out(info, &ours, sizeof(ours),
			    FIRST_SIZE(struct pmc_totals_info, by_cause));
}

int pmc_totals_event(const struct pmc_totals *totals, unsigned item, struct pmc_event_total *total)
{
	const struct event_total *event;
	struct pmc_event_total ours;

	if (item >= totals->n_events)
		return api_fail(
			PMC_CAUSE_BAD_ARGUMENT,
			"the totals have no such item; add a region first, and count from 0");
	event = &totals->events[item];
	ours = (struct pmc_event_total){
		.name = event->name,
		.regions = event->regions,
		.sum = event->sum,
		.min = event->min,
		.max = event->max,
	};
	return api_copy_out(total, &ours, sizeof(ours), FIRST_SIZE(struct pmc_event_total, max));
}

int pmc_totals_topdown(const struct pmc_totals *totals, struct pmc_breakdown *breakdown)
{
	return api_export_breakdown(&totals->breakdown, 0, breakdown);
}

static void print_heading(const struct pmc_totals *totals, const char *title, FILE *stream)
{
	char count[TEXT_COUNT_SIZE], text[256];

	/* The title may be in any encoding, but it may not steer a terminal. */
	for (const char *letter = title ? title : ""; *letter; letter++)
		fputc((unsigned char)*letter < ' ' || *letter == 0x7f ? '?' : *letter, stream);
	fprintf(stream, "%s%s clean region%s", title ? ": " : "",
		text_from_count(totals->clean, count), totals->clean == 1 ? "" : "s");
	fprintf(stream, ", %s spoiled%s%s\n", text_from_count(totals->spoiled, count),
		totals->spoiled ? " and left out" : "", totals->simulated ? " (simulated)" : "");
	for (unsigned cause = 0; cause < N_CAUSES; cause++)
		if (totals->by_cause[cause])
			fprintf(stream, "  %s: %s\n",
				pmc_verdict_text(1u << cause, text, sizeof(text)),
				text_from_count(totals->by_cause[cause], count));
}

static void print_events(const struct pmc_totals *totals, FILE *stream)
{
	char count[4][TEXT_COUNT_SIZE];
	int width = 20;

	for (unsigned i = 0; i < totals->n_events; i++)
		width = MAX(width, (int)strlen(totals->events[i].name));
	fprintf(stream, "  %-*s %17s %13s %13s %13s\n", width, "EVENT", "TOTAL", "MEAN", "MIN",
		"MAX");
	for (unsigned i = 0; i < totals->n_events; i++) {
		const struct event_total *event = &totals->events[i];

		if (event->regions == 0) {
			fprintf(stream, "  %-*s %17s\n", width, event->name, "absent");
			continue;
		}
		fprintf(stream, "  %-*s %17s %13s %13s %13s", width, event->name,
			text_from_count(event->sum, count[0]),
			text_from_count((event->sum + event->regions / 2) / event->regions,
					count[1]),
			text_from_count(event->min, count[2]),
			text_from_count(event->max, count[3]));
		if (event->regions < totals->clean)
			fprintf(stream, "  (in %s regions)",
				text_from_count(event->regions, count[0]));
		fputc('\n', stream);
	}
}

static void print_node(const struct pmu_breakdown *breakdown, enum pmu_node node, int indent,
		       FILE *stream)
{
	double percent = 100 * pmu_breakdown_share(breakdown, node);

	/* What rounds to nothing has no sign. */
	if (percent < 0 && percent > -0.05)
		percent = 0;
	if (breakdown->present & BIT(node))
		fprintf(stream, "%*s%-*s %6.1f%% %17.0f slots\n", indent, "", 24 - indent,
			pmu_node_names[node].title, percent, breakdown->node[node]);
}

static void print_breakdown(const struct pmu_breakdown *breakdown, FILE *stream)
{
	const char *problem = pmu_breakdown_problem(breakdown);

	fprintf(stream, "  Top-down by %s, within %.1f points%s%s\n",
		pmu_method_name(breakdown->method),
		100 * pmu_breakdown_error(breakdown, breakdown->levels),
		breakdown->flags & PMU_TOPDOWN_UNCORRECTED ? "; uncorrected" : "",
		breakdown->flags & PMU_TOPDOWN_SMT_DOUBT
			? "; doubtful, as the SMT sibling may have been busy"
			: "");
	if (problem)
		fprintf(stream, "  INVALID: %s\n", problem);
	for (enum pmu_node node = 0; node < PMU_LEVEL1_NODES; node++) {
		print_node(breakdown, node, 4, stream);
		print_node(breakdown, PMU_HEAVY_OPERATIONS + node, 6, stream);
		print_node(breakdown, PMU_LIGHT_OPERATIONS + node, 6, stream);
	}
	print_node(breakdown, PMU_SMT_CONTENTION, 4, stream);
}

int pmc_totals_print(const struct pmc_totals *totals, const char *title, FILE *stream)
{
	print_heading(totals, title, stream);
	if (totals->clean)
		print_events(totals, stream);
	if (totals->breakdown.levels)
		print_breakdown(&totals->breakdown, stream);
	if (fflush(stream) != 0 || ferror(stream))
		return api_fail(PMC_CAUSE_OUTPUT,
				"the report could not be written; check the stream");
	return 0;
}
