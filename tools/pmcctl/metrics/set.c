#include "set.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "output.h"
#include "sys/constants.h"

#define NEAREST_DISTANCE 4

/* What is taken for granted of a machine that is known only by its CPUID dump. */
static const char *const usual_constants[MAX_ASSUMPTIONS] = {
	"#smt_on=0",
	"#core_wide=1",
	"#has_pmem=0",
	"#target_cpu=0",
};

void metric_set_init(struct metric_set *set, const struct arguments *arguments,
		     const struct pmu_core *core, const struct pmu_catalog *catalog)
{
	*set = (struct metric_set){ arguments, { core, catalog } };
}

void metric_set_free(struct metric_set *set)
{
	for (unsigned i = 0; i < set->n; i++) {
		struct metric *metric = set->metrics[i];

		pmu_metric_free(&metric->formula);
		pmu_metric_free(&metric->threshold);
		free(metric->inputs);
		free(metric->fault);
		free(metric->obstacle);
		free(metric);
	}
	free(TAKE_PTR(set->metrics));
	set->n = 0;
}

/* The value in "NAME=VALUE", if that is @name with or without its '#'; else NaN. */
static double value_if_named(const char *setting, const char *name)
{
	size_t length = text_alike_length(name + 1, setting += *setting == '#');
	double value = NAN;

	if (!name[1 + length] && setting[length] == '=')
		pmu_expression_number(setting + length + 1, &value);
	return value;
}

static double constant(struct metric_set *set, const char *name)
{
	const struct arguments *arguments = set->arguments;
	double value = NAN;

	for (unsigned i = arguments->n_constants; i-- > 0 && isnan(value);)
		value = value_if_named(arguments->constants[i], name);
	if (!isnan(value))
		return value;
	if (text_alike(name, "#smt_on") && set->ignores_smt)
		return 0;
	if (text_alike(name, "#core_wide") && constant(set, "#smt_on") != 0)
		return 0;
	if (!arguments->cpuid_file)
		return text_alike(name, "#core_wide") ? 1 : host_constant(name);
	for (unsigned i = 0; i < MAX_ASSUMPTIONS && isnan(value); i++) {
		value = value_if_named(usual_constants[i], name);
		if (!isnan(value))
			set->assumptions[i] = usual_constants[i];
	}
	return value;
}

static double fact(void *context, enum pmu_name_use use, const char *name)
{
	struct metric_set *set = context;
	struct metric_input input;

	switch (use) {
	case PMU_USE_CONSTANT:
		return constant(set, name);
	case PMU_USE_HAS_EVENT:
		metric_input_find(&input, name, &set->scope);
		return !input.found.why || (set->saved && counts_have(set->saved, &input));
	case PMU_USE_CPUID:
		return set->arguments->cpuid_file ? NAN : host_cpuid_is(name);
	default:
		return NAN;
	}
}

static void find_inputs(struct metric_set *set, struct metric *metric)
{
	const char *why[PMU_METRIC_MAX_NAMES];
	struct error error;

	metric->inputs = must_have(calloc(metric->formula.n_inputs + 1, sizeof(*metric->inputs)));
	for (unsigned i = 0; i < metric->formula.n_inputs; i++) {
		metric_input_find(&metric->inputs[i], metric->formula.inputs[i], &set->scope);
		why[i] = metric->inputs[i].found.why;
	}
	if (pmu_metric_check(&metric->formula, why, &error) < 0)
		metric->obstacle = must_have(strdup(error.text));
}

struct metric *metric_set_find(const struct metric_set *set, const char *name)
{
	FOR_EACH_METRIC(metric, set)
		if (strcasecmp(metric->definition.name, name) == 0)
			return metric;
	return NULL;
}

static bool find_in_catalog(const struct metric_set *set, const char *name,
			    struct pmu_catalog_metric *out)
{
	return set->scope.catalog &&
	       pmu_catalog_find_metric(set->scope.catalog, name, out, NULL, NULL) > 0;
}

static struct metric *include(struct metric_set *set, const struct pmu_catalog_metric *definition)
{
	struct metric *metric = metric_set_find(set, definition->name);
	const struct pmu_catalog_metric *portable = pmu_portable_metric(definition->name);
	struct pmu_metric_scope scope = { set->scope.catalog, fact, set };
	struct error error;

	if (metric)
		return metric;
	metric = must_have(calloc(1, sizeof(*metric)));
	set->metrics = must_have(reallocarray(set->metrics, set->n + 1, sizeof(struct metric *)));
	set->metrics[set->n++] = metric;
	metric->definition = *definition;
	metric->is_portable = portable && portable->expression == definition->expression;
	metric->result.value = NAN;
	if (metric->is_portable)
		scope.catalog = NULL;
	if (pmu_metric_compile(&metric->formula, definition->name, definition->expression, &scope,
			       &error) < 0) {
		metric->fault = must_have(strdup(error.text));
		metric->obstacle = must_have(strdup(error.text));
	} else {
		find_inputs(set, metric);
	}
	return metric;
}

struct metric *metric_set_show(struct metric_set *set, const struct pmu_catalog_metric *definition)
{
	const struct pmu_metric_scope scope = { NULL, fact, set };
	struct metric *metric = include(set, definition);
	struct pmu_catalog_metric named;

	/* A threshold that is missing or malformed leaves the flag unknown. */
	if (!metric->shown)
		pmu_metric_compile(&metric->threshold, definition->name, definition->threshold,
				   &scope, NULL);
	metric->shown = true;
	for (unsigned i = 0; i < metric->threshold.n_inputs; i++)
		if (find_in_catalog(set, metric->threshold.inputs[i], &named))
			include(set, &named);
	return metric;
}

bool metric_set_definition(const struct metric_set *set, unsigned index,
			   struct pmu_catalog_metric *out)
{
	unsigned n_vendors = set->scope.catalog ? set->scope.catalog->n_metrics : 0;

	if (index < n_vendors)
		return pmu_catalog_metric(set->scope.catalog, index, out, NULL) >= 0;
	*out = pmu_portable_metrics[index - n_vendors];
	return out->name;
}

void metric_set_add_all(struct metric_set *set)
{
	struct pmu_catalog_metric definition;

	for (unsigned i = 0; metric_set_definition(set, i, &definition); i++)
		metric_set_show(set, &definition);
}

/* One of pmcd's, or one that only this catalog has. */
static bool is_known_constant(const struct metric_set *set, const char *setting)
{
	struct pmu_catalog_metric definition;
	char name[PMU_EXPRESSION_NAME_SIZE];

	for (unsigned i = 0; host_constant_name(i); i++)
		if (!isnan(value_if_named(setting, host_constant_name(i))))
			return true;
	for (unsigned i = 0; metric_set_definition(set, i, &definition); i++)
		for (const char *at = definition.expression; (at = strchr(at, '#')); at++)
			if (sscanf(at, "%100[#A-Za-z0-9_.]", name) == 1 &&
			    !isnan(value_if_named(setting, name)))
				return true;
	return false;
}

int metric_set_check_constants(const struct metric_set *set, struct error *error)
{
	for (unsigned i = 0; i < set->arguments->n_constants; i++)
		if (!is_known_constant(set, set->arguments->constants[i]))
			return error_set(
				error, PMC_CAUSE_BAD_ARGUMENT,
				"'%.80s' sets no known constant; `pmcctl metrics NAME` shows "
				"each after a '#'",
				set->arguments->constants[i]);
	return 0;
}

bool metric_names_are_portable(const char *names)
{
	CLEANUP(freep) char *copy = must_have(strdup(names));

	for (char *rest = copy; rest;) {
		const char *name = text_trim(strsep(&rest, ","));

		if (!pmu_portable_metric(name) && !pmu_metric_in_group(pmu_portable_metrics, name))
			return false;
	}
	return true;
}

struct nearest {
	char name[PMU_EXPRESSION_NAME_SIZE];
	unsigned distance;
};

static void offer(struct nearest *nearest, const char *wanted, const char *name)
{
	unsigned distance = text_distance(wanted, name);

	/* Such as dram_bound for tma_dram_bound. */
	if (strlen(wanted) > 3 && strcasestr(name, wanted))
		distance = MIN(distance, NEAREST_DISTANCE - 1 - (distance <= strlen("tma_")));
	if (*name && distance < nearest->distance) {
		snprintf(nearest->name, sizeof(nearest->name), "%s", name);
		nearest->distance = distance;
	}
}

static int explain_unknown(const struct metric_set *set, const char *name, struct error *error)
{
	struct nearest nearest = { "", MIN(NEAREST_DISTANCE, strlen(name)) };
	struct pmu_catalog_metric definition;

	for (unsigned i = 0; metric_set_definition(set, i, &definition); i++) {
		CLEANUP(freep) char *groups = must_have(strdup(definition.groups));

		offer(&nearest, name, definition.name);
		for (char *rest = groups; rest;)
			offer(&nearest, name, strsep(&rest, ";"));
	}
	return error_set(error, PMC_CAUSE_UNKNOWN_NAME,
			 "'%.80s' is not a metric or a group on this core (%s); %s%s", name,
			 pmu_core_name(set->scope.core),
			 nearest.name[0] ? CELL("did you mean '%s'? If not, ", nearest.name) : "",
			 set->scope.catalog && set->scope.catalog->n_metrics
				 ? "see `pmcctl metrics`"
				 : "fetch the vendor's metrics with `pmcctl catalog update`");
}

int metric_set_add(struct metric_set *set, const char *name, struct error *error)
{
	const struct pmu_catalog_metric *portable = pmu_portable_metric(name);
	struct pmu_catalog_metric definition;
	const struct metric *metric = NULL;

	if (!*name)
		return error_set(error, PMC_CAUSE_BAD_ARGUMENT,
				 "a metric's name is empty; name one, such as 'ipc'");
	if (find_in_catalog(set, name, &definition))
		metric = metric_set_show(set, &definition);
	else if (portable)
		metric = metric_set_show(set, portable);
	if (metric && metric->fault)
		return error_set(error, PMC_CAUSE_BAD_METRIC, "%s", metric->fault);
	if (metric)
		return 0;
	for (unsigned i = 0; metric_set_definition(set, i, &definition); i++)
		if (pmu_metric_in_group(&definition, name))
			metric = metric_set_show(set, &definition);
	return metric ? 0 : explain_unknown(set, name, error);
}

static enum flag judge(const struct metric_set *set, struct metric *metric)
{
	double values[PMU_METRIC_MAX_NAMES], raised;

	if (!metric->threshold.terms.n || isnan(metric->result.value))
		return FLAG_UNKNOWN;
	for (unsigned i = 0; i < metric->threshold.n_inputs; i++) {
		const struct metric *named = metric_set_find(set, metric->threshold.inputs[i]);

		values[i] = named ? named->result.value : NAN;
	}
	if (pmu_metric_evaluate(&metric->threshold, values, NULL, &raised, NULL) < 0)
		return FLAG_UNKNOWN;
	return raised != 0 ? FLAG_RAISED : FLAG_CLEAR;
}

void metric_set_evaluate(struct metric_set *set, const struct counts *counts)
{
	FOR_EACH_METRIC(metric, set) {
		/* perf may have counted what pmcd cannot. */
		const char *reason = set->saved ? metric->fault : metric->obstacle;

		if (!metric->is_portable && counts->not_for_vendors)
			reason = counts->not_for_vendors;
		if (reason)
			metric_result_refuse(&metric->result, reason);
		else
			counts_evaluate(counts, &metric->formula, metric->inputs,
					metric->is_portable, &metric->result);
	}
	FOR_EACH_METRIC(metric, set)
		metric->flag = judge(set, metric);
}
