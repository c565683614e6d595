/* Links a metric's names to other metrics, facts and inputs, and words the reason for no value. */
#include "pmu/metric.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

#define BEING_PARSED (-1)

struct pmu_metric_name {
	char *text;
	enum pmu_name_use use;
	int term; /* or BEING_PARSED, for a metric whose own expression is not finished */
};

struct compiler {
	struct pmu_metric *metric;
	const struct pmu_metric_scope *scope;
	const char *faulty; /* the innermost metric whose expression was refused */
};

#define PORTABLE(title, formula, times, in, words)                                               \
	{                                                                                        \
		.name = (title), .expression = (formula), .threshold = "", .groups = "portable", \
		.scale = (times), .unit = (in), .brief = (words), .description = "",             \
		.constraint = ""                                                                 \
	}

const struct pmu_catalog_metric pmu_portable_metrics[] = {
	PORTABLE("ipc", "instructions / cycles", 1, "", "instructions per cycle"),
	PORTABLE("cpi", "cycles / instructions", 1, "", "cycles per instruction"),
	PORTABLE("branch-miss-rate", "branch\\-misses / branches", 100, "%",
		 "% of branches mispredicted"),
	PORTABLE("cache-miss-rate", "cache\\-misses / cache\\-references", 100, "%",
		 "% of cache references missed"),
	PORTABLE("l2-miss-rate", "l2\\-misses / (l2\\-hits + l2\\-misses)", 100, "%",
		 "% of loads from L2 missed"),
	PORTABLE("branch-mpki", "1000 * branch\\-misses / instructions", 1, "",
		 "mispredicts per 1,000 instructions"),
	PORTABLE("l1d-mpki", "1000 * l1d\\-misses / instructions", 1, "",
		 "L1D misses per 1,000 instructions"),
	PORTABLE("l2-mpki", "1000 * l2\\-misses / instructions", 1, "",
		 "L2 misses per 1,000 instructions"),
	PORTABLE("l3-mpki", "1000 * l3\\-misses / instructions", 1, "",
		 "L3 misses per 1,000 instructions"),
	{ 0 },
};

/* Not strcasecmp(): in a Turkish locale, "I" and "i" are different letters. */
static char fold(char letter)
{
	return (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
}

static bool starts_with(const char *text, const char *start, size_t length)
{
	size_t i = 0;

	while (i < length && text[i] && fold(text[i]) == fold(start[i]))
		i++;
	return i == length;
}

static bool same_name(const char *a, const char *b)
{
	size_t length = strlen(b);

	return starts_with(a, b, length) && !a[length];
}

const struct pmu_catalog_metric *pmu_portable_metric(const char *name)
{
	for (const struct pmu_catalog_metric *row = pmu_portable_metrics; row->name; row++)
		if (text_alike(name, row->name))
			return row;
	return NULL;
}

bool pmu_metric_in_group(const struct pmu_catalog_metric *definition, const char *group)
{
	for (const char *at = definition->groups; *at; at += *at == ';') {
		size_t length = strcspn(at, ";");

		if (length && starts_with(group, at, length) && !group[length])
			return true;
		at += length;
	}
	return false;
}

static int add_name(struct pmu_metric *metric, enum pmu_name_use use, const char *text,
		    struct error *error)
{
	struct pmu_metric_name *names;

	if (metric->n_names == PMU_METRIC_MAX_NAMES)
		return error_set(error, PMC_CAUSE_BAD_METRIC,
				 "it has more than %d names, with the metrics that it uses; "
				 "simplify it",
				 PMU_METRIC_MAX_NAMES);
	names = realloc(metric->names, (metric->n_names + 1) * sizeof(*names));
	if (!names)
		return error_no_memory(error);
	metric->names = names;
	names[metric->n_names] = (struct pmu_metric_name){ strdup(text), use, BEING_PARSED };
	return names[metric->n_names].text ? (int)metric->n_names++ : error_no_memory(error);
}

static int add_fact(struct compiler *compiler, unsigned index, struct error *error)
{
	const struct pmu_metric_name *name = &compiler->metric->names[index];
	const struct pmu_metric_scope *scope = compiler->scope;
	struct pmu_value value = { NAN, .subject = index };

	if (scope->fact)
		value.number = scope->fact(scope->context, name->use, name->text);
	if (!isfinite(value.number))
		value = (struct pmu_value){ NAN, PMU_LACKS_CONSTANT, index };
	else if (name->use == PMU_USE_HAS_EVENT && value.number == 0)
		value.lack = PMU_LACKS_EVENT;
	return pmu_terms_add(&compiler->metric->terms,
			     (struct pmu_term){ PMU_TERM_KNOWN, .value = value }, error);
}

static int link_name(void *context, enum pmu_name_use use, const char *text, struct error *error);

static int add_expression(struct compiler *compiler, const char *name, const char *expression,
			  struct error *error)
{
	const struct pmu_linker linker = { link_name, compiler };
	int r = pmu_expression_parse(&compiler->metric->terms, expression, &linker, error);

	if (r < 0 && !compiler->faulty)
		compiler->faulty = name;
	return r;
}

static int add_metric_or_input(struct compiler *compiler, unsigned index, struct error *error)
{
	const struct pmu_catalog *catalog = compiler->scope->catalog;
	const char *text = compiler->metric->names[index].text;
	struct pmu_catalog_metric used;
	int r = catalog ? pmu_catalog_find_metric(catalog, text, &used, NULL, error) : 0;

	if (r != 0)
		return r < 0 ? r : add_expression(compiler, used.name, used.expression, error);
	return pmu_terms_add(&compiler->metric->terms,
			     (struct pmu_term){ PMU_TERM_INPUT, { index } }, error);
}

static int link_name(void *context, enum pmu_name_use use, const char *text, struct error *error)
{
	struct compiler *compiler = context;
	struct pmu_metric *metric = compiler->metric;
	int index, term;

	for (unsigned i = 0; i < metric->n_names; i++) {
		if (metric->names[i].use != use || !same_name(metric->names[i].text, text))
			continue;
		if (metric->names[i].term == BEING_PARSED)
			return error_set(error, PMC_CAUSE_BAD_METRIC,
					 "it uses '%s', which leads back to it; break the cycle",
					 text);
		return metric->names[i].term;
	}
	index = add_name(metric, use, text, error);
	if (index < 0)
		return index;
	term = use == PMU_USE_VALUE ? add_metric_or_input(compiler, index, error)
				    : add_fact(compiler, index, error);
	metric->names[index].term = term;
	return term;
}

/* Numbers the inputs that the value can depend on here, and drops the others. */
static int list_inputs(struct pmu_metric *metric, struct error *error)
{
	CLEANUP(freep) bool *needed = calloc(metric->terms.n, sizeof(*needed));

	metric->inputs = calloc(metric->n_names + 1, sizeof(*metric->inputs));
	if (!needed || !metric->inputs)
		return error_no_memory(error);
	pmu_terms_evaluate(&metric->terms, NULL);
	pmu_terms_find_needed(&metric->terms, metric->root, needed);
	for (unsigned i = 0; i < metric->terms.n; i++) {
		struct pmu_term *term = &metric->terms.term[i];

		if (term->operation != PMU_TERM_INPUT)
			continue;
		if (needed[i]) {
			metric->inputs[metric->n_inputs] = metric->names[term->operand[0]].text;
			term->operand[0] = metric->n_inputs++;
		} else {
			*term = (struct pmu_term){ .value = { NAN, PMU_LACKS_NUMBER } };
		}
	}
	return 0;
}

int pmu_metric_compile(struct pmu_metric *out, const char *name, const char *expression,
		       const struct pmu_metric_scope *scope, struct error *error)
{
	CLEANUP(pmu_metric_free) struct pmu_metric metric = { 0 };
	struct compiler compiler = { &metric, scope };
	int r = add_expression(&compiler, name, expression, error);

	if (r < 0 && !same_name(compiler.faulty, name))
		error_prefix(error, "in '%.80s': ", compiler.faulty);
	if (r < 0) {
		error_prefix(error, "metric '%.80s': ", name);
		return r;
	}
	metric.root = r;
	r = list_inputs(&metric, error);
	if (r < 0)
		return r;
	*out = metric;
	metric = (struct pmu_metric){ 0 };
	return 0;
}

void pmu_metric_free(struct pmu_metric *metric)
{
	for (unsigned i = 0; i < metric->n_names; i++)
		free(metric->names[i].text);
	free(metric->names);
	free(metric->inputs);
	free(metric->terms.term);
	*metric = (struct pmu_metric){ 0 };
}

static int explain_fact(const struct pmu_metric_name *name, struct error *error)
{
	if (name->use == PMU_USE_SOURCE_COUNT)
		return error_set(error, PMC_CAUSE_NO_VALUE,
				 "needs the number of units that count %s, an uncore event",
				 name->text);
	if (name->use == PMU_USE_CPUID)
		return error_set(error, PMC_CAUSE_NO_VALUE, "needs to know whether the CPU is a %s",
				 name->text);
	return error_set(error, PMC_CAUSE_NO_VALUE, "needs %s, which is not known here",
			 name->text);
}

static int explain(const struct pmu_metric *metric, struct pmu_value value, const char *const *why,
		   struct error *error)
{
	switch (value.lack) {
	case PMU_LACKS_COUNT:
		return error_set(error, PMC_CAUSE_NO_VALUE, "needs %s, which %s",
				 metric->inputs[value.subject],
				 why && why[value.subject] ? why[value.subject]
							   : "was not counted");
	case PMU_LACKS_CONSTANT:
		return explain_fact(&metric->names[value.subject], error);
	case PMU_LACKS_EVENT:
		return error_set(error, PMC_CAUSE_NO_VALUE,
				 "needs %s, which cannot be counted here",
				 metric->names[value.subject].text);
	case PMU_LACKS_DIVISOR:
		return error_set(error, PMC_CAUSE_NO_VALUE, "division by zero");
	case PMU_LACKS_RANGE:
		return error_set(error, PMC_CAUSE_NO_VALUE, "the result is too large");
	default:
		return error_set(error, PMC_CAUSE_NO_VALUE, "its expression gives NaN here");
	}
}

/* A zero that rests on a stand-in is not a measurement. */
static bool has_value(struct pmu_value value)
{
	return !isnan(value.number) && !(value.lack && value.number == 0);
}

int pmu_metric_evaluate(struct pmu_metric *metric, const double *counts, const char *const *why,
			double *out, struct error *error)
{
	struct pmu_value value;

	pmu_terms_evaluate(&metric->terms, counts);
	value = metric->terms.term[metric->root].value;
	/* Adding 0 turns -0 into 0. */
	*out = has_value(value) ? value.number + 0.0 : NAN;
	return has_value(value) ? 0 : explain(metric, value, why, error);
}

/* Moves each count in turn as far as it may be off, and adds up what that does to the value. */
double pmu_metric_error(struct pmu_metric *metric, double *counts, const double *errors)
{
	double value, bound = 0;

	pmu_metric_evaluate(metric, counts, NULL, &value, NULL);
	for (unsigned i = 0; i < metric->n_inputs; i++) {
		double count = counts[i], most = 0;

		for (int sign = -1; errors[i] > 0 && !isnan(count) && sign <= 1; sign += 2) {
			double moved;

			counts[i] = MAX(count + sign * errors[i], 0);
			if (pmu_metric_evaluate(metric, counts, NULL, &moved, NULL) == 0)
				most = MAX(most, MAX(moved - value, value - moved));
		}
		counts[i] = count;
		bound += most;
	}
	return bound;
}

int pmu_metric_check(struct pmu_metric *metric, const char *const *why, struct error *error)
{
	CLEANUP(freep) double *counts = calloc(metric->n_inputs + 1, sizeof(*counts));
	struct pmu_value value;

	/* The evaluation will say as much, only later. */
	if (!counts)
		return 0;

	/* Any numbers will do that are unlikely to cancel. */
	for (unsigned i = 0; i < metric->n_inputs; i++)
		counts[i] = why[i] ? NAN : 1e6 / (i + M_PI);
	pmu_terms_evaluate(&metric->terms, counts);
	value = metric->terms.term[metric->root].value;
	if (has_value(value) ||
	    (metric->n_inputs && value.lack != PMU_LACKS_COUNT && value.lack != PMU_LACKS_CONSTANT))
		return 0;
	return explain(metric, value, why, error);
}
