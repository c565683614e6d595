#include "live.h"

#include "count/routes.h"
#include "interval.h"
#include "measurement.h"
#include "sample.h"
#include "tree.h"
#include "verdict.h"

#define DEFAULT_INTERVAL_MS 1000
#define CLEAR_SCREEN "\033[H\033[J"

struct view {
	const struct arguments *arguments;
	struct connection connection;
	struct event_lists lists;
	FILE *stream;
	unsigned n_cpus, verdict;
	struct watched_cpu {
		struct tenancy tenancy;
		struct sibling_watch sibling;
		struct tree tree;
		unsigned verdict;
	} * cpus;
};

static void view_free(struct view *view)
{
	/* One by one, so that the CPUs are free when pmcctl exits. */
	for (unsigned i = 0; i < view->n_cpus; i++)
		tenancy_update(&view->cpus[i].tenancy, WIRE_CLOSE, 0, NULL);
	connection_close(&view->connection);
	event_lists_free(&view->lists);
	results_close(&view->stream, NULL);
	free(view->cpus);
}

static bool is_simulated(const struct view *view)
{
	return view->cpus[0].tenancy.flags & WIRE_SIMULATED;
}

/* As an observer, so that it does not keep a program's lease alive after the program. */
static int watch(struct view *view, unsigned cpu, struct error *error)
{
	struct watched_cpu *at = &view->cpus[view->n_cpus];
	const struct event_list *list;
	int r = tenancy_describe(&at->tenancy, &view->connection, cpu, error);

	if (r == 0)
		r = event_lists_get(&view->lists, &at->tenancy.core, &list, error);
	if (r == 0)
		r = tenancy_select(&at->tenancy, list->items, list->n_items, true, error);
	if (r == 0)
		r = tenancy_take(&at->tenancy, list->items, WIRE_OBSERVE, false, error);
	if (r < 0)
		return r;
	view->n_cpus++;
	at->tree = (struct tree){ &at->tenancy.core, .levels_wanted = view->arguments->level };
	if (at->tenancy.selection.formula.blind_to_sibling && !is_simulated(view))
		sibling_watch_start(&at->sibling, (int)cpu);
	return 0;
}

static int sample_all(struct view *view, struct error *error)
{
	view->verdict = 0;
	for (struct watched_cpu *at = view->cpus; at < view->cpus + view->n_cpus; at++) {
		const struct wire_lease before = at->tenancy.lease;
		struct sample sample;
		int r = lease_mark(&at->tenancy, error);

		if (r < 0)
			return r;
		at->verdict = lease_sample(&at->tenancy, &before, &sample);
		sample.sibling_doubt = sibling_watch_doubts(&at->sibling);
		sample_breakdown(&sample, &at->tenancy.selection, &at->tree.breakdown);
		view->verdict |= at->verdict;
	}
	return 0;
}

static void print_json(const struct view *view, double seconds)
{
	json_object *root = json_object_new_object(), *cpus;

	json_add_origin(root, PMC_ROUTE_MSR, is_simulated(view), view->verdict);
	json_add_real(root, "time", seconds);
	cpus = json_add_array(root, "cpus");
	for (const struct watched_cpu *at = view->cpus; at < view->cpus + view->n_cpus; at++) {
		json_object *cpu = json_add_object(cpus, NULL);

		json_add_number(cpu, "cpu", at->tenancy.cpu);
		json_add_text(cpu, "core", pmu_core_name(&at->tenancy.core));
		json_add_origin(cpu, PMC_ROUTE_MSR, is_simulated(view), at->verdict);
		json_add_bool(cpu, "attached", at->tenancy.flags & WIRE_ATTACHED);
		tree_add_json(cpu, &at->tree);
	}
	json_print(root, view->stream);
}

static void print_trees(const struct view *view, double seconds)
{
	/* Several trees would not fit on a screen, so they scroll. */
	if (stream_is_terminal(view->stream) && view->n_cpus == 1)
		fputs(CLEAR_SCREEN, view->stream);
	for (const struct watched_cpu *at = view->cpus; at < view->cpus + view->n_cpus; at++) {
		fprintf(view->stream, "CPU %u at %.1f s, ", at->tenancy.cpu, seconds);
		tree_print(&at->tree, view->stream);
		print_origin(view->stream, "", is_simulated(view), at->verdict);
		fputc('\n', view->stream);
	}
}

static int check_arguments(const struct arguments *arguments, struct error *error)
{
	struct route_wish wish = { arguments->route };
	int r = route_wish_from_environment(&wish, error);

	if (r < 0)
		return r;
	if (!option_given(arguments, OPTION_CPU))
		return error_set(
			error, PMC_CAUSE_BAD_ARGUMENT,
			"there is nothing to measure; give a command, or --cpu for a live view");
	if (option_given(arguments, OPTION_REPEAT))
		return error_set(error, PMC_CAUSE_BAD_ARGUMENT,
				 "--repeat is for a command; for intervals use -n");
	if (wish.route != PMC_ROUTE_AUTO && wish.route != PMC_ROUTE_MSR)
		return error_set(error, PMC_CAUSE_BAD_ARGUMENT,
				 "the %s route cannot watch a CPU; use msr, or give a command",
				 route_name(wish.route));
	return 0;
}

int topdown_live(const struct arguments *arguments, const char *item, struct error *error)
{
	CLEANUP(view_free) struct view view = { arguments, CONNECTION_INIT };
	struct interval interval;
	bool spoiled = false;
	int r = check_arguments(arguments, error);

	if (r == 0)
		r = event_lists_start(&view.lists, arguments, item, error);
	if (r < 0)
		return r;
	view.cpus = must_have(calloc(cpus_count(&arguments->cpus), sizeof(*view.cpus)));
	FOR_EACH_CPU(cpu, &arguments->cpus)
		r = r < 0 ? r : watch(&view, cpu, error);
	if (r == 0)
		r = results_open(&view.stream, arguments, stdout, error);
	if (r == 0)
		r = sample_all(&view, error);

	interval_start(&interval,
		       arguments->interval_ms ? arguments->interval_ms : DEFAULT_INTERVAL_MS,
		       arguments->count);
	while (r == 0 && interval_wait(&interval, view.stream) &&
	       (r = sample_all(&view, error)) == 0) {
		(option_given(arguments, OPTION_JSON) ? print_json : print_trees)(
			&view, interval_seconds(&interval));
		spoiled |= view.verdict;
	}
	if (r == 0)
		r = results_close(&view.stream, error);
	return r < 0 ? r : spoiled ? EXIT_SPOILED : 0;
}
