#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "measure/report.h"
#include "measure/tree.h"
#include "metrics/asked.h"
#include "metrics/report.h"
#include "verdict.h"

#define DEFAULT_EVENTS "instructions?,cycles?,branches?,branch-misses?"

/* The list's items, and then the counts that the metrics brought. */
struct rows {
	unsigned n;
	struct row {
		const char *name, *unit, *source;
		struct place place;
		struct count_summary count;
	} * row;
};

static void rows_free(struct rows *rows)
{
	free(rows->row);
}

static bool repeats_a_row(const struct rows *rows, const struct measured_row *new)
{
	for (const struct row *row = rows->row; row < rows->row + rows->n; row++)
		if (strcasecmp(row->name, new->name) == 0 && row->place.pass == new->place.pass)
			return true;
	return false;
}

static struct rows list_rows(const struct measurement *measurement, const struct asked *asked)
{
	const struct event_list *list = measurement->schedule.list;
	unsigned most = list->n_items;
	struct rows rows = { list->n_items };

	for (unsigned i = 0; i < asked->n_views; i++)
		most += asked->views[i].counts.n;
	rows.row = must_have(calloc(most + 1, sizeof(struct row)));
	for (unsigned item = 0; item < list->n_items; item++) {
		rows.row[item] = (struct row){ list->items[item].text, "", list->sources[item],
					       measurement->schedule.items[item] };
		summarise_count(measurement, item, &rows.row[item].count);
	}
	for (const struct view *view = asked->views; view < asked->views + asked->n_views; view++)
		for (const struct measured_row *new = view->rows; new < view->rows + view->counts.n;
		     new ++)
			if (!repeats_a_row(&rows, new))
				rows.row[rows.n++] = (struct row){ new->name, new->unit, NULL,
								   new->place, new->summary };
	return rows;
}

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

static void add_metric_json(json_object *metrics, const struct metric *metric, const char *core)
{
	json_object *entry = metric_add_json(metrics, metric);

	json_add_text(entry, "core", core);
	json_add_bool(entry, "spoiled", metric->result.spoiled);
}

/* Those that -M asked for, or without it the ratios that the table shows. */
static void add_metrics_json(json_object *metrics, const struct measurement *measurement,
			     const struct asked *asked, const struct rows *rows)
{
	struct metric ratios[MAX_RATIOS];

	for (const struct view *view = asked->views; view < asked->views + asked->n_views; view++)
		FOR_EACH_METRIC(metric, &view->set)
			if (metric->shown)
				add_metric_json(metrics, metric,
						asked_core_name(view, measurement));
	for (unsigned row = 0; asked->n_views == 0 && row < rows->n; row++)
		for (unsigned i = 0, n = ratios_beside(measurement, &rows->row[row].place, ratios);
		     i < n; i++)
			add_metric_json(metrics, &ratios[i], NULL);
}

static void print_json(const struct measurement *measurement, const struct asked *asked,
		       const struct rows *rows)
{
	json_object *cpus, *root = report_json(measurement, &cpus);
	json_object *cpu = report_json_cpu(measurement, cpus, only_core(&measurement->meter));
	json_object *counts = json_add_array(cpu, "counts");
	const struct tree tree = whole_tree(measurement);

	for (const struct row *row = rows->row; row < rows->row + rows->n; row++) {
		json_object *entry = json_add_object(counts, NULL);
		const struct count_summary *count = &row->count;

		json_add_text(entry, "event", row->name);
		json_add_bool(entry, "available", count->available);
		json_add_text(entry, "source", row->source);
		if (!count->counted) {
			json_add_null(entry, "value");
			continue;
		}
		json_add_number(entry, "value", count->median);
		json_add_number(entry, "min", count->min);
		json_add_number(entry, "median", count->median);
		json_add_number(entry, "max", count->max);
		json_add_real(entry, "spread", count->spread);
		json_add_number(entry, "pass", count->pass + 1);
		json_add_real(entry, "running", count->running_share);
	}
	add_metrics_json(json_add_array(cpu, "metrics"), measurement, asked, rows);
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
static void print_csv_metric(const struct measurement *measurement, const char *value,
			     const char *title)
{
	const struct runs_summary runs = summarise_runs(measurement);
	char remark[CELL_SIZE], last[2 * CELL_SIZE] = "";

	report_remark(measurement, runs.verdict, runs.unchecked, remark);
	for (int i = measurement->arguments->repeat > 1 ? 6 : 5; i > 0; i--)
		print_field(measurement, "", false);
	print_field(measurement, value, false);
	text_append(last, sizeof(last), "%s%s%s", title, remark[0] ? " " : "", remark);
	for (char *quote; (quote = strchr(last, '"'));)
		*quote = '\'';
	print_field(measurement, last, true);
}

static void print_csv_metrics(const struct measurement *measurement, const struct asked *asked)
{
	const struct pmu_breakdown breakdown = whole_tree(measurement).breakdown;
	bool valid = !pmu_breakdown_problem(&breakdown);

	FOR_EACH_BIT(node, breakdown.present)
		print_csv_metric(
			measurement,
			valid ? CELL("%.1f", 100 * pmu_breakdown_share(&breakdown, node)) : "",
			CELL("%% %s%s%s", pmu_node_names[node].key, valid ? "" : " invalid",
			     breakdown.flags & PMU_TOPDOWN_SMT_DOUBT ? " smt-doubt" : ""));
	for (const struct view *view = asked->views; view < asked->views + asked->n_views; view++)
		FOR_EACH_METRIC(metric, &view->set) {
			const char *core = asked_core_name(view, measurement);
			const char *unit = metric->definition.unit;
			bool has_value = !isnan(metric->result.value);
			char value[CELL_SIZE];

			if (metric->shown)
				print_csv_metric(measurement,
						 has_value ? metric_value_text(metric, value) : "",
						 CELL("%s%s%s%s%s", unit, *unit ? " " : "",
						      metric->definition.name,
						      core ? CELL(" (%s)", core) : "",
						      has_value ? "" : " no-value"));
		}
}

/* perf's columns. Its last, the unit of a derived metric, carries whatever spoils the count. */
static void print_csv(const struct measurement *measurement, const struct asked *asked,
		      const struct rows *rows)
{
	for (const struct row *row = rows->row; row < rows->row + rows->n; row++) {
		const struct count_summary *count = &row->count;
		char remark[CELL_SIZE];

		report_remark(measurement, count->verdict, count->unchecked, remark);
		print_field(measurement,
			    count->counted     ? CELL("%" PRIu64, count->median)
			    : count->available ? "<not counted>"
					       : "<not supported>",
			    false);
		print_field(measurement, row->unit, false);
		print_field(measurement, row->name, false);
		if (measurement->arguments->repeat > 1)
			print_field(measurement, CELL("%.2f%%", 100 * count->spread), false);
		print_field(measurement, CELL("%" PRIu64, count->running_ns), false);
		print_field(measurement, CELL("%.2f", 100 * count->running_share), false);
		print_field(measurement, "", false);
		print_field(measurement, remark, true);
	}
	print_csv_metrics(measurement, asked);
	/* On standard error they would be mixed with the rows. */
	if (measurement->stream != stderr)
		report_notes(measurement, stderr, "pmcctl: ");
}

static void add_row(struct libscols_table *table, const struct measurement *measurement,
		    const struct row *row)
{
	char median[TEXT_COUNT_SIZE], min[TEXT_COUNT_SIZE], remark[2 * CELL_SIZE] = "";
	const struct count_summary *count = &row->count;
	const char *value = count->counted     ? text_from_count(count->median, median)
			    : count->available ? "not counted"
					       : "absent";
	struct metric ratios[MAX_RATIOS];

	text_append(remark, sizeof(remark), "%s", row->unit);
	for (unsigned i = 0, n = ratios_beside(measurement, &row->place, ratios); i < n; i++)
		text_append(remark, sizeof(remark), "%s%s%s%s", remark[0] ? ", " : "",
			    metric_value_text(&ratios[i], (char[CELL_SIZE]){ "" }),
			    *ratios[i].definition.unit ? "" : " ", ratios[i].definition.brief);
	if (count->available && measurement->schedule.n_passes > 1)
		text_append(remark, sizeof(remark), "%spass %u", remark[0] ? ", " : "",
			    count->pass + 1);
	if (row->source)
		text_append(remark, sizeof(remark), "%sfrom %s", remark[0] ? ", " : "",
			    row->source);
	if (count->verdict)
		text_append(remark, sizeof(remark), "%sspoiled", remark[0] ? ", " : "");
	if (measurement->arguments->repeat == 1)
		table_add_row(table, row->name, value, remark);
	else
		table_add_row(table, row->name,
			      count->counted ? text_from_count(count->min, min) : "-", value,
			      count->counted ? CELL("%.2f%%", 100 * count->spread) : "-", remark);
}

static void print_table(const struct measurement *measurement, const struct asked *asked,
			const struct rows *rows)
{
	struct libscols_table *table =
		measurement->arguments->repeat == 1
			? table_new("EVENT", ">COUNT", "", NULL)
			: table_new("EVENT", ">MINIMUM", ">MEDIAN", ">SPREAD", "", NULL);
	const struct tree tree = whole_tree(measurement);

	for (unsigned i = 0; i < rows->n; i++)
		add_row(table, measurement, &rows->row[i]);
	report_title(measurement);
	table_print(table, measurement->stream);
	fputs(rows->n ? "\n" : "", measurement->stream);
	if (asked->n_views) {
		table = metric_table_new();
		for (unsigned i = 0; i < asked->n_views; i++)
			metric_table_add(table, &asked->views[i].set,
					 asked_core_name(&asked->views[i], measurement));
		table_print(table, measurement->stream);
		fputc('\n', measurement->stream);
	}
	if (tree.breakdown.levels)
		tree_print(&tree, measurement->stream);
	report_notes(measurement, measurement->stream, "");
}

static int run(const struct arguments *arguments, struct error *error)
{
	CLEANUP(measurement_free) struct measurement measurement = { 0 };
	CLEANUP(asked_free) struct asked asked = { 0 };
	CLEANUP(rows_free) struct rows rows = { 0 };
	bool has_metrics = option_given(arguments, OPTION_METRICS);
	const char *events = has_metrics ? NULL : DEFAULT_EVENTS;
	int r;

	if (arguments->separator && option_given(arguments, OPTION_JSON))
		return error_set(error, PMC_CAUSE_BAD_ARGUMENT,
				 "-x and --json are two formats; choose one");
	asked_init(&asked);
	r = measurement_take(&measurement, arguments,
			     arguments->events[0] ? arguments->events : events,
			     has_metrics ? &asked.source : NULL, error);
	if (r < 0)
		return r;
	asked_evaluate(&asked, &measurement);
	rows = list_rows(&measurement, &asked);
	if (option_given(arguments, OPTION_JSON))
		print_json(&measurement, &asked, &rows);
	else if (arguments->separator)
		print_csv(&measurement, &asked, &rows);
	else
		print_table(&measurement, &asked, &rows);
	return measurement_finish(&measurement, error);
}

const struct command command_stat = {
	.name = "stat",
	.summary = "count a command",
	.usage = "[--cpu CPU] [-e EVENTS] [-M METRICS] [-r N] [-o FILE] -- COMMAND...",
	.description =
		"With --cpu, pins the command there and leases that CPU if it can. Without, "
		"follows\n"
		"the command's threads and children. Events that do not fit together take several\n"
		"passes. It writes to standard error, and passes on the command's exit status.\n",
	.examples = "  pmcctl stat --cpu 3 -e instructions,l2-misses -r 9 -- ./benchmark\n"
		    "  pmcctl stat --cpu 3 -M ipc,l2-mpki,tma_dram_bound -- ./benchmark\n"
		    "  pmcctl stat -e cycles,topdown -- make -j8\n"
		    "  pmcctl stat -e instructions --json -o counts.json -- ./benchmark\n",
	.options = BIT(OPTION_CPU) | BIT(OPTION_EVENT) | BIT(OPTION_METRICS) |
		   BIT(OPTION_EVENT_DIR) | BIT(OPTION_REPEAT) | BIT(OPTION_OUTPUT) |
		   BIT(OPTION_SEPARATOR) | BIT(OPTION_KERNEL) | BIT(OPTION_ROUTE),
	.words = TAKES_PROGRAM,
	.run = run,
};
