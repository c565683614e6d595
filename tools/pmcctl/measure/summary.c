#include "summary.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "count/routes.h"
#include "sample.h"
#include "verdict.h"

#define SHOWN_COMMAND_SIZE 200

struct pass_runs {
	const struct run *first, *end;
	bool any_clean;
};

static struct pass_runs runs_of(const struct measurement *measurement, unsigned pass)
{
	unsigned repeat = measurement->arguments->repeat;
	struct pass_runs runs = {
		measurement->runs + MIN(pass * repeat, measurement->n_runs),
		measurement->runs + MIN((pass + 1) * repeat, measurement->n_runs),
	};

	for (const struct run *run = runs.first; run < runs.end; run++)
		runs.any_clean |= !run->verdict;
	return runs;
}

static bool is_used(const struct pass_runs *runs, const struct run *run)
{
	return !run->verdict || !runs->any_clean;
}

/* Summed over the types of core. A top-down item's is its slots. */
static uint64_t value_at(const struct measurement *measurement, const struct run *run,
			 const struct place *place)
{
	uint64_t sum = 0;

	for (unsigned type = 0; type < measurement->meter.types.n; type++) {
		const struct pmu_selection *selection =
			&measurement->schedule.passes[place->pass].shares[type].selection;
		int item = place->item[type];

		if (item != PMU_ABSENT)
			sum += run->samples[type].value[selection->item_event[item]] *
			       (item == selection->topdown_item ? selection->formula.width : 1);
	}
	return sum;
}

static int by_value(const void *a, const void *b)
{
	uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;

	return (left > right) - (left < right);
}

/* Sorts them. Of an even number it is the lower middle one, so that it was really counted. */
static uint64_t median(uint64_t *values, unsigned n)
{
	qsort(values, n, sizeof(*values), by_value);
	return values[(n - 1) / 2];
}

void summarise_count(const struct measurement *measurement, unsigned item,
		     struct count_summary *out)
{
	const struct schedule *schedule = &measurement->schedule;
	const struct place *place = &schedule->items[item];
	bool is_split = schedule->is_split && (int)item == schedule->topdown_item;
	CLEANUP(freep) uint64_t *values = NULL;
	uint64_t enabled_ns = 0;
	struct pass_runs runs;
	unsigned n = 0;

	*out = (struct count_summary){ place->pass != PMU_ABSENT, .pass = place->pass };
	if (!out->available)
		return;
	runs = runs_of(measurement, place->pass);
	values = must_have(calloc(measurement->arguments->repeat, sizeof(*values)));
	for (const struct run *run = runs.first; run < runs.end; run++) {
		if (!is_used(&runs, run))
			continue;
		values[n++] = value_at(measurement, run, place) *
			      (is_split ? schedule->formula.width : 1);
		out->verdict |= run->verdict;
		out->running_ns += run->running_ns;
		enabled_ns += run->enabled_ns;
	}
	out->counted = n > 0;
	if (!out->counted)
		return;
	out->median = median(values, n);
	out->min = values[0];
	out->max = values[n - 1];
	out->spread =
		out->max == out->min ? 0 : (double)(out->max - out->min) / (double)out->median;
	out->running_share = MIN((double)out->running_ns / (double)enabled_ns, 1);
	out->running_ns /= n;
}

/* NaN if its pass never ran. */
static double mean_at(const struct measurement *measurement, const struct place *place)
{
	const struct pass_runs runs = runs_of(measurement, place->pass);
	double sum = 0;
	unsigned n = 0;

	for (const struct run *run = runs.first; run < runs.end; run++) {
		sum += is_used(&runs, run) ? (double)value_at(measurement, run, place) : 0;
		n += is_used(&runs, run);
	}
	return n ? sum / n : NAN;
}

/* Each pass is scaled to the first. How far their lengths differ is the error. */
static void join_passes(const struct measurement *measurement, struct pmu_breakdown *out)
{
	const struct schedule *schedule = &measurement->schedule;
	const struct pmu_formula *formula = &schedule->formula;
	double length = mean_at(measurement, &schedule->inputs[0]);
	struct pmu_topdown_sample sample = { { length * formula->width } };

	for (unsigned input = 1; input < pmu_formula_n_inputs(formula); input++) {
		const struct place *place = &schedule->inputs[input];
		const struct place base = { place->pass, { schedule->passes[place->pass].base } };
		double own_length = mean_at(measurement, &base);

		if (!(own_length > 0))
			return;
		sample.input[input] = mean_at(measurement, place) * length / own_length;
		sample.uncertain_slots =
			MAX(sample.uncertain_slots, fabs(own_length - length) * formula->width);
	}
	pmu_topdown_compute(out, formula, &sample);
	for (unsigned i = 0; formula->blind_to_sibling && i < measurement->n_runs; i++)
		out->flags |=
			measurement->runs[i].samples[0].sibling_doubt ? PMU_TOPDOWN_SMT_DOUBT : 0;
}

static void divide(struct pmu_breakdown *breakdown, unsigned n)
{
	breakdown->slots /= n;
	breakdown->uncertain_slots /= n;
	for (unsigned node = 0; node < PMU_NODES; node++)
		breakdown->node[node] /= n;
}

void summarise_breakdown(const struct measurement *measurement, unsigned type,
			 struct pmu_breakdown *out)
{
	const struct schedule *schedule = &measurement->schedule;
	const struct place *place = &schedule->items[MAX(schedule->topdown_item, 0)];
	struct pass_runs runs;
	unsigned n = 0;

	*out = (struct pmu_breakdown){ 0 };
	if (schedule->topdown_item == PMU_ABSENT || place->pass == PMU_ABSENT ||
	    place->item[type] == PMU_ABSENT)
		return;
	if (schedule->is_split) {
		join_passes(measurement, out);
		return;
	}
	runs = runs_of(measurement, place->pass);
	for (const struct run *run = runs.first; run < runs.end; run++) {
		struct pmu_breakdown one;

		if (!is_used(&runs, run))
			continue;
		sample_breakdown(&run->samples[type],
				 &schedule->passes[place->pass].shares[type].selection, &one);
		pmu_breakdown_add(out, &one);
		n++;
	}
	divide(out, MAX(n, 1));
}

unsigned summary_verdict(const struct measurement *measurement)
{
	unsigned verdict = 0;

	for (unsigned pass = 0; pass < measurement->schedule.n_passes; pass++) {
		const struct pass_runs runs = runs_of(measurement, pass);

		for (const struct run *run = runs.first; run < runs.end; run++)
			verdict |= is_used(&runs, run) ? run->verdict : 0;
	}
	return verdict;
}

static unsigned count_spoiled_runs(const struct measurement *measurement)
{
	unsigned n = 0;

	for (unsigned i = 0; i < measurement->n_runs; i++)
		n += measurement->runs[i].verdict != 0;
	return n;
}

static double median_seconds(const struct measurement *measurement)
{
	CLEANUP(freep) uint64_t *times = must_have(calloc(measurement->n_runs, sizeof(*times)));

	for (unsigned i = 0; i < measurement->n_runs; i++)
		times[i] = measurement->runs[i].elapsed_ns;
	return (double)median(times, measurement->n_runs) / 1e9;
}

/* The most in any run that counts. */
static double others_seconds(const struct measurement *measurement)
{
	double most = 0;

	for (unsigned pass = 0; pass < measurement->schedule.n_passes; pass++) {
		const struct pass_runs runs = runs_of(measurement, pass);

		for (const struct run *run = runs.first; run < runs.end; run++)
			if (is_used(&runs, run) && !(run->others_seconds <= most))
				most = run->others_seconds;
	}
	return most;
}

json_object *summary_json(const struct measurement *measurement, json_object **cpus)
{
	const struct meter *meter = &measurement->meter;
	json_object *root = json_object_new_object();

	json_add_origin(root, meter->route, meter->simulated, summary_verdict(measurement));
	json_add_bool(root, "includes_kernel", meter->includes_kernel);
	json_add_number(root, "passes", measurement->schedule.n_passes);
	json_add_number(root, "repeat", measurement->arguments->repeat);
	json_add_number(root, "runs", measurement->n_runs);
	json_add_number(root, "spoiled_runs", count_spoiled_runs(measurement));
	json_add_real(root, "seconds", median_seconds(measurement));
	json_add_real(root, "other_tasks_seconds", others_seconds(measurement));
	json_add_number(root, "exit_status", measurement->status);
	*cpus = json_add_array(root, "cpus");
	return root;
}

json_object *summary_json_cpu(const struct measurement *measurement, json_object *cpus,
			      const char *core)
{
	const struct meter *meter = &measurement->meter;
	json_object *cpu = json_add_object(cpus, NULL);

	if (meter->cpu < 0)
		json_add_null(cpu, "cpu");
	else
		json_add_number(cpu, "cpu", meter->cpu);
	json_add_text(cpu, "core", core);
	json_add_origin(cpu, meter->route, meter->simulated, summary_verdict(measurement));
	return cpu;
}

void summary_print_title(const struct measurement *measurement)
{
	const struct meter *meter = &measurement->meter;
	char command[SHOWN_COMMAND_SIZE] = "", shown[4 * SHOWN_COMMAND_SIZE];

	for (char **word = measurement->child.argv; *word; word++)
		text_append(command, sizeof(command), "%s%s", command[0] ? " " : "", *word);
	text_escape(shown, sizeof(shown), command);
	fprintf(measurement->stream, "'%s%s' %s, by the %s route, in %.3f s\n\n", shown,
		strlen(command) == sizeof(command) - 1 ? "..." : "",
		meter->cpu < 0 ? "with its threads and children" : CELL("on CPU %d", meter->cpu),
		route_name(meter->route), median_seconds(measurement));
}

void summary_print_notes(const struct measurement *measurement, FILE *stream, const char *prefix)
{
	unsigned n_passes = measurement->schedule.n_passes,
		 n_spoiled = count_spoiled_runs(measurement);
	unsigned n_all = n_passes * measurement->arguments->repeat;

	if (n_passes > 1)
		fprintf(stream,
			"%sThe events do not fit on the counters together, so the command ran in "
			"%u "
			"passes.\n",
			prefix, n_passes);
	if (measurement->n_runs < n_all)
		fprintf(stream, "%sInterrupted after %u of %u runs.\n", prefix, measurement->n_runs,
			n_all);
	if (n_spoiled && measurement->arguments->repeat > 1)
		fprintf(stream, "%s%u of %u runs %s spoiled, and left out where any was clean.\n",
			prefix, n_spoiled, measurement->n_runs, n_spoiled == 1 ? "was" : "were");
	if (isnan(others_seconds(measurement)))
		fprintf(stream,
			"%spmcd gave no full record of the CPU, so other tasks there may have been "
			"counted unnoticed.\n",
			prefix);
	if (measurement->meter.includes_kernel)
		fprintf(stream, "%sKernel mode is included: this platform cannot leave it out.\n",
			prefix);
	print_origin(stream, prefix, measurement->meter.simulated, summary_verdict(measurement));
}
