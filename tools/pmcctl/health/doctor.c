/* pmcctl doctor: each thing that blocks a route, its remedy, and the routes that work. */
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "../output.h"
#include "base/text.h"
#include "count/routes.h"
#include "finding.h"
#include "sys/files.h"

/* What the first two columns take, and the least that is worth wrapping to. */
#define MARGIN 27
#define NARROWEST 30

/* Scripts rely on the ids. Those without an examination are filled in by examine_refusals(). */
static const struct {
	const char *id;
	examination *examine;
} topics[] = {
	{ "virtual-machine", examine_virtual_machine },
	{ "pmu", examine_pmu },
	{ "msr-module", examine_msr_module },
	{ "cpuid-module", examine_cpuid_module },
	{ "lockdown", examine_lockdown },
	{ "msr-writes", examine_msr_writes },
	{ "paranoid", examine_paranoid },
	{ "rdpmc", examine_rdpmc },
	{ "watchdog", examine_watchdog },
	{ "smt", examine_smt },
	{ "rseq", examine_rseq },
	{ "unit-name", examine_unit_name },
	{ "daemon", examine_daemon },
	{ "group", examine_group },
	{ "cpuset", examine_cpuset },
	{ "leases", examine_leases },
	{ "other-users", examine_other_users },
	{ "policy", NULL },
	{ "perf-events", NULL },
	{ "run-space", examine_run_space },
	{ "counters", examine_counters },
	{ "hybrid", examine_hybrid },
	{ "spec-lock-map", examine_spec_lock_map },
};

#define N_TOPICS ARRAY_SIZE(topics)

/* Set by the first write to an MSR. */
#define TAINT_CPU_OUT_OF_SPEC BIT(2)

static size_t topic_named(const char *id)
{
	size_t i = 0;

	while (strcmp(topics[i].id, id) != 0)
		i++;
	return i;
}

static const char *const status_names[] = {
	[FINDING_OK] = "ok",
	[FINDING_NOTE] = "note",
	[FINDING_PROBLEM] = "problem",
	[FINDING_SKIPPED] = "skipped",
};

/* The first finding that accounts for a route's failure, or N_TOPICS. */
static size_t find_explanation(const struct finding *findings, const struct survey *survey,
			       enum pmc_route route)
{
	const struct outcome *failure = &survey->routes[route].failure;

	for (size_t i = 0; i < N_TOPICS; i++) {
		bool says_busy = topics[i].examine == examine_leases ||
				 topics[i].examine == examine_other_users;

		if (!(findings[i].blocks & BIT(route)))
			continue;
		/* Without a cause, the errno is all there is to go by. */
		if (failure->reason.cause ? findings[i].cause == failure->reason.cause
					  : says_busy == (failure->code == -EBUSY))
			return i;
	}
	return N_TOPICS;
}

/* Two topics take the refusals that no other accounts for, so that none is lost. */
static void examine_refusals(struct finding *findings, const struct survey *survey)
{
	struct finding *policy = &findings[topic_named("policy")];
	struct finding *perf = &findings[topic_named("perf-events")];

	if (survey->daemon.code)
		finding_set(policy, FINDING_SKIPPED, "only pmcd can tell");
	else
		finding_set(policy, FINDING_OK, "pmcd refuses nothing else");
	if (cpus_count(&survey->routes[PMC_ROUTE_PERF].cpus) > 0)
		finding_set(perf, FINDING_OK, "nothing bars perf_event_open");
	else
		finding_set(perf, FINDING_SKIPPED, "the perf route fails for a reason above");

	FOR_EACH_ROUTE(route) {
		struct finding *finding = route == PMC_ROUTE_PERF ? perf : policy;
		const struct outcome *failure = &survey->routes[route].failure;

		if (!failure->code || (route == PMC_ROUTE_MSR && !IS_X86))
			continue;
		if (find_explanation(findings, survey, route) < N_TOPICS) {
			if (!failure->reason.cause && !finding->blocks)
				finding_set(finding, FINDING_SKIPPED,
					    "this pmcd is too old to name the cause of a refusal");
			continue;
		}
		if (!finding->blocks)
			finding_from_error(finding, 0, &failure->reason);
		finding->blocks |= BIT(route);
	}
}

static const char *text_or_null(const struct error *error)
{
	return error->text[0] ? error->text : NULL;
}

static void print_json(const struct finding *findings, const struct survey *survey)
{
	json_object *root = json_object_new_object(), *list;

	json_add_bool(root, "simulated", survey->simulated);
	list = json_add_array(root, "findings");
	for (size_t i = 0; i < N_TOPICS; i++) {
		json_object *entry = json_add_object(list, NULL), *blocks;

		json_add_text(entry, "id", topics[i].id);
		json_add_text(entry, "status", status_names[findings[i].status]);
		json_add_text(entry, "detail", findings[i].detail.text);
		json_add_cause(entry, findings[i].cause, findings[i].blocks);
		blocks = json_add_array(entry, "blocks");
		FOR_EACH_BIT(route, findings[i].blocks)
			json_add_text(blocks, NULL, route_name(route));
		json_add_text(entry, "remedy", text_or_null(&findings[i].remedy));
		json_add_text(entry, "command", text_or_null(&findings[i].command));
	}
	survey_add_routes(root, survey);
	census_add_json(root, survey->census);
	json_print(root, stdout);
}

static size_t text_width(void)
{
	struct winsize window;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) < 0 || window.ws_col < MARGIN + NARROWEST)
		return SIZE_MAX;
	return window.ws_col - MARGIN;
}

/* libsmartcols would break a line in the middle of a word. */
static void add_wrapped(struct libscols_table *table, const char *first, const char *second,
			const char *text)
{
	for (size_t width = text_width(); *text; first = second = NULL) {
		const char *space = strlen(text) > width ? memrchr(text, ' ', width + 1) : NULL;
		size_t length = space ? (size_t)(space - text) : strlen(text);
		CLEANUP(freep) char *line = must_have(strndup(text, length));

		table_add_row(table, first, second, line);
		text += length + (space != NULL);
	}
}

static void print_tables(const struct finding *findings, const struct survey *survey)
{
	struct libscols_table *table = table_new("CHECK", "STATUS", "FINDING", NULL);
	char working[32] = "";

	for (size_t i = 0; i < N_TOPICS; i++) {
		add_wrapped(table, topics[i].id, status_names[findings[i].status],
			    findings[i].detail.text);
		if (!findings[i].repeats)
			add_wrapped(table, NULL, "remedy", findings[i].remedy.text);
		if (findings[i].command.text[0])
			table_add_row(table, NULL, "as root", findings[i].command.text);
	}
	table_print(table, stdout);
	putchar('\n');

	table = table_new("ROUTE", "WORKS", "WHERE, OR WHY NOT", NULL);
	FOR_EACH_ROUTE(route) {
		const struct route_survey *result = &survey->routes[route];
		size_t topic = find_explanation(findings, survey, route);

		if (!survey_route_works(survey, route)) {
			add_wrapped(table, route_name(route), "no",
				    topic < N_TOPICS && result->failure.reason.cause &&
						    findings[topic].cause ==
							    result->failure.reason.cause
					    ? CELL("see '%s' above", topics[topic].id)
					    : result->failure.reason.text);
			continue;
		}
		table_add_row(
			table, route_name(route), "yes",
			CELL("%s%s", CPU_LIST(&result->cpus),
			     survey->simulated && route != PMC_ROUTE_PERF ? ", simulated" : ""));
		text_append(working, sizeof(working), "%s%s", working[0] ? ", " : "",
			    route_name(route));
	}
	table_print(table, stdout);
	printf("\nRoutes that work: %s\n", working[0] ? working : "none");
}

/*
 * Only a lease shows whether the msr route's counters count, and a guest is where they may not.
 * Elsewhere that is not worth tainting the kernel, or letting a health check get in a job's way.
 */
static bool may_lease(const struct arguments *arguments)
{
	long taints;

	return own_core().guest || (!option_given(arguments, OPTION_REQUIRE) &&
				    file_read_number("/proc/sys/kernel/tainted", &taints) == 0 &&
				    taints & TAINT_CPU_OUT_OF_SPEC);
}

static int run(const struct arguments *arguments, struct error *error)
{
	static struct finding findings[N_TOPICS];
	static struct survey survey;
	static struct census census;
	int r = survey_take(&survey, arguments, error);

	if (r < 0)
		return r;
	/* With no CPU to try, the findings say why. */
	census_take(&census, &survey,
		    (struct census_options){ arguments->route, .may_lease = may_lease(arguments) },
		    error);
	for (size_t i = 0; i < N_TOPICS; i++)
		if (topics[i].examine)
			topics[i].examine(&findings[i], &survey);
	examine_refusals(findings, &survey);
	(option_given(arguments, OPTION_JSON) ? print_json : print_tables)(findings, &survey);
	census_free(&census);

	if (option_given(arguments, OPTION_REQUIRE))
		r = survey_require(&survey, arguments->route, error);
	return fail_after_report(r, error);
}

const struct command command_doctor = {
	.name = "doctor",
	.summary = "say what keeps this machine from counting, and what to do",
	.usage = "[--cpu CPUS] [--require ROUTE]",
	.description =
		"Checks everything that can block a route, gives each remedy, and tries the\n"
		"routes and all their counters. It needs neither root nor the daemon.\n"
		"It exits 0 unless the route of --require fails: on any CPU of --cpu, or\n"
		"without --cpu on all.\n",
	.examples = "  pmcctl doctor\n"
		    "  pmcctl doctor --require msr --cpu 3 >/dev/null\n",
	.options = BIT(OPTION_CPU) | BIT(OPTION_REQUIRE),
	.run = run,
};
