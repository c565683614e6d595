/* Random requests from several users, against a reference that knows only who holds what. */
#include "rig/rig.h"

#define N_CPUS SIM_DEFAULT_CPUS
#define N_CLIENTS 6
#define N_STEPS 4000
#define MAX_LEASES_PER_USER 2

static const uid_t uids[N_CLIENTS] = { ALICE, ALICE, ALICE, BOB, BOB, ROOT };

/* None is on a fixed counter, so a list can attach exactly when its mask is a subset. */
static const struct list {
	const char *events, *first;
	unsigned mask;
} lists[] = {
	{ "branches", "branches", 1 },
	{ "branch-misses,branches", "branch-misses", 3 },
	{ "l2-misses", "l2-misses", 4 },
};

enum use {
	UNUSED,
	OBSERVED,
	ATTACHED,
	CREATED
};

static struct expected {
	const struct list *list; /* NULL: no lease */
	uint64_t id, rounds;
	uid_t uid;
	bool standing;
	enum use use[N_CLIENTS];
} leases[N_CPUS];

static int sockets[N_CLIENTS];
static struct random dice;
static unsigned n_granted, n_refused;

static void end(unsigned cpu)
{
	leases[cpu] = (struct expected){ 0 };
}

static void let_go(unsigned client, unsigned cpu)
{
	bool kept = leases[cpu].standing || leases[cpu].use[client] == UNUSED;

	leases[cpu].use[client] = UNUSED;
	for (unsigned other = 0; other < N_CLIENTS; other++)
		kept |= leases[cpu].use[other] > OBSERVED;
	if (!kept)
		end(cpu);
}

static int expected_grant(uid_t uid, unsigned cpu, const struct list *list, uint32_t flags)
{
	const struct expected *lease = &leases[cpu];
	unsigned n_held = 0;

	for (unsigned other = 0; other < N_CPUS; other++)
		n_held += leases[other].list && leases[other].uid == uid;
	if (!sim->cpus[cpu].online)
		return -ENXIO;
	if (!lease->list)
		return n_held < MAX_LEASES_PER_USER ? 0 : -EDQUOT;
	if (lease->uid != uid)
		return -EBUSY;
	if (flags & WIRE_REPLACE)
		return lease->standing ? 0 : -EBUSY;
	return list->mask & ~lease->list->mask ? -EBUSY : 0;
}

static void step_lease(unsigned client, unsigned cpu)
{
	static const uint32_t choices[] = { 0, 0, 0, WIRE_OBSERVE, WIRE_REPLACE, WIRE_CHECK_ONLY };
	const struct list *list = &RANDOM_PICK(&dice, lists);
	uint32_t flags = RANDOM_PICK(&dice, choices);
	int expected = expected_grant(uids[client], cpu, list, flags);
	struct expected *lease = &leases[cpu];
	uint64_t n_writes = sim->n_writes;

	assert_int_equal(take(sockets[client], cpu, list->events, flags), expected);
	if (expected < 0 || flags & WIRE_CHECK_ONLY) {
		assert_int_equal(sim->n_writes, n_writes);
		n_refused += expected < 0;
		return;
	}
	n_granted++;
	if (!lease->list || flags & WIRE_REPLACE) {
		assert_int_not_equal(reply.lease.id, lease->id);
		*lease = (struct expected){ list, reply.lease.id, .uid = uids[client] };
		lease->use[client] = CREATED;
	} else if (lease->use[client] != CREATED) {
		assert_true(reply.header.flags & WIRE_ATTACHED);
		lease->use[client] = flags & WIRE_OBSERVE && lease->use[client] != ATTACHED
					     ? OBSERVED
					     : ATTACHED;
	}
	assert_int_equal(reply.lease.id, lease->id);
}

static void step_commit(unsigned client, unsigned cpu)
{
	bool miscounts = random_one_in(&dice, 4);
	unsigned n = 0;

	for (cpu = 0; cpu < N_CPUS; cpu++)
		n += leases[cpu].use[client] == CREATED;
	assert_int_equal(commit(sockets[client], n + miscounts, 0), miscounts ? -ESTALE : 0);
	for (cpu = 0; !miscounts && cpu < N_CPUS; cpu++)
		leases[cpu].standing |= leases[cpu].use[client] == CREATED;
}

static bool is_served(unsigned client, unsigned cpu, enum wire_type type)
{
	const struct expected *lease = &leases[cpu];
	int expected = !sim->cpus[cpu].online                               ? -ENXIO
		       : !lease->list                                       ? -ESRCH
		       : uids[client] != lease->uid && uids[client] != ROOT ? -EACCES
									    : 0;

	assert_int_equal(ask(sockets[client], type, 0, cpu), expected);
	if (expected == 0 && type != WIRE_RELEASE)
		assert_int_equal(reply.lease.counters[0].total,
				 count_in_rounds(cpu, lease->list->first, lease->rounds));
	return expected == 0;
}

static void step_read(unsigned client, unsigned cpu)
{
	uint64_t rounds = random_below(&dice, 1000);

	if (leases[cpu].list)
		run_rounds(cpu, rounds);
	leases[cpu].rounds += rounds;
	is_served(client, cpu, random_one_in(&dice, 4) ? WIRE_RESET : WIRE_READ);
}

static void step_close(unsigned client, unsigned cpu)
{
	if (is_served(client, cpu, WIRE_CLOSE))
		let_go(client, cpu);
}

static void step_release(unsigned client, unsigned cpu)
{
	if (is_served(client, cpu, WIRE_RELEASE))
		end(cpu);
}

static void step_reconnect(unsigned client, unsigned cpu)
{
	close(sockets[client]);
	sockets[client] = connect_as(uids[client]);
	synchronize(sockets[client]);
	for (cpu = 0; cpu < N_CPUS; cpu++)
		let_go(client, cpu);
}

/* No patrol may look while the CPU is half changed. */
static void step_hotplug(unsigned client, unsigned cpu)
{
	if (sim->cpus[cpu].online && !random_one_in(&dice, 4))
		return;
	rig_freeze();
	sim_set_online(cpu, !sim->cpus[cpu].online);
	rig_thaw();
	rig_patrol(sockets[client]);
	end(cpu);
}

static void connect_all(void)
{
	for (unsigned client = 0; client < N_CLIENTS; client++)
		sockets[client] = connect_as(uids[client]);
	memset(leases, 0, sizeof(leases));
}

static void close_all(void)
{
	for (unsigned client = 0; client < N_CLIENTS; client++)
		close(sockets[client]);
}

static void step_restart(unsigned client, unsigned cpu)
{
	(void)cpu;
	if (!random_one_in(&dice, 20))
		return;
	if (client % 2)
		rig_kill();
	else
		rig_stop();
	close_all();
	rig_start();
	connect_all();
}

/* Anyone sees who holds a CPU, but only its holder and root what it counts. */
static void compare(unsigned client)
{
	bool any = false;

	for (unsigned cpu = 0; cpu < N_CPUS; cpu++) {
		const struct expected *lease = &leases[cpu];
		unsigned n_sessions = 0;

		assert_int_equal(ask(sockets[client], WIRE_NEXT_LEASE, 0, cpu) == 0 &&
					 reply.lease.cpu == cpu,
				 lease->list != NULL);
		if (!lease->list) {
			require(!baseline_cpu_difference(cpu), "%s", baseline_cpu_difference(cpu));
			continue;
		}
		any = true;
		for (unsigned other = 0; other < N_CLIENTS; other++)
			n_sessions += lease->use[other] != UNUSED;
		assert_int_equal(reply.lease.id, lease->id);
		assert_int_equal(reply.lease.uid, lease->uid);
		assert_int_equal(reply.lease.n_sessions, n_sessions);
		assert_int_equal(!!(reply.header.flags & WIRE_STANDING), lease->standing);
		assert_int_equal(reply.lease.n_counters > 0,
				 uids[client] == lease->uid || uids[client] == ROOT);
	}
	assert_int_equal(sim->rdpmc, any ? 2 : 1);
}

static void run_model(const char *model, uint64_t seed)
{
	static void (*const steps[])(unsigned client, unsigned cpu) = {
		step_lease,   step_lease,   step_lease, step_lease,   step_lease,
		step_read,    step_read,    step_close, step_release, step_reconnect,
		step_hotplug, step_restart, step_close, step_commit,
	};

	dice = (struct random){ seed };
	n_granted = n_refused = 0;
	rig_setup(model,
		  "max_leases_per_user = 2\nmax_opens_per_second = 1000000\nrdpmc = machine");
	connect_all();
	for (unsigned i = 0; i < N_STEPS; i++) {
		unsigned client = random_below(&dice, N_CLIENTS), cpu = random_below(&dice, N_CPUS);

		RANDOM_PICK(&dice, steps)(client, cpu);
		compare(random_below(&dice, N_CLIENTS));
	}
	assert_true(n_granted > N_STEPS / 20 && n_refused > N_STEPS / 20);
	for (unsigned cpu = 0; cpu < N_CPUS; cpu++)
		if (!sim->cpus[cpu].online)
			step_hotplug(0, cpu);
	rig_stop();
	close_all();
	assert_restored();
}

TEST(intel)
{
	run_model("icelake", 1);
}

TEST(hybrid)
{
	run_model("arrowlake", 2);
}

TEST(amd)
{
	run_model("zen2", 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = { RIG_TEST(intel), RIG_TEST(hybrid), RIG_TEST(amd) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
