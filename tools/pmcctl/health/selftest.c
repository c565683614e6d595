/* pmcctl selftest: known loops on each type of core, through each route that works. */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/utsname.h>
#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

#include "../output.h"
#include "count/routes.h"
#include "loops.h"
#include "sys/files.h"
#include "trial.h"

struct selftest {
	struct survey survey;
	struct census census;
	unsigned n_trials;
	struct trial *trials; /* one for each of the census's entries */
};

static const char *const result_names[] = {
	[CHECK_PASSED] = "passed",
	[CHECK_SKIPPED] = "skipped",
	[CHECK_SPOILED] = "spoiled",
	[CHECK_FAILED] = "failed",
};

static enum check_result trial_result(const struct trial *trial)
{
	enum check_result worst = CHECK_PASSED;

	for (unsigned i = 0; i < trial->n_checks; i++)
		if (trial->checks[i].result > MAX(worst, CHECK_SKIPPED))
			worst = trial->checks[i].result;
	return trial->failure.code || trial->site->proof.dead ? CHECK_FAILED : worst;
}

/* A dead counter comes first and then a wrong count, as they say the most. */
static int conclude(const struct selftest *test, struct error *error)
{
	int r = error_pass(error, test->census.missed.code, &test->census.missed.reason);

	FOR_EACH_ENTRY(entry, &test->census) {
		if (entry->proof.dead) {
			census_explain(entry, error);
			return -ESTALE;
		}
	}
	for (unsigned i = 0; i < test->n_trials; i++) {
		const struct trial *trial = &test->trials[i];
		const char *route = route_name(trial->site->route);

		for (unsigned j = 0; j < trial->n_checks; j++) {
			const struct check *check = &trial->checks[j];

			if (check->result == CHECK_FAILED)
				return error_set(error, PMC_CAUSE_MISCOUNT,
						 "CPU %u miscounts %s through the %s route; report "
						 "the output of `pmcctl selftest --json`",
						 trial->site->cpu, check->event, route);
			if (check->result == CHECK_SPOILED)
				r = error_set_as(
					error, -ESTALE, PMC_CAUSE_NO_CLEAN_REGION,
					"CPU %u gave too few clean regions; stop other work "
					"there, or choose another with --cpu",
					trial->site->cpu);
		}
		if (trial->failure.code)
			r = error_set_as(error, trial->failure.code, trial->failure.reason.cause,
					 "the %s route failed: %s", route,
					 trial->failure.reason.text);
	}
	return r;
}

static void add_system(json_object *root)
{
	json_object *system = json_add_object(root, "system");
	struct utsname kernel = { 0 };
	const char *libc = NULL;
	char microcode[32];

#ifdef __GLIBC__
	libc = gnu_get_libc_version();
#endif
	uname(&kernel);
	json_add_text(system, "version", PMCD_VERSION);
	json_add_text(system, "kernel", kernel.release);
	json_add_text(system, "architecture", kernel.machine);
	json_add_text(system, "glibc", libc);
	json_add_text(system, "microcode",
		      file_read("/sys/devices/system/cpu/cpu0/microcode/version", microcode,
				sizeof(microcode)) == 0
			      ? microcode
			      : NULL);
	json_add_real(system, "paranoid", host_paranoid());
	json_add_bool(system, "lockdown", host_locked_down());
	json_add_bool(system, "nmi_watchdog", host_nmi_watchdog());
}

static void add_core(json_object *cores, const struct described_cpu *entry)
{
	json_object *core = json_add_object(cores, NULL), *leaves;

	json_add_number(core, "cpu", entry->cpu);
	json_add_text(core, "brand", entry->core.brand);
	json_add_text(core, "core", pmu_core_name(&entry->core));
	json_add_bool(core, "smt", cpu_sibling(entry->cpu) >= 0);
	/* Lines of `cpuid -r`, so that `pmcctl info --cpuid` can read them back. */
	leaves = json_add_array(core, "cpuid");
	for (enum cpuid_slot slot = 0; IS_X86 && slot < CPUID_SLOTS; slot++) {
		struct cpuid_registers out = entry->leaves.slot[slot];

		if (cpuid_has(&entry->leaves, slot))
			json_add_text(
				leaves, NULL,
				CELL("0x%08x 0x%02x: eax=0x%08x ebx=0x%08x ecx=0x%08x edx=0x%08x",
				     cpuid_addresses[slot].leaf, cpuid_addresses[slot].subleaf,
				     out.eax, out.ebx, out.ecx, out.edx));
	}
}

static void add_trial(json_object *trials, const struct trial *trial)
{
	json_object *entry = json_add_object(trials, NULL), *checks;

	json_add_number(entry, "cpu", trial->site->cpu);
	json_add_text(entry, "core", pmu_core_name(trial->site->core));
	json_add_text(entry, "route", route_name(trial->site->route));
	json_add_text(entry, "result", result_names[trial_result(trial)]);
	json_add_text(entry, "reason", trial->failure.code ? trial->failure.reason.text : NULL);
	json_add_bool(entry, "includes_kernel", trial->includes_kernel);
	checks = json_add_array(entry, "checks");
	for (unsigned i = 0; i < trial->n_checks; i++) {
		const struct check *check = &trial->checks[i];
		json_object *item = json_add_object(checks, NULL), *causes;

		json_add_text(item, "event", check->event);
		json_add_text(item, "loop", check->loop);
		json_add_text(item, "result", result_names[check->result]);
		json_add_real(item, "measured", check->measured);
		json_add_real(item, "lowest", check->lowest);
		json_add_real(item, "highest", check->highest);
		causes = json_add_array(item, "retried_for");
		FOR_EACH_BIT(bit, check->spoiled)
			json_add_text(causes, NULL, pmc_verdict_name(BIT(bit)));
	}
}

static void print_json(const struct selftest *test, const struct error *failure)
{
	json_object *root = json_object_new_object(), *list;

	json_add_bool(root, "passed", !failure);
	json_add_text(root, "reason", failure ? failure->text : NULL);
	json_add_cause(root, failure ? failure->cause : PMC_CAUSE_UNKNOWN, failure);
	json_add_text(root, "remedy", failure ? error_remedy(failure) : NULL);
	add_system(root);
	list = json_add_array(root, "cores");
	for (unsigned i = 0; i < test->census.cores.n; i++)
		if (census_leads_type(&test->census, &test->survey, i))
			add_core(list, &test->census.cores.cpus[i]);
	survey_add_routes(root, &test->survey);
	census_add_json(root, &test->census);
	list = json_add_array(root, "trials");
	for (unsigned i = 0; i < test->n_trials; i++)
		add_trial(list, &test->trials[i]);
	json_print(root, stdout);
}

static void add_rows(struct libscols_table *table, const struct trial *trial)
{
	unsigned by_result[ARRAY_SIZE(result_names)] = { 0 };
	char causes[CELL_SIZE], counters[CELL_SIZE];

	for (unsigned i = 0; i < trial->n_checks; i++)
		by_result[trial->checks[i].result]++;
	table_add_row(
		table, CELL("%u", trial->site->cpu), pmu_core_name(trial->site->core),
		route_name(trial->site->route), result_names[trial_result(trial)],
		census_describe(trial->site, counters),
		CELL(by_result[CHECK_SKIPPED] ? "%u of %u right; %u skipped" : "%u of %u right",
		     by_result[CHECK_PASSED], trial->n_checks - by_result[CHECK_SKIPPED],
		     by_result[CHECK_SKIPPED]));
	for (unsigned i = 0; i < trial->n_checks; i++) {
		const struct check *check = &trial->checks[i];

		if (check->result == CHECK_FAILED)
			table_add_row(table, NULL, NULL, NULL, NULL, NULL,
				      CELL(check->lowest == check->highest
						   ? "%s in the %s loop: %g, not %g"
						   : "%s in the %s loop: %g, not %g to %g",
					   check->event, check->loop, check->measured,
					   check->lowest, check->highest));
		if (check->result == CHECK_SPOILED)
			table_add_row(
				table, NULL, NULL, NULL, NULL, NULL,
				CELL("%s in the %s loop: %s", check->event, check->loop,
				     pmc_verdict_text(check->spoiled, causes, sizeof(causes))));
	}
	if (trial->failure.code)
		table_add_row(table, NULL, NULL, NULL, NULL, NULL, trial->failure.reason.text);
}

static void print_table(const struct selftest *test, const struct error *failure)
{
	struct libscols_table *table;

	if (test->n_trials == 0)
		return;
	table = table_new(">CPU", "CORE", "ROUTE", "RESULT", "COUNTERS", "CHECKS", NULL);
	for (unsigned i = 0; i < test->n_trials; i++)
		add_rows(table, &test->trials[i]);
	table_print(table, stdout);
	putchar('\n');
	FOR_EACH_ROUTE(route)
		if (!test->census.options.route && !survey_route_works(&test->survey, route))
			printf("Not through %s: %s.\n", route_name(route),
			       test->survey.routes[route].failure.reason.text);
	puts(failure ? "The self-test did not pass." : "The self-test passed.");
}

static int run_trials(struct selftest *test, enum pmc_route wanted, struct error *error)
{
	const struct census_options options = { wanted, test->survey.named, .may_lease = true,
						.may_disturb = true };
	/* Even where nothing can count, the leaves are worth having in the report. */
	int r = census_take(&test->census, &test->survey, options, error);
	int usable = survey_require(&test->survey, wanted, error);

	if (usable < 0 || r < 0)
		return usable < 0 ? usable : r;
	if (test->survey.simulated || !loop_add.run)
		return error_set(error, PMC_CAUSE_WRONG_ROUTE, "%s",
				 loop_add.run ? "the simulator does not count real instructions; "
						"unset PMC_SOCKET"
					      : "selftest has no loop for this architecture; use "
						"`pmcctl doctor`");
	test->trials = must_have(calloc(test->census.n + 1, sizeof(*test->trials)));
	FOR_EACH_ENTRY(entry, &test->census)
		trial_run(&test->trials[test->n_trials++], entry);
	return conclude(test, error);
}

static int run(const struct arguments *arguments, struct error *error)
{
	static struct selftest test;
	struct route_wish wish = { arguments->route };
	int r = option_given(arguments, OPTION_ROUTE) ? 0
						      : route_wish_from_environment(&wish, error);

	if (r == 0)
		r = survey_take(&test.survey, arguments, error);
	if (r < 0)
		return r;
	r = run_trials(&test, wish.route, error);
	(option_given(arguments, OPTION_JSON) ? print_json : print_table)(&test, r ? error : NULL);
	census_free(&test.census);
	free(test.trials);
	return fail_after_report(r, error);
}

const struct command command_selftest = {
	.name = "selftest",
	.summary = "count known loops, and say whether the counts are right",
	.usage = "[--cpu CPUS] [--route ROUTE]",
	.description =
		"Runs known loops on one CPU of each type, or on each of --cpu, through every\n"
		"route that works. It takes short leases. A wrong count or a dead counter makes\n"
		"it exit 8; --json then gives all that a bug report needs.\n",
	.examples = "  pmcctl selftest\n"
		    "  pmcctl selftest --route msr --cpu all --json >report.json\n",
	.options = BIT(OPTION_CPU) | BIT(OPTION_ROUTE),
	.run = run,
};
