#include "tree.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "count/evidence.h"

#define BAR_WIDTH 30
#define TITLE_WIDTH 22
#define MAX_NOTES 4
#define RESET_COLOR "\033[0m"

static const struct branch {
	enum pmu_node node;
	const char *color;
} branches[] = {
	{ PMU_RETIRING, "\033[32m" },       { PMU_BAD_SPECULATION, "\033[31m" },
	{ PMU_FRONTEND_BOUND, "\033[35m" }, { PMU_BACKEND_BOUND, "\033[33m" },
	{ PMU_SMT_CONTENTION, "\033[36m" },
};

static bool has_children(const struct pmu_breakdown *breakdown, enum pmu_node node)
{
	return breakdown->levels > 1 && node < PMU_LEVEL1_NODES;
}

static const char *why_no_level2(const struct pmu_core *core)
{
	struct pmu_formula formula;

	if (core && pmu_formula_get(&formula, core, PMU_METHOD_COUNTERS, 2))
		return "Level 2 is absent: on this core it takes several passes of a command.";
	return "Level 2 is absent: this core has no counters for it.";
}

static unsigned list_notes(const struct tree *tree, const char *notes[MAX_NOTES])
{
	unsigned n = 0;

	if (tree->breakdown.levels < tree->levels_wanted)
		notes[n++] = why_no_level2(tree->core);
	if (tree->breakdown.flags & PMU_TOPDOWN_SMT_DOUBT)
		notes[n++] = "Doubtful: the SMT sibling may have been busy; keep it idle.";
	if (tree->breakdown.flags & PMU_TOPDOWN_UNCORRECTED)
		notes[n++] = "No counter was free for one of the vendor's corrections.";
	return n;
}

void tree_add_json(json_object *parent, const struct tree *tree)
{
	const struct pmu_breakdown *breakdown = &tree->breakdown;
	const char *problem = pmu_breakdown_problem(breakdown), *notes[MAX_NOTES];
	json_object *topdown = json_add_object(parent, "topdown"), *list;
	enum pmu_node bottleneck = conclusion_bottleneck(breakdown);

	json_add_number(topdown, "levels", breakdown->levels);
	json_add_text(topdown, "method", pmu_method_name(breakdown->method));
	json_add_bool(topdown, "valid", !problem);
	json_add_text(topdown, "problem", problem);
	json_add_number(topdown, "slots", (uint64_t)breakdown->slots);
	FOR_EACH_BIT(node, breakdown->present)
		json_add_real(topdown, pmu_node_names[node].key,
			      pmu_breakdown_share(breakdown, node));
	json_add_real(topdown, "error", pmu_breakdown_error(breakdown, 1));
	if (breakdown->levels > 1)
		json_add_real(topdown, "error_level2", pmu_breakdown_error(breakdown, 2));
	json_add_text(topdown, "bottleneck",
		      bottleneck == PMU_NO_NODE ? NULL : pmu_node_names[bottleneck].key);
	json_add_bool(topdown, "smt_doubt", breakdown->flags & PMU_TOPDOWN_SMT_DOUBT);
	json_add_bool(topdown, "uncorrected", breakdown->flags & PMU_TOPDOWN_UNCORRECTED);
	list = json_add_object(topdown, "slot_counts");
	FOR_EACH_BIT(node, breakdown->present)
		json_add_real(list, pmu_node_names[node].key, round(breakdown->node[node]));
	list = json_add_array(topdown, "notes");
	for (unsigned i = 0, n = list_notes(tree, notes); i < n; i++)
		json_add_text(list, NULL, notes[i]);
}

static void print_node(const struct pmu_breakdown *breakdown, enum pmu_node node,
		       const char *indent, const char *color, FILE *stream)
{
	double share = pmu_breakdown_share(breakdown, node);
	bool drawn = stream_is_terminal(stream) && !pmu_breakdown_problem(breakdown);
	bool colored = drawn && stream_takes_color(stream);
	int length = (int)(MIN(MAX(share, 0), 1) * BAR_WIDTH + 0.5);

	/* A share that rounds to zero from below would print as -0.0. */
	fprintf(stream, "%s%-*s%6.1f%%", indent, TITLE_WIDTH - (int)strlen(indent),
		pmu_node_names[node].title, fabs(share) < 0.0005 ? 0 : 100 * share);
	if (drawn && length > 0) {
		fprintf(stream, "  %s", colored ? color : "");
		for (int i = 0; i < length; i++)
			fputc(indent[0] ? '=' : '#', stream);
		fputs(colored ? RESET_COLOR : "", stream);
	}
	fputs(drawn && node == conclusion_bottleneck(breakdown) ? " <-\n" : "\n", stream);
}

void tree_print(const struct tree *tree, FILE *stream)
{
	const struct pmu_breakdown *breakdown = &tree->breakdown;
	const char *problem = pmu_breakdown_problem(breakdown), *notes[MAX_NOTES];
	enum pmu_node bottleneck = conclusion_bottleneck(breakdown);
	char slots[TEXT_COUNT_SIZE];

	fprintf(stream, "%s: ", tree->core ? pmu_core_name(tree->core) : "All cores");
	if (breakdown->slots <= 0) {
		fprintf(stream, "%s.\n", problem);
		return;
	}
	fprintf(stream, "%s slots, by %s, to within %.1f points\n",
		text_from_count((uint64_t)breakdown->slots, slots),
		breakdown->method == PMU_METHOD_COUNTERS ? "counters" : "PERF_METRICS",
		ceil(1000 * pmu_breakdown_error(breakdown, breakdown->levels)) / 10);
	for (const struct branch *at = branches; at < branches + ARRAY_SIZE(branches); at++) {
		if (breakdown->present & BIT(at->node))
			print_node(breakdown, at->node, "", at->color, stream);
		if (!has_children(breakdown, at->node))
			continue;
		print_node(breakdown, PMU_HEAVY_OPERATIONS + at->node, "|- ", at->color, stream);
		print_node(breakdown, PMU_LIGHT_OPERATIONS + at->node, "`- ", at->color, stream);
	}
	if (problem)
		fprintf(stream, "\nInvalid: %s.\n", problem);
	else if (bottleneck == PMU_NO_NODE)
		fputs("\nNo conclusion: no share leads by more than the error; try level 1, or "
		      "--cpu.\n",
		      stream);
	else
		fprintf(stream, "\n%s: %s.\n", pmu_node_names[bottleneck].title,
			pmu_node_names[bottleneck].meaning);
	for (unsigned i = 0, n = list_notes(tree, notes); i < n; i++)
		fprintf(stream, "%s\n", notes[i]);
}
