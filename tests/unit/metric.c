#include <math.h>

#include "base/text.h"
#include "pmu/metric-input.h"
#include "unit.h"

struct row {
	const char *expression, *expected;
};

static double fact(void *context, enum pmu_name_use use, const char *name)
{
	(void)context;
	if (use == PMU_USE_HAS_EVENT)
		return strcmp(name, "missing") != 0;
	if (use == PMU_USE_CPUID)
		return strcmp(name, "0x410fd493") == 0;
	if (text_alike(name, "#smt_on") || text_alike(name, "#off"))
		return text_alike(name, "#smt_on");
	return NAN;
}

/* Any other name counts its own length. */
static double count_of(const char *name)
{
	return strcmp(name, "missing") == 0 ? NAN
	       : strcmp(name, "zero") == 0  ? 0
					    : (double)strlen(name);
}

/* Gives "VALUE", or the reason or the error; with @list_inputs, the inputs instead. */
static const char *outcome(const char *expression, bool list_inputs)
{
	static struct pmu_catalog_metric metrics[] = {
		{ "half", "four / 8" },     { "Twice", "half + HALF" },     { "broken", "1 +" },
		{ "hen", "1 + egg" },       { "egg", "2 * hen" },           { "self", "self" },
		{ "lacks", "missing * 0" }, { "idle", "d_ratio(a, zero)" },
	};
	static struct error error;
	const struct pmu_catalog_contents contents = { .metrics = metrics,
						       .n_metrics = ARRAY_SIZE(metrics) };
	const struct pmu_core core = core_of("skylake");
	CLEANUP(pmu_metric_free) struct pmu_metric metric = { 0 };
	CLEANUP(freep) void *bytes = NULL;
	struct pmu_catalog catalog;
	const struct pmu_metric_scope scope = { &catalog, fact };
	double counts[PMU_METRIC_MAX_NAMES], value;
	size_t size;

	assert_int_equal(pmu_catalog_write(&contents, &core, &bytes, &size, NULL), 0);
	assert_int_equal(pmu_catalog_open(&catalog, bytes, size, &core, NULL), 0);
	if (pmu_metric_compile(&metric, "m", expression, &scope, &error) < 0) {
		assert_int_equal(error.cause, PMC_CAUSE_BAD_METRIC);
		return error.text;
	}
	error.text[0] = '\0';
	for (unsigned i = 0; i < metric.n_inputs; i++) {
		counts[i] = count_of(metric.inputs[i]);
		text_append(error.text, sizeof(error.text), "%s%s", i ? " " : "", metric.inputs[i]);
	}
	if (list_inputs)
		return error.text;
	if (pmu_metric_evaluate(&metric, counts, NULL, &value, &error) == 0)
		snprintf(error.text, sizeof(error.text), "%g", value);
	else
		assert_true(isnan(value) && error.cause == PMC_CAUSE_NO_VALUE);
	return error.text;
}

static void check(const struct row *row, bool list_inputs)
{
	const char *actual = outcome(row->expression, list_inputs);

	require(strcmp(actual, row->expected) == 0, "%s gives \"%s\", not \"%s\"", row->expression,
		actual, row->expected);
}

TEST(values)
{
	static const struct row rows[] = {
		{ "1 + 2 * 3", "7" },
		{ "(1 + 2) * 3", "9" },
		{ "8 - 2 - 1", "5" },
		{ "8 / 2 / 2", "2" },
		{ "-2 * -3 - -1", "7" },
		{ "7.9 % 4.9", "3" },
		{ "-7 % 4", "-3" },
		{ "-0", "0" },
		{ "1. + .5 + 2e3 + 25e-2 + 1E+1", "2011.75" },
		{ "1-1", "0" },
		{ "1 + 1 > 1", "1" },
		{ "3 > 2 > 1", "0" },
		{ "2 & 1", "1" },
		{ "2 ^ 1", "0" },
		{ "1 | 1 & 0", "1" },
		{ "1 | 1 ^ 1", "1" },
		{ "1 ^ 1 & 0", "1" },
		{ "0 & 0 < 1", "0" },
		{ "min(1, 2) + max(10, 20)", "21" },
		{ "d_ratio(1, 4)", "0.25" },
		{ "1 + 1 if 0 else 2 + 3", "5" },
		{ "1 if 0 else 2 if 0 else 3", "3" },
		{ "1 if 1 else 2 if 0 else 3", "1" },
		{ "1 if #SMT_on else 2", "1" },
		{ "1 if -0.5 else 2", "1" },
		{ "10 - strcmp_cpuid_str(0x410fd493)", "9" },
		{ "iffy + minimum + 2x + 1.2.3", "18" },
		{ "\ta\r\n*  bb", "2" },
		{ "twice * half", "0.5" },
		{ "missing if #off else a", "1" },
		{ "a / zero if zero > 0 else 5", "5" },
		{ "missing > 1 | a > 0", "1" },
		{ "missing > 1 & a > 1", "0" },
		{ "1 - idle", "1" },
		{ "a + (missing if has_event(missing) else 0)", "1" },
		{ "zero / a", "0" },
	};

	FOR_EACH_ROW(row, rows)
		check(row, false);
}

TEST(no_value_never_reads_zero)
{
	static const struct row rows[] = {
		{ "a / zero", "division by zero" },
		{ "a % 0.5", "division by zero" },
		{ "max(a / zero, 0)", "division by zero" },
		{ "min(0, a / zero)", "division by zero" },
		{ "idle", "division by zero" },
		{ "100 * idle", "division by zero" },
		{ "lacks", "needs missing, which was not counted" },
		{ "1 if missing else 1", "needs missing, which was not counted" },
		{ "missing > 1 & a > 0", "needs missing, which was not counted" },
		{ "missing if has_event(missing) else 0",
		  "needs missing, which cannot be counted here" },
		{ "missing if has_event(missing) else NaN",
		  "needs missing, which cannot be counted here" },
		{ "a * #num_dies", "needs #num_dies, which is not known here" },
		{ "aggr_nr(u)", "needs the number of units that count u, an uncore event" },
		{ "NaN", "its expression gives NaN here" },
		{ "1e300 * 1e300", "the result is too large" },
		{ "1e19 % 2", "the result is too large" },
	};

	FOR_EACH_ROW(row, rows)
		check(row, false);
}

TEST(inputs)
{
	static const struct row rows[] = {
		{ "cpu@A.B\\,cmask\\=1@k / topdown\\-fe\\-bound",
		  "cpu/A.B,cmask=1/k topdown-fe-bound" },
		{ "msr@tsc\\,cpu=cpu_core@", "msr/tsc,cpu=cpu_core/" },
		{ "a:u + A:U + twice", "a:u four" },
		{ "a if #smt_on else b", "a" },
		{ "a if #off > 0 else b", "b" },
		{ "a if b > c else d", "a b c d" },
		{ "a * (b > 1 & #off)", "a" },
		{ "1 if has_event(a) else b", "" },
	};

	FOR_EACH_ROW(row, rows)
		check(row, true);
}

TEST(refusals)
{
	static const struct row rows[] = {
		{ "", "it ends where a value should follow" },
		{ "(1", "it ends where ')' should follow" },
		{ "1 2", "an operator should stand at character 3" },
		{ "a >= b", "a value should stand at character 4" },
		{ "a $ b", "an operator should stand" },
		{ "a\\", "an operator should stand" },
		{ "#", "a value should stand" },
		{ "1 if 2", "'else'" },
		{ "1 if else 2", "a value should stand" },
		{ "min(1)", "','" },
		{ "has_event(#a)", "a name should stand" },
		{ "1e999", "a smaller number" },
		{ "2 * broken", "metric 'm': in 'broken': it ends" },
		{ "hen", "in 'egg': it uses 'hen', which leads back to it" },
		{ "self", "break the cycle" },
	};

	FOR_EACH_ROW(row, rows)
		assert_contains(outcome(row->expression, false), row->expected);
}

static const char *repeated(const char *before, unsigned n, const char *after)
{
	static char text[4 * PMU_EXPRESSION_MAX_BYTES];
	char *end = text;

	for (unsigned i = 0; i < n; i++)
		end += sprintf(end, before, i);
	end = stpcpy(end, "1");
	for (unsigned i = 0; i < n; i++)
		end = stpcpy(end, after);
	return outcome(text, false);
}

TEST(limits)
{
	assert_string_equal(repeated("(", PMU_EXPRESSION_MAX_DEPTH - 1, ")"), "1");
	assert_contains(repeated("(", PMU_EXPRESSION_MAX_DEPTH, ")"), "nested more than 100 deep");
	assert_contains(repeated("-", 5000, ""), "nested more than");
	assert_contains(repeated("0 if 0 else ", 1000, ""), "nested more than");
	assert_string_equal(repeated("1+", 4000, ""), "4001");
	assert_contains(repeated("1+", 5000, ""), "more than 8192 terms");
	assert_contains(repeated("n%u+", 600, ""), "more than 512 names");
	assert_contains(repeated("a", 200, ""), "longer than 159 characters");
	assert_contains(repeated(" ", PMU_EXPRESSION_MAX_BYTES, ""), "longer than 16384 bytes");
}

TEST(errors_of_counts_bound_the_value)
{
	CLEANUP(pmu_metric_free) struct pmu_metric metric = { 0 };
	double counts[] = { 8, 4, 1 };

	assert_int_equal(pmu_metric_compile(&metric, "m", "a / b + c",
					    &(struct pmu_metric_scope){ 0 }, NULL),
			 0);
	/* (8 + 1) / 4 is 0.25 more, 8 / (4 - 2) is 2 more, and c is exact. */
	assert_float_equal(pmu_metric_error(&metric, counts, (double[]){ 1, 2, 0 }), 2.25, 1e-6);
	assert_true(counts[0] == 8 && counts[1] == 4);
}

TEST(spellings_of_an_input)
{
	static const struct {
		const char *name, *key;
		uint32_t rings;
	} rows[] = {
		{ "A.B", "a.b" },
		{ "work", "work" },
		{ "a.b:uk", "a.b", PMU_EVENT_RINGS },
		{ "cpu/A.B,cmask=1/u", "a.b,cmask=1", PMU_EVENT_USER },
		{ "cpu_core/cycles:k/", "cycles", PMU_EVENT_KERNEL },
		{ "A.B/cmask=1/", "a.b,cmask=1" },
		{ "cpu_atom/a.b/", "cpu_atom/a.b/" },
		{ "cpu_core/a.b/R", "cpu_core/a.b/r" },
		{ "msr/tsc,cpu=cpu_core/", "tsc" },
		{ "power/energy-pkg/", "power/energy-pkg/" },
	};
	const struct pmu_core core = core_of("alderlake");
	char key[PMU_EXPRESSION_NAME_SIZE];

	FOR_EACH_ROW(row, rows) {
		assert_int_equal(pmu_input_key(row->name, &core, key), row->rings);
		assert_string_equal(key, row->key);
	}
}

TEST(kinds_of_input)
{
	static const struct {
		const char *name;
		enum pmu_input_kind kind;
		const char *why;
	} rows[] = {
		{ "cpu_core/branches,cmask=2/k", PMU_INPUT_EVENT },
		{ "cpu_core/topdown-mem-bound/", PMU_INPUT_TOPDOWN },
		{ "duration_time", PMU_INPUT_SECONDS },
		{ "TSC", PMU_INPUT_TSC },
		{ "UNC_M_CAS_COUNT.RD", .why = "uncore" },
		{ "cstate_pkg/c6-residency/", .why = "uncore" },
		{ "cpu_core/branches/R", .why = "sampling" },
		{ "cpu_atom/branches/", .why = "another type of core" },
		{ "topdown", .why = "not an event" },
	};
	const struct pmu_core core = core_of("alderlake");
	struct pmu_input input;

	FOR_EACH_ROW(row, rows) {
		pmu_input_find(&input, row->name, &(struct pmu_input_scope){ &core });
		assert_int_equal(input.kind, row->kind);
		if (row->why)
			assert_contains(input.why, row->why);
	}
	pmu_input_find(&input, rows[0].name, &(struct pmu_input_scope){ &core });
	assert_int_equal(input.item.event.config, EVTSEL_WITH_CMASK(2));
	assert_int_equal(input.item.event.flags, PMU_EVENT_KERNEL);
}

TEST(portable_metrics_need_no_catalog)
{
	const struct pmu_core core = core_of("sapphirerapids");

	for (const struct pmu_catalog_metric *row = pmu_portable_metrics; row->name; row++) {
		CLEANUP(pmu_metric_free) struct pmu_metric metric = { 0 };
		struct pmu_input input;

		assert_int_equal(pmu_metric_compile(&metric, row->name, row->expression,
						    &(struct pmu_metric_scope){ 0 }, NULL),
				 0);
		assert_int_equal(metric.n_inputs, 2);
		for (unsigned i = 0; i < metric.n_inputs; i++) {
			pmu_input_find(&input, metric.inputs[i],
				       &(struct pmu_input_scope){ &core });
			assert_int_equal(input.kind, PMU_INPUT_EVENT);
		}
		assert_true(pmu_metric_in_group(row, "Portable"));
		assert_false(pmu_metric_in_group(row, "port"));
	}
	assert_string_equal(pmu_portable_metric("L2_MPKI")->name, "l2-mpki");
	assert_null(pmu_portable_metric("ip"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values),
		cmocka_unit_test(no_value_never_reads_zero),
		cmocka_unit_test(inputs),
		cmocka_unit_test(refusals),
		cmocka_unit_test(limits),
		cmocka_unit_test(errors_of_counts_bound_the_value),
		cmocka_unit_test(spellings_of_an_input),
		cmocka_unit_test(kinds_of_input),
		cmocka_unit_test(portable_metrics_need_no_catalog),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
