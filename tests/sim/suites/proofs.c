/* Counters that do not count: found before a lease, left out of it, and found again at its end. */
#include "library.h"

#define ROUNDS 100
#define GUEST "guest-v2"
#define GUEST_COUNTERS (BITS(7, 0) | BITS(COUNTER_REF_CYCLES, COUNTER_INSTRUCTIONS))
#define EIGHT_RAW "0xd1:1@0+1+2+3,0xc4:0,0xc5:0,0xc4:1,0xc4:2,0xc4:8,0xc4:0x10,0xc4:0x20"

static int alice;

static void start(const char *model, uint64_t dead)
{
	rig_setup(model, "");
	sim->cpus[CPU].dead = dead;
	alice = connect_as(ALICE);
}

static int finish(void **state)
{
	closep(&alice);
	return rig_teardown(state);
}

static struct pmu_proof prove(void)
{
	assert_int_equal(take(alice, CPU, "", WIRE_PROVE), -ESRCH);
	assert_restored();
	assert_int_equal(ask(alice, WIRE_DESCRIBE, 0, CPU), 0);
	return reply.cpu.proof;
}

/* Every counter that the lease shows must count, the spare ones too. */
static void assert_counts_and_closes(void)
{
	assert_true(reply.header.flags & WIRE_PROVED);
	run_rounds(CPU, ROUNDS);
	assert_int_equal(ask(alice, WIRE_CLOSE, 0, CPU), 0);
	assert_true(reply.header.flags & WIRE_PROVED_AGAIN);
	for (unsigned i = 0; i < reply.lease.n_counters; i++) {
		const struct wire_counter *counter = &reply.lease.counters[i];

		if (counter->number != COUNTER_METRICS)
			assert_int_equal(counter->total,
					 sim_events_per_tick(sim_core(CPU), counter->event.config) *
						 ROUNDS * USER_TICKS);
	}
	assert_restored();
}

TEST(any_one_dead_counter_is_found_and_avoided)
{
	static const char *const models[] = { GUEST, "sapphirerapids", "arrowlake", "zen2",
					      "zen4" };

	FOR_EACH_ROW(model, models) {
		uint64_t counters;

		start(*model, 0);
		counters = sim_core(CPU)->counters;
		assert_true(prove().tried == counters && !reply.cpu.proof.dead);
		FOR_EACH_BIT(dead, counters) {
			struct pmu_proof proof;

			sim->cpus[CPU].dead = BIT(dead);
			proof = prove();
			assert_int_equal(
				proof.tried & ~proof.dead,
				counters & ~BIT(dead) &
					~(dead == COUNTER_SLOTS ? BIT(COUNTER_METRICS) : 0));
			assert_int_equal(take(alice, CPU, "branches,cycles,instructions,l2-misses",
					      WIRE_PROVE),
					 0);
			assert_true(reply.lease.unusable & BIT(dead));
			assert_counts_and_closes();
		}
		finish(NULL);
	}
}

TEST(only_a_guest_is_proved_unasked)
{
	start(GUEST, BIT(0));
	assert_int_equal(take(alice, CPU, "0xc4:0x00", 0), 0);
	assert_int_equal(reply.lease.counters[0].number, 1);
	assert_counts_and_closes();
	finish(NULL);

	start("zen4", 0);
	assert_int_equal(take(alice, CPU, "branches", 0), 0);
	assert_false(reply.header.flags & WIRE_PROVED);
}

TEST(host_with_a_counter_too_few)
{
	start(GUEST, 0);
	sim->cpus[CPU].capacity = count_bits(GUEST_COUNTERS) - 1;
	assert_int_equal(count_bits(prove().dead), 1);
	assert_int_equal(take(alice, CPU, EIGHT_RAW ",instructions,ref-cycles", 0), 0);
	assert_counts_and_closes();
	assert_int_equal(take(alice, CPU, EIGHT_RAW ",instructions,ref-cycles,cycles", 0), -ENOSPC);
	assert_int_equal(reply.refusal.cause, PMC_CAUSE_DEAD_COUNTERS);
	assert_restored();
}

TEST(with_all_dead_the_route_is_unavailable)
{
	start(GUEST, UINT64_MAX);
	assert_int_equal(take(alice, CPU, "branches", 0), -ENODEV);
	assert_int_equal(reply.refusal.cause, PMC_CAUSE_DEAD_COUNTERS);
	assert_int_equal(take(alice, CPU, "branches", WIRE_CHECK_ONLY), -ENODEV);
	assert_int_equal(prove().dead, GUEST_COUNTERS);

	sim->cpus[CPU].dead = 0;
	assert_int_equal(take(alice, CPU, "branches", 0), 0);
	assert_counts_and_closes();
}

TEST(dead_guard_is_not_shared)
{
	CLEANUP(closep) int second = -1;

	start("zen4", BIT(0));
	assert_int_equal(take(alice, CPU, "branches", WIRE_PROVE), 0);
	assert_int_equal(reply.lease.n_counters, 1);
	second = connect_as(ALICE);
	assert_int_equal(take(second, CPU, "cycles", 0), -EBUSY);
}

TEST(library_chooses_again)
{
	struct pmc_session *session = NULL;
	struct pmc_region region;

	start(GUEST, BITS(7, 2) | BIT(COUNTER_REF_CYCLES));
	session = open_on(CPU, "branches,branch-misses?,l2-misses?,ref-cycles?,cycles");
	pmc_begin(session, &region);
	run_rounds(CPU, ROUNDS);
	assert_verdict(pmc_end(session, &region), 0);
	assert_int_equal(region.valid, BIT(0) | BIT(1) | BIT(4));
	assert_int_equal(region.count[1], count_in_rounds(CPU, "branch-misses", ROUNDS));
	assert_int_equal(pmc_close(session), 0);
	assert_int_equal(pmc_open(&session, "branches,branch-misses,l2-misses", &defaults),
			 -ENOSPC);
	assert_contains(pmc_error(), "dead: gp2,");
}

TEST(dead_slots_leave_topdown_from_general_counters)
{
	struct pmc_breakdown slots = { sizeof(slots) };
	struct pmc_session *session;
	struct pmc_region region;

	start("sapphirerapids", BIT(COUNTER_SLOTS));
	prove();
	session = open_on(CPU, "topdown2");
	pmc_begin(session, &region);
	run_rounds(CPU, ROUNDS);
	assert_verdict(pmc_end(session, &region), 0);
	assert_int_equal(region.count[0], count_in_rounds(CPU, "0xa4:0x01", ROUNDS));
	region.spoiled = 0;
	assert_int_equal(pmc_topdown(session, &region, &slots), 0);
	assert_int_equal(slots.method, PMC_METHOD_COUNTERS);
	assert_int_equal(pmc_close(session), 0);
}

TEST(counter_that_dies_during_the_lease_fails_the_close)
{
	struct pmc_session *session;

	start(GUEST, 0);
	session = open_on(CPU, "branches,branch-misses");
	sim->cpus[CPU].dead = BIT(1);
	assert_int_equal(pmc_close(session), -ESTALE);
	assert_contains(pmc_error(), "gp1");
	assert_restored();

	/* One that the lease did not use is no reason. */
	session = open_on(CPU, "branches");
	sim->cpus[CPU].dead |= BIT(5);
	assert_int_equal(pmc_close(session), 0);

	session = open_on(CPU, "branches");
	sim->cpus[CPU].capacity = 3;
	assert_int_equal(pmc_close(session), -ESTALE);
}

TEST(shared_lease_is_not_disturbed_by_a_proof)
{
	struct pmc_session *session;

	start(GUEST, 0);
	assert_int_equal(take(alice, CPU, "branches", 0), 0);
	session = open_on(CPU, "branches");
	assert_int_equal(pmc_close(session), 0);
	assert_int_equal(take(alice, CPU, "", WIRE_PROVE | WIRE_REPLACE), -EBUSY);
	assert_int_equal(ask(alice, WIRE_READ, 0, CPU), 0);
	assert_counts_and_closes();
}

int main(void)
{
#define PROOF_TEST(name) cmocka_unit_test_teardown(name, finish)
	const struct CMUnitTest tests[] = {
		PROOF_TEST(any_one_dead_counter_is_found_and_avoided),
		PROOF_TEST(only_a_guest_is_proved_unasked),
		PROOF_TEST(host_with_a_counter_too_few),
		PROOF_TEST(with_all_dead_the_route_is_unavailable),
		PROOF_TEST(dead_guard_is_not_shared),
		PROOF_TEST(library_chooses_again),
		PROOF_TEST(dead_slots_leave_topdown_from_general_counters),
		PROOF_TEST(counter_that_dies_during_the_lease_fails_the_close),
		PROOF_TEST(shared_lease_is_not_disturbed_by_a_proof),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
