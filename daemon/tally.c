#include "tally.h"

#include "sys/host.h"

/* An event that adds 16 a cycle at 5 GHz. */
#define FASTEST_PER_NS 80

static int index_of(const struct claim *claim, unsigned number)
{
	for (unsigned i = 0; i < claim->plan.n_counters; i++)
		if (claim->plan.counters[i].number == number)
			return (int)i;
	return -1;
}

/* Where a wrap must be cleared up promptly, the readings come closer together as one nears. */
static void schedule_update(struct tally *tally, const struct claim *claim)
{
	uint64_t wait_ns = pmu_plan_fold_seconds(&claim->plan, &claim->hardware.core) * SECOND_NS;

	for (unsigned i = 0; claim_minds_overflows(claim) && i < claim->plan.n_counters; i++) {
		const struct tally_counter *counter = &tally->counters[i];

		if (i != claim->plan.guard)
			wait_ns = MIN(wait_ns,
				      (low_bits(counter->width) - counter->raw) / FASTEST_PER_NS);
	}
	tally->due_ns = host_now_ns() + wait_ns;
}

int tally_start(struct tally *tally, const struct claim *claim)
{
	struct tally_counter *guard = &tally->counters[claim->plan.guard];
	int r;

	*tally = (struct tally){ 0 };
	for (unsigned i = 0; i < claim->plan.n_counters; i++)
		tally->counters[i].width =
			pmu_counter_width(&claim->hardware.core, claim->plan.counters[i].number);
	r = claim_read_counter(claim, claim->plan.counters[claim->plan.guard].number, &guard->raw);
	if (r < 0)
		return r;

	/*
	 * The kernel starts its counter half the range below overflow, and reloads it there, so the
	 * top bit says nothing. Without full-width writes it can start only 2^31 below.
	 */
	guard->width = guard->raw >> (guard->width - 2) == 3 ? 0 : guard->width - 1;
	schedule_update(tally, claim);
	return machine_guard_read(claim->guard, &tally->guard_count);
}

static int fold(struct tally *tally, const struct claim *claim, unsigned index)
{
	struct tally_counter *counter = &tally->counters[index];
	unsigned number = claim->plan.counters[index].number;
	uint64_t now, step;
	int r = counter->width ? claim_read_counter(claim, number, &now)
			       : machine_guard_read(claim->guard, &now);

	if (r < 0)
		return r;
	if (!counter->width) {
		counter->total = now - tally->guard_count;
		return 0;
	}
	step = (now - counter->raw) & low_bits(counter->width);
	/* The kernel reloads the guard one above the bottom of its range, which is no event. */
	if (index == claim->plan.guard && step > (now & low_bits(counter->width))) {
		step--;
		tally->epoch_due = true;
	}
	counter->raw = now;
	if (number == COUNTER_METRICS)
		return 0;
	counter->total += step;
	/* Nothing counts half its range between two readings, so someone has written it. */
	tally->n_jumps += step >> (counter->width - 1);
	return 0;
}

static bool past_quarter(const struct tally_counter *counter, uint64_t count)
{
	return counter->width && count >> (counter->width - 2);
}

/* A region could hide a whole wrap only if it spanned one of these. */
static void mark_epoch(struct tally *tally, const struct claim *claim, struct status_page *status)
{
	for (unsigned i = 0; i < claim->plan.n_counters; i++)
		tally->epoch_due |=
			past_quarter(&tally->counters[i],
				     tally->counters[i].total - tally->counters[i].total_at_epoch);
	if (!tally->epoch_due)
		return;
	tally->epoch_due = false;
	status_page_advance(status, STATUS_EPOCH);
	for (unsigned i = 0; i < claim->plan.n_counters; i++)
		tally->counters[i].total_at_epoch = tally->counters[i].total;
}

static int fold_slots_and_metrics(struct tally *tally, const struct claim *claim)
{
	int r = fold(tally, claim, index_of(claim, COUNTER_SLOTS));

	return r < 0 ? r : fold(tally, claim, index_of(claim, COUNTER_METRICS));
}

int tally_update(struct tally *tally, const struct claim *claim, struct status_page *status)
{
	bool has_metrics = claim->plan.used & BIT(COUNTER_METRICS);
	int r = 0;

	for (unsigned i = 0; r == 0 && i < claim->plan.n_counters; i++)
		if (!has_metrics || !(BIT(claim->plan.counters[i].number) &
				      (BIT(COUNTER_SLOTS) | BIT(COUNTER_METRICS))))
			r = fold(tally, claim, i);
	/* Together, since each byte is a share of the slots. */
	if (r == 0 && has_metrics)
		r = fold_slots_and_metrics(tally, claim);
	if (r == 0)
		r = claim_clear_overflows(claim);
	/* Afterwards, so that a change during the reading shows. */
	if (r == 0)
		r = claim_verify(claim);
	if (r < 0)
		return r;

	schedule_update(tally, claim);
	mark_epoch(tally, claim, status);
	if (has_metrics) {
		const struct tally_counter *slots =
			&tally->counters[index_of(claim, COUNTER_SLOTS)];

		/* PERF_METRICS means nothing once slots has wrapped. */
		if (past_quarter(slots, slots->raw))
			return tally_reset_slots(tally, claim, status);
	}
	return 0;
}

static void metric_slots_since_reset(const struct tally *tally, const struct claim *claim,
				     double out[PMU_METRIC_BYTES])
{
	pmu_metrics_to_slots(tally->counters[index_of(claim, COUNTER_METRICS)].raw,
			     tally->counters[index_of(claim, COUNTER_SLOTS)].raw, out);
}

int tally_reset_slots(struct tally *tally, const struct claim *claim, struct status_page *status)
{
	double slots[PMU_METRIC_BYTES];
	int r;

	if (!(claim->plan.used & BIT(COUNTER_METRICS)))
		return 0;
	status_page_advance(status, STATUS_RESETS);
	r = claim_stop_slots(claim);
	if (r == 0)
		r = fold_slots_and_metrics(tally, claim);
	if (r == 0)
		r = claim_restart_slots(claim);
	if (r < 0)
		return r;
	status_page_advance(status, STATUS_RESETS);

	metric_slots_since_reset(tally, claim, slots);
	for (unsigned byte = 0; byte < PMU_METRIC_BYTES; byte++)
		tally->metric_slots[byte] += slots[byte];
	tally->counters[index_of(claim, COUNTER_SLOTS)].raw = 0;
	tally->counters[index_of(claim, COUNTER_METRICS)].raw = 0;
	return 0;
}

void tally_export(const struct tally *tally, const struct claim *claim, struct wire_lease *out)
{
	double slots[PMU_METRIC_BYTES];

	/* A dead guard comes last. It is left out, so that no client takes it for a count. */
	out->n_counters =
		claim->plan.n_counters - !!(claim->plan.used & claim->hardware.core.unusable);
	out->n_requested = claim->plan.n_requested;
	out->n_jumps = tally->n_jumps;
	for (unsigned i = 0; i < out->n_counters; i++)
		out->counters[i] = (struct wire_counter){
			.event = claim->plan.counters[i].event,
			.number = claim->plan.counters[i].number,
			.width = tally->counters[i].width,
			.raw = tally->counters[i].raw,
			.total = tally->counters[i].total,
		};
	if (!(claim->plan.used & BIT(COUNTER_METRICS)))
		return;
	metric_slots_since_reset(tally, claim, slots);
	for (unsigned byte = 0; byte < PMU_METRIC_BYTES; byte++)
		out->metric_slots[byte] = (uint64_t)(tally->metric_slots[byte] + slots[byte] + 0.5);
}
