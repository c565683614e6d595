/* A catalog with a metric on each line, named m0, m1 and so on. Each is compiled and evaluated. */
#include <math.h>

#include "fuzz.h"
#include "pmu/metric-input.h"

#define MAX_METRICS 10

static double some_fact(void *context, enum pmu_name_use use, const char *name)
{
	size_t choice = (strlen(name) + use) % 3;

	(void)context;
	return choice == 2 ? NAN : (double)choice;
}

static void evaluate(struct pmu_metric *metric, const struct pmu_input_scope *scope)
{
	static const double numbers[] = { 3, 0, 1e300, 7.5, 0x1p63 };
	const char *why[PMU_METRIC_MAX_NAMES];
	double counts[PMU_METRIC_MAX_NAMES], value;
	struct error error;

	for (unsigned i = 0; i < metric->n_inputs; i++) {
		struct pmu_input input;

		pmu_input_find(&input, metric->inputs[i], scope);
		require((input.kind == PMU_INPUT_ABSENT) == (input.why != NULL));
		why[i] = input.why;
		counts[i] = numbers[i % ARRAY_SIZE(numbers)];
	}
	if (pmu_metric_check(metric, why, &error) < 0)
		require_line(error.text);
	if (pmu_metric_evaluate(metric, counts, NULL, &value, &error) == 0) {
		require(isfinite(value));
	} else {
		require(isnan(value) && error.cause == PMC_CAUSE_NO_VALUE);
		require_line(error.text);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *text = strndup((const char *)data, size);
	CLEANUP(freep) void *bytes = NULL;
	struct pmu_catalog_metric metrics[MAX_METRICS];
	struct pmu_catalog_contents contents = { .metrics = metrics };
	struct pmu_catalog catalog;
	const struct pmu_metric_scope scope = { &catalog, some_fact };
	const struct pmu_input_scope inputs = { fuzz_core(size % 8), &catalog };
	char names[MAX_METRICS][4], *rest = text;
	struct error error;

	require(text);
	for (unsigned n = 0; rest && n < MAX_METRICS; contents.n_metrics = ++n) {
		snprintf(names[n], sizeof(names[n]), "m%u", n);
		metrics[n] = (struct pmu_catalog_metric){ names[n], strsep(&rest, "\n") };
	}
	require(pmu_catalog_write(&contents, inputs.core, &bytes, &size, &error) == 0);
	require(pmu_catalog_open(&catalog, bytes, size, inputs.core, &error) == 0);
	for (unsigned i = 0; i < contents.n_metrics; i++) {
		CLEANUP(pmu_metric_free) struct pmu_metric metric = { 0 };

		if (pmu_metric_compile(&metric, names[i], metrics[i].expression, &scope, &error) <
		    0)
			require_line(error.text);
		else
			evaluate(&metric, &inputs);
	}
	return 0;
}
