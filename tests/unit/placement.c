#include "base/text.h"
#include "unit.h"

#define F(n) BIT(32 + (n))

TEST(who_gets_which_counter)
{
	static const char *const rows[][3] = {
		{ "skylake", "0xd1:0x10,0xc0,0x3c,0xc5", "gp0 gp1 gp2 gp3 " },
		{ "zen4", "0x64:0x08,0xc0,0x76", "gp0 gp1 gp2 " },
		{ "zen4", "cycles,0xc3,instructions,0xc2", "gp2 gp0 gp3 gp1 " },
		{ "skylake", "cycles,branches,0xd1:0x10,instructions", "fixed1 gp1 gp0 fixed0 " },
		{ "skylake", "instructions,instructions:k", "fixed0 gp0 " },
		{ "skylake", "0xc0,0xc4,0xc5,0xd1:0x1,0xd1:0x2", "fixed0 gp0 gp1 gp2 gp3 " },
		{ "haswell", "0xc4,0xc5@0,0xc0:0x01", "gp2 gp0 gp1 " },
		{ "haswell", "0xc4,0xc5,0x24:0x1,0x48:0x1", "gp0 gp1 gp3 gp2 " },
		{ "icelake", "0xc4,0xd1:0x1,0xd1:0x2,0xd1:0x4,0xd1:0x8", "gp4 gp0 gp1 gp2 gp3 " },
		{ "sapphirerapids", "0xc4,0xa4:0x04,slots", "gp1 gp0 fixed3 " },
		{ "zen4", "0xc0,0x03:0xff,0xc2", "gp0 gp2 gp1 " },
		{ "zen4", "0x03:0x1,0x03:0x2,0x03:0x4", "gp0 gp2 gp4 " },
		{ "skylake", "0xc6:0x1:frontend=0x11:alone,0xc0,cycles", "gp0 fixed0 fixed1 " },
	};

	FOR_EACH_ROW(row, rows) {
		struct pmu_core core = core_of((*row)[0]);
		struct event_list events = events_of(&core, (*row)[1]);
		struct pmu_counter placed[PMU_MAX_EVENTS];
		char got[128] = "", name[COUNTER_NAME_SIZE];
		struct error error;

		require(pmu_place(&core, events.event, events.n, placed, &error) == 0, "%s",
			error.text);
		for (unsigned i = 0; i < events.n; i++)
			text_append(got, sizeof(got), "%s ",
				    pmu_counter_name(placed[i].number, name));
		assert_string_equal(got, (*row)[2]);
	}
}

TEST(conflicts_are_named)
{
	static const struct {
		const char *model, *list;
		int code;
		const char *message;
	} rows[] = {
		{ "skylake-tsx", "0xc4,0xc5,0xd1:0x1,0xd1:0x2", -ENOSPC,
		  "4 of them compete for 3 counters" },
		{ "haswell", "0xc4,0x48:0x1,0xa3:0x8", -ENOSPC,
		  "(general-purpose 2); drop 0xa3:0x08" },
		{ "icelake", "0xd1:0x10@5", -ENOSPC, "only on counter general-purpose 0-3" },
		{ "skylake", "0x00:0x04", -ENOSPC, "no counter for 0x00:0x04" },
		{ "zen4", "0x03:0x1,0x03:0x2,0x03:0x4,0xc0", -ENOSPC, "an even counter" },
		{ "skylake", "0xc5:alone,0xc4", -ENOSPC, "to itself" },
		{ "skylake", "0xb7:0x1", -EINVAL, "without an offcore response" },
		{ "skylake", "0xc6:0x1", -EINVAL, "without a front-end condition" },
		{ "skylake", "0xc6:0x1:frontend=0x11,0xc6:0x1:frontend=0x12", -ENOSPC,
		  "second register" },
	};

	FOR_EACH_ROW(row, rows) {
		struct pmu_core core = core_of(row->model);
		struct event_list events = events_of(&core, row->list);
		struct pmu_counter placed[PMU_MAX_EVENTS];
		struct error error;

		assert_int_equal(pmu_place(&core, events.event, events.n, placed, &error),
				 row->code);
		assert_contains(error.text, row->message);
	}
}

/* An event, and what the vendor's tables say of it. */
struct fact {
	uint64_t config, extra, counters;
	uint32_t msr[2];        /* the second registers that can serve it, */
	uint64_t msr_config[2]; /* and its config with each */
	bool paired, alone;
};

/* clang-format off */
#define OFFCORE(config, value, counters, first, second) \
	{ config, 0x10000 | (value), counters, { 0x1a6, 0x1a7 }, { first, second } }
#define NEEDS(config, value, counters, msr, ...) \
	{ config, value, counters, { msr }, { config }, __VA_ARGS__ }

static const struct machine {
	const char *model;
	struct fact facts[14];
} machines[] = {
	{ "haswell", {
		{ 0xc0, 0, 0xf | F(0) }, { 0x3c, 0, 0xf | F(1) }, { 0x300, 0, F(2) }, { 0xc5, 0, 0xf },
		{ 0x148, 0, 0x4 }, { 0x8a3, 0, 0x4 }, { 0x1c0, 0, 0x2 }, NEEDS(0x1cd, 4, 0x8, 0x3f6),
		OFFCORE(0x1b7, 1, 0xf, 0x1b7, 0x1bb), OFFCORE(0x1b7, 2, 0xf, 0x1b7, 0x1bb),
		OFFCORE(0x1bb, 1, 0xf, 0x1b7, 0x1bb), OFFCORE(0x1bb, 4, 0xf, 0x1b7, 0x1bb) } },
	{ "sapphirerapids", {
		{ 0xc0, 0, 0xff | F(0) }, { 0x1a4, 0, 0xff | F(3) }, { 0x400, 0, F(3) },
		{ 0x10d1, 0, 0xf }, { 0x412e, 0, 0xff }, { 0x151, 0, 0xf }, { 0x4a4, 0, 0x1 },
		{ 0x4a3, 0, 0xff }, { 0x8a3, 0, 0xf }, OFFCORE(0x12a, 1, 0xf, 0x12a, 0x12b),
		NEEDS(0x1c6, 0x11, 0xff, 0x3f7, .alone = true), NEEDS(0x40ad, 7, 0xff, 0x3f7),
		NEEDS(0x4c2, 8, 0xff, 0x3f7) } },
	{ "arrowlake", {
		{ 0x3c, 0, 0x3ff | F(1) }, { 0x148, 0, 0x4 }, { 0x10a4, 0, 0x8 }, { 0x1b1, 0, 0x8 },
		{ 0x2cd, 0, 0x3 }, NEEDS(0x1cd, 4, 0x3fc, 0x3f6), { 0x10d1, 0, 0xf },
		{ 0x8a4, 0, 0x1 } } },
	{ "arrowlake/e", {
		{ 0x73, 0, 0xff | F(4) }, { 0x19c, 0, 0xff | F(5) }, { 0x2c2, 0, 0xff | F(6) },
		{ 0x600, 0, F(5) }, NEEDS(0x5d0, 4, 0x3, 0x3f6), NEEDS(0x1b7, BIT(63) | 1, 0xff, 0x1a6),
		OFFCORE(0x1b7, 1, 0xff, 0x1b7, 0x2b7), OFFCORE(0x2b7, 2, 0xff, 0x1b7, 0x2b7) } },
	{ "zen4", { { 0xc0, 0, 0x3f }, { 0x100000003, 0, 0x3f }, { 0xff03, 0, 0x15, .paired = true } } },
};
/* clang-format on */

#define MOST_EVENTS 7

struct problem {
	unsigned n;
	struct fact fact[MOST_EVENTS];
	struct pmu_event event[MOST_EVENTS];
};

/* Whether event @i breaks no rule, given the events before it. */
static bool is_sound(const struct problem *problem, const struct pmu_counter *placed, unsigned i)
{
	const struct fact *mine = &problem->fact[i];
	unsigned number = placed[i].number;

	if (!(mine->counters & BIT(number)))
		return false;
	for (unsigned k = 0; k < i; k++) {
		const struct fact *theirs = &problem->fact[k];
		unsigned other = placed[k].number;

		if (other == number || (mine->paired && other == number + 1) ||
		    (theirs->paired && number == other + 1) ||
		    ((mine->alone || theirs->alone) && number < 32 && other < 32) ||
		    (mine->extra && placed[k].extra_msr == placed[i].extra_msr &&
		     mine->extra != theirs->extra))
			return false;
	}
	return true;
}

/* Tries everything, lowest counters first. */
static bool brute_force(const struct problem *problem, struct pmu_counter *placed, unsigned i)
{
	if (i == problem->n)
		return true;
	FOR_EACH_BIT(number, problem->fact[i].counters) {
		for (unsigned which = 0; which < (problem->fact[i].msr[1] ? 2u : 1u); which++) {
			placed[i].number = number;
			placed[i].extra_msr = problem->fact[i].msr[which];
			if (is_sound(problem, placed, i) && brute_force(problem, placed, i + 1))
				return true;
		}
	}
	return false;
}

static struct problem random_problem(struct random *random, const struct machine *machine,
				     bool named)
{
	struct problem problem = { .n = 1 + random_below(random, MOST_EVENTS) };

	for (unsigned i = 0; i < problem.n; i++) {
		struct pmu_event *event = &problem.event[i];
		struct fact *fact = &problem.fact[i];

		do
			*fact = RANDOM_PICK(random, machine->facts);
		while (!fact->config);
		*event = (struct pmu_event){ fact->config, fact->extra, .flags = PMU_EVENT_USER };
		event->flags |= (fact->alone ? PMU_EVENT_ALONE : 0) |
				(named && random_one_in(random, 2) ? PMU_EVENT_NAMED : 0);
		/* On the wide cores, frequent demands keep the search of everything short. */
		if (random_one_in(random, 5))
			event->counters = BIT(random_below(random, 6));
		else if (problem.n > 4 && random_below(random, 4))
			event->counters = 0x7f0000000f | (random_next(random) & 0x30);
		if (event->counters)
			fact->counters &= event->counters;
	}
	return problem;
}

TEST(agrees_with_a_search_of_everything)
{
	struct random random = { 3 };
	unsigned n_fits = 0, rounds = 6000;

	for (unsigned round = 0; round < rounds; round++) {
		const struct machine *machine = &RANDOM_PICK(&random, machines);
		struct pmu_core core = core_of(machine->model);
		bool named = round % 2;
		struct problem problem = random_problem(&random, machine, named);
		struct pmu_counter placed[MOST_EVENTS], lowest[MOST_EVENTS] = { 0 };
		bool fits = brute_force(&problem, lowest, 0);
		struct error error = { "it fits" };

		require(pmu_place(&core, problem.event, problem.n, placed, &error) ==
				(fits ? 0 : -ENOSPC),
			"round %u on %s: %s", round, machine->model, error.text);
		for (unsigned i = 0; fits && i < problem.n; i++) {
			const struct fact *fact = &problem.fact[i];
			unsigned which = placed[i].extra_msr == 0x1a7;

			assert_true(is_sound(&problem, placed, i));
			assert_int_equal(placed[i].extra_msr, fact->msr[which]);
			assert_int_equal(placed[i].event.extra, fact->extra);
			assert_int_equal(placed[i].event.config,
					 fact->extra ? fact->msr_config[which] : fact->config);
			if (!named)
				assert_int_equal(placed[i].number, lowest[i].number);
		}
		n_fits += fits;
	}
	assert_in_range(n_fits, rounds / 4, rounds * 3 / 4);
}

/* Plain backtracking would try some 10^12 orders in each case, and never finish. */
TEST(worst_cases_finish)
{
	struct pmu_core core = core_of("future");
	struct pmu_counter placed[PMU_MAX_EVENTS];
	struct pmu_event events[PMU_MAX_EVENTS + 1];
	struct error error;

	core.counters |= 0xffff;
	for (unsigned i = 0; i < ARRAY_SIZE(events); i++)
		events[i] = (struct pmu_event){ 0xc4 + (i << 8), .flags = PMU_EVENT_USER };
	assert_int_equal(pmu_place(&core, events, 17, placed, &error), -ENOSPC);
	assert_contains(error.text, "17 of them compete for 16");
	assert_int_equal(pmu_place(&core, events, ARRAY_SIZE(events), placed, &error), -ENOSPC);

	events[15].counters = 0x1;
	assert_int_equal(pmu_place(&core, events, 16, placed, &error), 0);
	for (unsigned i = 0; i < 16; i++)
		assert_int_equal(placed[i].number, (i + 1) % 16);
	events[14].counters = 0x1;
	assert_int_equal(pmu_place(&core, events, 16, placed, &error), -ENOSPC);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(who_gets_which_counter),
		cmocka_unit_test(conflicts_are_named),
		cmocka_unit_test(agrees_with_a_search_of_everything),
		cmocka_unit_test(worst_cases_finish),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
