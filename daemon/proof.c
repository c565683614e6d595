#include "proof.h"

#include "sys/host.h"

#define MEMORY_NS (60 * SECOND_NS)

/* The kernel may zero a counter between two reads, so one standstill is not enough. */
#define TRIES 3

/* One read takes hundreds, of which KVM emulates a few and adds them even to a dead counter. */
#define FEWEST_INSTRUCTIONS 64

static struct {
	struct pmu_proof proof;
	uint64_t made_ns;
} last[MAX_CPUS];

bool proof_is_needed(const struct claim *claim)
{
	return claim->hardware.core.guest || last[claim->cpu].proof.dead;
}

struct pmu_proof proof_recall(unsigned cpu)
{
	return host_now_ns() - last[cpu].made_ns < MEMORY_NS ? last[cpu].proof
							     : (struct pmu_proof){ 0 };
}

/* Returns 1 if the counter moves between two reads, 0 if not, or a negative errno. */
static int moves(const struct claim *claim, unsigned number)
{
	uint64_t before = 0, after = 0;
	/* PERF_METRICS holds shares, which leave 0 and then need not change. */
	int r = number == COUNTER_METRICS ? 0 : claim_read_counter(claim, number, &before);

	if (r == 0)
		r = claim_read_counter(claim, number, &after);
	if (r < 0)
		return r;
	return after - before >= (number == COUNTER_INSTRUCTIONS ? FEWEST_INSTRUCTIONS : 1);
}

static int find_still(const struct claim *claim, uint64_t *still, struct error *error)
{
	for (unsigned try = 0; try < TRIES; try++) {
		FOR_EACH_BIT(number, *still) {
			int r = moves(claim, number);

			if (r < 0)
				return claim_explain(claim, "read a counter", r, error);
			if (r)
				*still &= ~BIT(number);
		}
	}
	return 0;
}

static int try_counters(struct claim *claim, uint64_t counters, struct pmu_proof *out,
			struct error *error)
{
	const struct pmu_plan kept = claim->plan;
	uint64_t known = 0, still;
	int r, stopped;

	pmu_proof_plan(&claim->plan, &claim->hardware.core, 0);
	r = claim_open_guard(claim, &known, error);
	counters &= known;
	still = counters;
	if (r == 0) {
		pmu_proof_plan(&claim->plan, &claim->hardware.core, counters);
		r = claim_program(claim, error);
	}
	if (r == 0)
		r = find_still(claim, &still, error);
	stopped = claim_stop(claim, r < 0 ? NULL : error);
	claim->plan = kept;
	*out = pmu_proof_conclude(counters, still);
	return r < 0 ? r : stopped;
}

int proof_make(struct claim *claim, struct pmu_proof *out, struct error *error)
{
	struct pmu_proof proof;
	int r = try_counters(claim, pmu_core_usable(&claim->hardware.core), &proof, error);

	if (r < 0)
		return r;
	*out = last[claim->cpu].proof = proof;
	last[claim->cpu].made_ns = host_now_ns();
	return 0;
}

int proof_repeat(struct claim *claim, uint64_t *died, struct error *error)
{
	struct pmu_proof proof;
	int r = try_counters(claim, claim->plan.used & pmu_core_usable(&claim->hardware.core),
			     &proof, error);

	if (r < 0)
		return r;
	*died = proof.dead;
	if (proof.dead) {
		last[claim->cpu].proof.dead |= proof.dead;
		last[claim->cpu].made_ns = host_now_ns();
	}
	return 0;
}
