#include "measure/live.h"
#include "measure/report.h"
#include "measure/tree.h"

static int by_slots(const void *a, const void *b)
{
	double left = ((const struct tree *)a)->breakdown.slots;
	double right = ((const struct tree *)b)->breakdown.slots;

	return (left < right) - (left > right);
}

/* One for each type of core that the command ran on, the busiest first. Returns how many. */
static unsigned grow_trees(const struct measurement *measurement, struct tree *trees)
{
	unsigned n = 0;

	for (unsigned type = 0; type < measurement->meter.types.n; type++) {
		trees[n] = (struct tree){ &measurement->meter.types.type[type].core,
					  .levels_wanted = measurement->arguments->level };
		summarise_breakdown(measurement, type, &trees[n].breakdown);
		n += trees[n].breakdown.slots > 0;
	}
	qsort(trees, n, sizeof(*trees), by_slots);
	return n;
}

static void print(const struct measurement *measurement, const struct tree *trees, unsigned n)
{
	json_object *root, *cpus;

	if (option_given(measurement->arguments, OPTION_JSON)) {
		root = report_json(measurement, &cpus);
		for (unsigned i = 0; i < n; i++)
			tree_add_json(
				report_json_cpu(measurement, cpus, pmu_core_name(trees[i].core)),
				&trees[i]);
		json_print(root, measurement->stream);
		return;
	}
	report_title(measurement);
	for (unsigned i = 0; i < n; i++) {
		fputs(i ? "\n" : "", measurement->stream);
		tree_print(&trees[i], measurement->stream);
	}
	report_notes(measurement, measurement->stream, "");
}

static int run(const struct arguments *arguments, struct error *error)
{
	CLEANUP(measurement_free) struct measurement measurement = { 0 };
	const char *item = arguments->level == 2 ? "topdown2" : "topdown";
	struct tree trees[HOST_MAX_PMUS];
	unsigned n;
	int r;

	if (arguments->n_words == 0)
		return topdown_live(arguments, item, error);
	if (option_given(arguments, OPTION_INTERVAL) || option_given(arguments, OPTION_COUNT))
		return error_set(error, PMC_CAUSE_BAD_ARGUMENT,
				 "-I and -n are for a live view; drop them, or the command");
	r = measurement_take(&measurement, arguments, item, error);
	if (r < 0)
		return r;
	n = grow_trees(&measurement, trees);
	if (n == 0 && !measurement.child.interrupted)
		return error_set(error, PMC_CAUSE_NOT_COUNTED,
				 "no slots were counted; run `pmcctl selftest`");
	print(&measurement, trees, n);
	return measurement_finish(&measurement, error);
}

const struct command command_topdown = {
	.name = "topdown",
	.summary = "show where the pipeline's slots go, for a command or live",
	.usage = "[--cpu CPUS] [--level 2] [-I MS | -- COMMAND...]",
	.description =
		"With a command, breaks its slots down as `pmcctl stat` counts it, and writes to\n"
		"standard error. Without one, watches whatever runs on the CPUs, and writes to\n"
		"standard output; it joins a lease of yours without reprogramming it.\n",
	.examples = "  pmcctl topdown --cpu 3 --level 2 -- ./benchmark\n"
		    "  pmcctl topdown -- make -j8\n"
		    "  pmcctl topdown --cpu 3 -I 500\n",
	.options = BIT(OPTION_CPU) | BIT(OPTION_LEVEL) | BIT(OPTION_INTERVAL) | BIT(OPTION_COUNT) |
		   BIT(OPTION_REPEAT) | BIT(OPTION_OUTPUT) | BIT(OPTION_KERNEL) | BIT(OPTION_ROUTE),
	.words = TAKES_PROGRAM,
	.run = run,
};
