#include "census.h"

#include "base/text.h"
#include "count/counters.h"
#include "count/routes.h"
#include "count/tenancy.h"
#include "hogs.h"

#define PASSES 500
#define MOST_RUNS 100
#define GOOD_RUNS 3

#define LIST_SIZE (PMC_MAX_EVENTS * sizeof("0x00:0x00@fixed15,"))

/* Beyond x86, only the PMU's driver tells types apart. */
static bool same_type(const struct census *census, const struct survey *survey, unsigned a,
		      unsigned b)
{
	const struct described_cpu *cpus = census->cores.cpus;

	return a == b ||
	       (!census->options.each_cpu && cores_same_type(&cpus[a].core, &cpus[b].core) &&
		host_pmu_of(&survey->pmus, cpus[a].cpu) == host_pmu_of(&survey->pmus, cpus[b].cpu));
}

bool census_leads_type(const struct census *census, const struct survey *survey, unsigned index)
{
	unsigned first = 0;

	while (!same_type(census, survey, first, index))
		first++;
	return first == index;
}

/* The last CPU that will do, since the first takes most interrupts; an idle one if there is one. */
static const struct described_cpu *choose_cpu(const struct census *census,
					      const struct survey *survey, unsigned type,
					      enum pmc_route route)
{
	const struct described_cpu *chosen = NULL;

	for (unsigned i = type; i < census->cores.n; i++) {
		const struct described_cpu *cpu = &census->cores.cpus[i];

		if (same_type(census, survey, type, i) &&
		    cpus_has(&survey->routes[route].cpus, cpu->cpu) &&
		    (!chosen || !cpus_has(&survey->foreign, cpu->cpu)))
			chosen = cpu;
	}
	return chosen;
}

/* Describing a CPU means running on it, so leased ones are left out. */
static int load_cores(struct census *census, const struct survey *survey, struct error *error)
{
	static struct arguments selection = { .given = BIT(OPTION_CPU) };
	struct cpus reachable = cpus_and(&survey->scope, &survey->cpuset);
	struct outcome *missed = &census->missed;

	selection.cpus = cpus_without(&reachable, &survey->leased);
	FOR_EACH_CPU(cpu, &survey->scope)
		if (!cpus_has(&reachable, cpu))
			missed->code = error_set(
				&missed->reason, PMC_CAUSE_CPUSET,
				"CPU %u is outside this process's cpuset; choose another", cpu);
	if (cpus_count(&selection.cpus) == 0 && missed->code)
		return error_pass(error, missed->code, &missed->reason);
	for (unsigned i = 0; i < survey->pmus.n && !missed->code; i++) {
		struct cpus all = cpus_and(&survey->pmus.pmu[i].cpus, &reachable);
		struct cpus left = cpus_and(&all, &selection.cpus);

		if (cpus_count(&all) > 0 && cpus_count(&left) == 0)
			missed->code = error_set(
				&missed->reason, PMC_CAUSE_LEASED,
				"CPU %u was not tested: all of its type are leased; release one",
				cpus_next(&all, 0));
	}
	return cores_load(&census->cores, &selection, error);
}

static int library_failure(int code, struct error *error)
{
	return code < 0 ? error_set_as(error, code, pmc_error_cause(), "%s", pmc_error()) : 0;
}

int census_open(struct pmc_session **out, const struct census_entry *entry, const char *events,
		struct error *error)
{
	const struct pmc_options options = { .size = sizeof(options),
					     .flags = PMC_OPEN_CPU,
					     .cpu = entry->cpu,
					     .route = entry->route };

	return library_failure(pmc_open(out, events, &options), error);
}

int census_count(const struct census_entry *entry, const char *events, const struct loop *loop,
		 uint32_t *moved, struct error *error)
{
	unsigned verdict = 0, n_good = 0;
	struct pmc_session *session;
	struct pmc_region region;
	int r = census_open(&session, entry, events, error);

	if (r < 0)
		return r;
	*moved = 0;
	for (unsigned run = 0; run < MOST_RUNS && n_good < GOOD_RUNS; run++) {
		pmc_begin(session, &region);
		loop->run(PASSES);
		/* Another task's work moves a counter as well as ours does. */
		verdict = pmc_end(session, &region) & ~PMC_SPOILED_SWITCHED;
		n_good += !verdict;
		FOR_EACH_BIT(item, verdict ? 0 : region.valid)
			*moved |= region.count[item] ? BIT(item) : 0;
	}
	r = library_failure(pmc_close(session), error);
	if (r == 0 && n_good == 0)
		return error_set_as(error, -ESTALE, PMC_CAUSE_NO_CLEAN_REGION,
				    "CPU %u gave no clean region: %s; stop other work there",
				    entry->cpu, pmc_verdict_text(verdict, (char[256]){ "" }, 256));
	return r;
}

/* Reads all of @counters in one session. @still gets those whose event stayed at 0. */
static int read_together(const struct census_entry *entry, uint64_t counters, uint64_t *still,
			 struct error *error)
{
	uint32_t moved, item = 0;
	char events[LIST_SIZE] = "";
	int r;

	*still = 0;
	if (!counters)
		return 0;
	while (count_bits(counters) > PMC_MAX_EVENTS)
		counters &= counters - 1;
	FOR_EACH_BIT(counter, counters) {
		text_append(events, sizeof(events), "%s", events[0] ? "," : "");
		if (counter_is_gp(counter))
			text_append(events, sizeof(events), "cycles@%u", counter);
		else
			text_append(events, sizeof(events), "0x00:%#x",
				    counter - COUNTER_FIXED(0) + 1);
	}
	/* This loop moves the fixed counters for bad speculation and the front end as well. */
	r = census_count(entry, events, &loop_mispredict, &moved, error);
	FOR_EACH_BIT(counter, r == 0 ? counters : 0)
		*still |= moved & BIT(item++) ? 0 : BIT(counter);
	return r;
}

/* The daemon's proof reads by rdmsr. It tells which counters a session can be given. */
static int try_lease(struct census_entry *entry, struct error *error)
{
	CLEANUP(connection_close) struct connection connection = CONNECTION_INIT;
	struct tenancy tenancy;
	uint64_t alive, still;
	int r = tenancy_describe(&tenancy, &connection, entry->cpu, error);

	if (r == 0)
		r = tenancy_prove(&tenancy, error);
	if (r < 0 && error->cause != PMC_CAUSE_OLD_DAEMON)
		return r;
	entry->proof = tenancy.proof;
	alive = pmu_core_usable(&tenancy.core) & (COUNTERS_GP | COUNTERS_FIXED);
	r = read_together(entry, alive, &still, error);
	entry->proof.tried |= alive;
	entry->proof.dead |= still;
	return r;
}

/* The thread is on the entry's CPU, so that the kernel's rules for that one apply. */
static int try_group_here(const struct census_entry *entry, struct counter_trial *trial,
			  struct error *error)
{
	CLEANUP(connection_close) struct connection connection = CONNECTION_INIT;
	const struct group_source source = { entry->route, &connection };
	struct core_types types;
	int r = core_types_find(&types, error);

	return r < 0 ? r
		     : counters_try(&source, &types.type[MAX(core_types_current(&types), 0)], trial,
				    error);
}

/* The library's own trial reads by system call. It tells which counters a session can be given. */
static int try_group(struct census_entry *entry, struct error *error)
{
	struct counter_trial trial = { 0 };
	struct cpus before = { 0 };
	uint64_t still = 0;
	int r;

	affinity_get(0, &before);
	r = cpu_move_to(entry->cpu, error);
	if (r == 0)
		r = try_group_here(entry, &trial, error);
	if (r == 0 && !trial.tried)
		r = explain_starved(error);
	affinity_set(0, &before);
	if (r == 0 && (trial.complete || !trial.dead)) {
		entry->proof = (struct pmu_proof){ trial.tried, trial.dead };
		r = read_together(entry, trial.tried & ~trial.dead, &still, error);
	} else if (r == 0) {
		still = trial.dead;
	}
	/* The kernel chose the counters for these, so there is no telling which they were. */
	if (r == 0 && still)
		return error_set_as(
			error, -ESTALE, PMC_CAUSE_DEAD_COUNTERS,
			"%u of CPU %u's counters stayed at 0; stop any other perf user, "
			"and try again to learn which",
			count_bits(still), entry->cpu);
	return r;
}

static void try_entry(struct census_entry *entry, const struct census *census,
		      const struct survey *survey)
{
	struct outcome *failure = &entry->failure;

	if (entry->core->style == PMU_STYLE_KERNEL || survey->simulated)
		return;
	/* The kernel would write over an MSR tool's counters. */
	if (cpus_has(&survey->foreign, entry->cpu) && !census->options.may_disturb)
		*failure = (struct outcome){ -EBUSY, survey->foreign_reason };
	else if (entry->route != PMC_ROUTE_MSR)
		failure->code = try_group(entry, &failure->reason);
	else if (census->options.may_lease || survey->heard_of_dead)
		failure->code = try_lease(entry, &failure->reason);
	else
		entry->held_back = true;
	if (failure->code && !entry->proof.dead)
		entry->proof.tried = 0;
}

static void close_route(struct survey *survey, const struct census *census, unsigned type,
			const struct census_entry *entry)
{
	struct route_survey *route = &survey->routes[entry->route];

	for (unsigned i = type; i < census->cores.n; i++)
		if (same_type(census, survey, type, i))
			cpus_remove(&route->cpus, census->cores.cpus[i].cpu);
	route->failure.code = census_explain(entry, &route->failure.reason);
}

/* A CPU that a real-time task holds is closed to every route. */
static const struct described_cpu *choose_free_cpu(const struct census *census,
						   struct survey *survey, unsigned type,
						   enum pmc_route wanted)
{
	const struct described_cpu *cpu;
	struct outcome hogged;

	while ((cpu = choose_cpu(census, survey, type, wanted)) && !survey->simulated &&
	       (hogged.code = cpu_check_not_hogged(cpu->cpu, &hogged.reason)) < 0) {
		FOR_EACH_ROUTE(route) {
			if (cpus_has(&survey->routes[route].cpus, cpu->cpu))
				survey->routes[route].failure = hogged;
			cpus_remove(&survey->routes[route].cpus, cpu->cpu);
		}
	}
	return cpu;
}

static void try_type(struct census *census, struct survey *survey, unsigned type)
{
	enum pmc_route wanted = census->options.route;
	unsigned before = census->n;

	FOR_EACH_ROUTE(route) {
		const struct described_cpu *cpu =
			wanted && route != wanted ? NULL
						  : choose_free_cpu(census, survey, type, route);
		struct census_entry *entry = &census->entries[census->n];

		if (!cpu)
			continue;
		*entry = (struct census_entry){ route, cpu->cpu, &cpu->core };
		try_entry(entry, census, survey);
		if (entry->proof.dead && census_n_working(entry) == 0)
			close_route(survey, census, type, entry);
		census->n++;
	}
	if (census->n == before && !census->missed.code) {
		census->missed = survey->routes[wanted ? wanted : PMC_ROUTE_MSR].failure;
		error_prefix(&census->missed.reason,
			     "CPU %u was not tested: ", census->cores.cpus[type].cpu);
	}
}

int census_take(struct census *census, struct survey *survey, struct census_options options,
		struct error *error)
{
	int r;

	*census = (struct census){ options };
	survey->census = census;
	r = load_cores(census, survey, error);
	if (r < 0)
		return r;
	census->entries =
		must_have(calloc(census->cores.n * PMC_ROUTE_BROKER + 1, sizeof(*census->entries)));
	for (unsigned i = 0; i < census->cores.n; i++)
		if (census_leads_type(census, survey, i))
			try_type(census, survey, i);
	return 0;
}

void census_free(struct census *census)
{
	cores_free(&census->cores);
	free(TAKE_PTR(census->entries));
}

unsigned census_n_tried(const struct census_entry *entry)
{
	return count_bits(entry->proof.tried & ~BIT(COUNTER_METRICS));
}

unsigned census_n_working(const struct census_entry *entry)
{
	return count_bits(entry->proof.tried & ~entry->proof.dead & ~BIT(COUNTER_METRICS));
}

const char *census_describe(const struct census_entry *entry, char buffer[CELL_SIZE])
{
	uint64_t untried =
		pmu_core_usable(entry->core) & ~entry->proof.tried & ~BIT(COUNTER_METRICS);
	char names[COUNTER_NAMES_SIZE];

	if (!entry->proof.tried)
		return cell_format(buffer, "not tried");
	cell_format(buffer, "%u of %u work", census_n_working(entry), census_n_tried(entry));
	if (entry->proof.dead && census_n_working(entry) > 0)
		text_append(buffer, CELL_SIZE, " (dead: %s)",
			    pmu_counter_names(entry->proof.dead, names));
	if (untried)
		text_append(buffer, CELL_SIZE, " (left out: %s)",
			    pmu_counter_names(untried, names));
	return buffer;
}

#define DEAD_ONES "CPU %u has dead counters through the %s route: %s; "

int census_explain(const struct census_entry *entry, struct error *error)
{
	char names[COUNTER_NAMES_SIZE];

	if (census_n_working(entry) == 0)
		return error_set(error, PMC_CAUSE_DEAD_COUNTERS,
				 "none of CPU %u's counters counts through the %s route; have the "
				 "hypervisor or firmware pass the counters through",
				 entry->cpu, route_name(entry->route));
	return error_set(error, PMC_CAUSE_DEAD_COUNTERS,
			 entry->core->guest ? DEAD_ONES
				 "have the host free its own, as kernel.nmi_watchdog=0 there does"
					    : DEAD_ONES
				 "upgrade pmcd, or report the output of `pmcctl selftest --json`",
			 entry->cpu, route_name(entry->route),
			 pmu_counter_names(entry->proof.dead, names));
}

void census_add_json(json_object *root, const struct census *census)
{
	json_object *list = json_add_array(root, "counters");
	char name[COUNTER_NAME_SIZE];

	FOR_EACH_ENTRY(at, census) {
		json_object *entry = json_add_object(list, NULL), *dead;

		json_add_number(entry, "cpu", at->cpu);
		json_add_text(entry, "core", pmu_core_name(at->core));
		json_add_text(entry, "route", route_name(at->route));
		json_add_number(entry, "tried", census_n_tried(at));
		if (at->proof.tried)
			json_add_number(entry, "working", census_n_working(at));
		else
			json_add_null(entry, "working");
		dead = json_add_array(entry, "dead");
		FOR_EACH_BIT(counter, at->proof.dead)
			json_add_text(dead, NULL, pmu_counter_name(counter, name));
		json_add_text(entry, "reason", at->failure.code ? at->failure.reason.text : NULL);
	}
}
