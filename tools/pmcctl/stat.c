#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "measure/report.h"
#include "measure/tree.h"
#include "verdict.h"

#define DEFAULT_EVENTS "instructions?,cycles?,branches?,branch-misses?"

/* Summed over the types of core that the command ran on. */
static struct tree whole_tree(const struct measurement *measurement)
{
	const struct schedule *schedule = &measurement->schedule;
	struct tree tree = { 0 };

	for (unsigned type = 0; type < measurement->meter.types.n; type++) {
		struct pmu_breakdown one;

		summarise_breakdown(measurement, type, &one);
		if (one.slots <= 0)
			continue;
		tree.core =
			tree.breakdown.levels ? NULL : &measurement->meter.types.type[type].core;
		tree.levels_wanted =
			schedule->list->items[schedule->topdown_item].kind == PMU_ITEM_TOPDOWN2 ? 2
												: 1;
		pmu_breakdown_add(&tree.breakdown, &one);
	}
	return tree;
}

static const char *only_core(const struct meter *meter)
{
	const char *name = NULL;

	for (unsigned type = 0; type < meter->types.n; type++) {
		if (meter->types.type[type].in_affinity && name)
			return NULL;
		if (meter->types.type[type].in_affinity)
			name = pmu_core_name(&meter->types.type[type].core);
	}
	return name;
}

static void print_json(const struct measurement *measurement)
{
	const struct event_list *list = measurement->schedule.list;
	json_object *cpus, *root = report_json(measurement, &cpus);
	json_object *cpu = report_json_cpu(measurement, cpus, only_core(&measurement->meter));
	json_object *counts = json_add_array(cpu, "counts");
	const struct tree tree = whole_tree(measurement);

	for (unsigned item = 0; item < list->n_items; item++) {
		json_object *entry = json_add_object(counts, NULL);
		struct count_summary count;

		summarise_count(measurement, item, &count);
		json_add_text(entry, "event", list->items[item].text);
		json_add_bool(entry, "available", count.available);
		json_add_text(entry, "source", list->sources[item]);
		if (!count.counted) {
			json_add_null(entry, "value");
			continue;
		}
		json_add_number(entry, "value", count.median);
		json_add_number(entry, "min", count.min);
		json_add_number(entry, "median", count.median);
		json_add_number(entry, "max", count.max);
		json_add_real(entry, "spread", count.spread);
		json_add_number(entry, "pass", count.pass + 1);
		json_add_real(entry, "running", count.running_share);
	}
	if (tree.breakdown.levels)
		tree_add_json(cpu, &tree);
	json_print(root, measurement->stream);
}

/* The grammar allows no quotation mark in an event. */
static void print_field(const struct measurement *measurement, const char *text, bool last)
{
	const char *separator = measurement->arguments->separator;

	fprintf(measurement->stream, strstr(text, separator) ? "\"%s\"%s" : "%s%s", text,
		last ? "\n" : separator);
}

/* As perf prints a metric that belongs to no event: only its last two columns are filled. */
static void print_csv_shares(const struct measurement *measurement)
{
	const struct runs_summary runs = summarise_runs(measurement);
	const struct pmu_breakdown breakdown = whole_tree(measurement).breakdown;
	bool valid = !pmu_breakdown_problem(&breakdown);
	char remark[CELL_SIZE];

	report_remark(measurement, runs.verdict, runs.unchecked, remark);
	FOR_EACH_BIT(node, breakdown.present) {
		for (int i = measurement->arguments->repeat > 1 ? 6 : 5; i > 0; i--)
			print_field(measurement, "", false);
		print_field(measurement,
			    valid ? CELL("%.1f", 100 * pmu_breakdown_share(&breakdown, node)) : "",
			    false);
		print_field(measurement,
			    CELL("%% %s%s%s%s%s", pmu_node_names[node].key, valid ? "" : " invalid",
				 breakdown.flags & PMU_TOPDOWN_SMT_DOUBT ? " smt-doubt" : "",
				 remark[0] ? " " : "", remark),
			    true);
	}
}

/* perf's columns. Its last, the unit of a derived metric, carries whatever spoils the count. */
static void print_csv(const struct measurement *measurement)
{
	const struct event_list *list = measurement->schedule.list;

	for (unsigned item = 0; item < list->n_items; item++) {
		struct count_summary count;
		char remark[CELL_SIZE];

		summarise_count(measurement, item, &count);
		report_remark(measurement, count.verdict, count.unchecked, remark);
		print_field(measurement,
			    count.counted     ? CELL("%" PRIu64, count.median)
			    : count.available ? "<not counted>"
					      : "<not supported>",
			    false);
		print_field(measurement, "", false);
		print_field(measurement, list->items[item].text, false);
		if (measurement->arguments->repeat > 1)
			print_field(measurement, CELL("%.2f%%", 100 * count.spread), false);
		print_field(measurement, CELL("%" PRIu64, count.running_ns), false);
		print_field(measurement, CELL("%.2f", 100 * count.running_share), false);
		print_field(measurement, "", false);
		print_field(measurement, remark, true);
	}
	print_csv_shares(measurement);
	/* On standard error they would be mixed with the rows. */
	if (measurement->stream != stderr)
		report_notes(measurement, stderr, "pmcctl: ");
}

static void add_row(struct libscols_table *table, const struct measurement *measurement,
		    unsigned item)
{
	const struct event_list *list = measurement->schedule.list;
	char median[TEXT_COUNT_SIZE], min[TEXT_COUNT_SIZE], remark[CELL_SIZE] = "";
	struct count_summary count;
	const char *value;

	summarise_count(measurement, item, &count);
	value = count.counted     ? text_from_count(count.median, median)
		: count.available ? "not counted"
				  : "absent";
	if (count.available && measurement->schedule.n_passes > 1)
		text_append(remark, sizeof(remark), "pass %u", count.pass + 1);
	if (list->sources[item])
		text_append(remark, sizeof(remark), "%sfrom %s", remark[0] ? ", " : "",
			    list->sources[item]);
	if (count.verdict)
		text_append(remark, sizeof(remark), "%sspoiled", remark[0] ? ", " : "");
	if (measurement->arguments->repeat == 1)
		table_add_row(table, list->items[item].text, value, remark);
	else
		table_add_row(table, list->items[item].text,
			      count.counted ? text_from_count(count.min, min) : "-", value,
			      count.counted ? CELL("%.2f%%", 100 * count.spread) : "-", remark);
}

static void print_table(const struct measurement *measurement)
{
	struct libscols_table *table =
		measurement->arguments->repeat == 1
			? table_new("EVENT", ">COUNT", "", NULL)
			: table_new("EVENT", ">MINIMUM", ">MEDIAN", ">SPREAD", "", NULL);
	const struct tree tree = whole_tree(measurement);

	for (unsigned item = 0; item < measurement->schedule.list->n_items; item++)
		add_row(table, measurement, item);
	report_title(measurement);
	table_print(table, measurement->stream);
	fputc('\n', measurement->stream);
	if (tree.breakdown.levels)
		tree_print(&tree, measurement->stream);
	report_notes(measurement, measurement->stream, "");
}

static int run(const struct arguments *arguments, struct error *error)
{
	CLEANUP(measurement_free) struct measurement measurement = { 0 };
	int r;

	if (arguments->separator && option_given(arguments, OPTION_JSON))
		return error_set(error, PMC_CAUSE_BAD_ARGUMENT,
				 "-x and --json are two formats; choose one");
	r = measurement_take(&measurement, arguments,
			     arguments->events[0] ? arguments->events : DEFAULT_EVENTS, error);
	if (r < 0)
		return r;
	if (option_given(arguments, OPTION_JSON))
		print_json(&measurement);
	else if (arguments->separator)
		print_csv(&measurement);
	else
		print_table(&measurement);
	return measurement_finish(&measurement, error);
}

const struct command command_stat = {
	.name = "stat",
	.summary = "count a command",
	.usage = "[--cpu CPU] [-e EVENTS] [-r N] [-o FILE] -- COMMAND...",
	.description =
		"With --cpu, pins the command there and leases that CPU if it can. Without, "
		"follows\n"
		"the command's threads and children. Events that do not fit together take several\n"
		"passes. It writes to standard error, and passes on the command's exit status.\n",
	.examples = "  pmcctl stat --cpu 3 -e instructions,l2-misses -r 9 -- ./benchmark\n"
		    "  pmcctl stat -e cycles,topdown -- make -j8\n"
		    "  pmcctl stat -e instructions --json -o counts.json -- ./benchmark\n",
	.options = BIT(OPTION_CPU) | BIT(OPTION_EVENT) | BIT(OPTION_EVENT_DIR) |
		   BIT(OPTION_REPEAT) | BIT(OPTION_OUTPUT) | BIT(OPTION_SEPARATOR) |
		   BIT(OPTION_KERNEL) | BIT(OPTION_ROUTE),
	.words = TAKES_PROGRAM,
	.run = run,
};
