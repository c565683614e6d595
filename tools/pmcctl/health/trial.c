/*
 * Each loop runs for two lengths, and the least count of each is kept. The difference holds neither
 * the cost of reading nor interrupts, which only ever add.
 */
#include "trial.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "loops.h"

/* Short enough that most regions meet no timer tick. */
#define PASSES 2000
#define LONG_FACTOR 3
#define CLEAN_RUNS 15
#define MOST_RUNS 300

struct expectation {
	const char *event;
	const struct loop *loop;
	double lowest, highest;
};

/*
 * Only instructions and branches are exact on real cores. The other bounds are wide enough for any
 * design, and between them still tell each event from the rest.
 */
static const struct expectation expectations[] = {
	{ "instructions", &loop_add, 10, 10 },
	{ "instructions", &loop_divide, 4, 4 },
	{ "cycles", &loop_add, 4, 100 },
	{ "cycles", &loop_divide, 5, 300 },
	{ "ref-cycles", &loop_add, 0.5, 1000 },
	{ "branches", &loop_add, 1, 1 },
	{ "branches", &loop_mispredict, 2, 2 },
	{ "branch-misses", &loop_add, -0.05, 0.05 },
	{ "branch-misses", &loop_mispredict, 0.2, 1.5 },
	{ "l2-misses", &loop_add, -0.05, 0.05 },
	{ "l2-misses", &loop_miss, 0.2, 4 },
};

static const struct expectation backend_bound = { "backend_bound", &loop_miss, 0.3, 1.05 };

static struct check *add_check(struct trial *trial, const char *event,
			       const struct expectation *expected)
{
	struct check *check = &trial->checks[trial->n_checks++];

	*check = (struct check){ .loop = expected->loop->name,
				 .measured = NAN,
				 .lowest = expected->lowest,
				 .highest = expected->highest,
				 .result = CHECK_SKIPPED };
	text_append(check->event, sizeof(check->event), "%s", event);
	return check;
}

static void judge(struct check *check, double measured)
{
	check->measured = measured;
	check->result = measured >= check->lowest && measured <= check->highest ? CHECK_PASSED
										: CHECK_FAILED;
}

static __attribute__((noinline)) unsigned run_once(struct pmc_session *session,
						   const struct loop *loop, uint64_t passes,
						   struct pmc_region *region)
{
	pmc_begin(session, region);
	loop->run(passes);
	return pmc_end(session, region);
}

static void check_count(struct check *check, struct pmc_session *session, unsigned item,
			const struct loop *loop)
{
	uint64_t least[2] = { UINT64_MAX, UINT64_MAX };
	unsigned clean[2] = { 0 };
	struct pmc_region region;

	for (unsigned run = 0; run < MOST_RUNS && MIN(clean[0], clean[1]) < CLEAN_RUNS; run++) {
		bool is_long = clean[1] < clean[0];
		unsigned verdict =
			run_once(session, loop, is_long ? LONG_FACTOR * PASSES : PASSES, &region);

		check->spoiled |= verdict;
		if (verdict == 0) {
			least[is_long] = MIN(least[is_long], region.count[item]);
			clean[is_long]++;
		}
	}
	check->result = CHECK_SPOILED;
	if (MIN(clean[0], clean[1]) >= CLEAN_RUNS)
		judge(check, (double)(int64_t)(least[1] - least[0]) / ((LONG_FACTOR - 1) * PASSES));
}

/* A disturbed run can be far off either way, so the first that is in bounds will do. */
static void check_share(struct check *check, struct pmc_session *session)
{
	unsigned clean = 0;

	check->result = CHECK_SPOILED;
	for (unsigned run = 0; run < MOST_RUNS && clean < CLEAN_RUNS; run++) {
		struct pmc_breakdown slots = { .size = sizeof(slots) };
		struct pmc_region region;
		unsigned verdict;

		pmc_topdown_reset(session);
		verdict = run_once(session, backend_bound.loop, PASSES, &region);
		check->spoiled |= verdict;
		if (verdict)
			continue;
		judge(check,
		      pmc_topdown(session, &region, &slots) == 0 ? slots.backend_bound : NAN);
		clean = check->result == CHECK_PASSED ? CLEAN_RUNS : clean + 1;
	}
}

static void keep_failure(struct trial *trial, int code)
{
	if (code < 0 && !trial->failure.code)
		trial->failure.code = error_set_as(&trial->failure.reason, code, pmc_error_cause(),
						   "%s", pmc_error());
}

static int open_session(struct pmc_session **out, struct trial *trial, const char *events)
{
	struct pmc_session_info info = { .size = sizeof(info) };
	int r = census_open(out, trial->site, events, NULL);

	if (r == 0 && pmc_describe(*out, &info) == 0)
		trial->includes_kernel |= (info.flags & PMC_SESSION_INCLUDES_KERNEL) != 0;
	return r;
}

/* Checks the items from @first on. One that names a counter needs only its first expectation. */
static void try_events(struct trial *trial, const char *events, unsigned first)
{
	struct pmc_event_info info = { .size = sizeof(info) };
	struct pmc_session *session;
	int r = open_session(&session, trial, events);

	for (unsigned item = first; r == 0 && pmc_describe_event(session, item, &info) == 0;
	     item++) {
		size_t length = strcspn(info.name, "@");

		for (size_t i = 0; i < ARRAY_SIZE(expectations); i++) {
			const struct expectation *expected = &expectations[i];
			struct check *check;

			if (!expected->loop->run ||
			    strncmp(expected->event, info.name, length) != 0 ||
			    expected->event[length] || trial->n_checks == TRIAL_MAX_CHECKS)
				continue;
			check = add_check(trial, info.name, expected);
			if (info.available)
				check_count(check, session, item, expected->loop);
			if (info.name[length])
				break;
		}
	}
	keep_failure(trial, r == 0 ? pmc_close(session) : r);
}

static void try_topdown(struct trial *trial, const char *event)
{
	struct check *check = add_check(trial, event, &backend_bound);
	struct pmc_session *session;
	int r = open_session(&session, trial, event);

	if (r == 0) {
		check_share(check, session);
		r = pmc_close(session);
	}
	if (r != -ENOENT && r != -ENOSPC)
		keep_failure(trial, r);
}

/* Only the msr route can choose the counter. */
static void try_each_counter(struct trial *trial)
{
	char events[PMC_MAX_EVENTS * sizeof("branches@31?,")] = "";

	FOR_EACH_BIT(counter, pmu_core_usable(trial->site->core) & low_bits(PMC_MAX_EVENTS))
		text_append(events, sizeof(events), "%sbranches@%u?", events[0] ? "," : "",
			    counter);
	try_events(trial, events, 0);
}

void trial_run(struct trial *trial, const struct census_entry *site)
{
	*trial = (struct trial){ site };
	/* Each list fits beside the watchdog. ref-cycles is there to try fixed counter 2. */
	try_events(trial,
		   trial->site->core->counters & BIT(COUNTER_REF_CYCLES)
			   ? "instructions,cycles,ref-cycles"
			   : "instructions,cycles",
		   0);
	if (!trial->failure.code)
		try_events(trial, "instructions,branches?,branch-misses?,l2-misses?", 1);
	if (backend_bound.loop->run && !trial->failure.code)
		try_topdown(trial, "topdown");
	if (backend_bound.loop->run && !trial->failure.code &&
	    trial->site->core->metrics_levels > 1)
		try_topdown(trial, "topdown2");
	if (trial->site->route == PMC_ROUTE_MSR && !trial->failure.code)
		try_each_counter(trial);
	/* Where another perf user left the census no counter, the checks above have to do. */
	if (!trial->failure.code && site->failure.code != -EBUSY)
		trial->failure = site->failure;
}
