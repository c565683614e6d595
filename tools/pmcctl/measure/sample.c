#include "sample.h"

int lease_mark(struct tenancy *tenancy, struct error *error)
{
	if (tenancy->selection.formula.method != PMU_METHOD_METRICS)
		return tenancy_update(tenancy, WIRE_READ, 0, error);
	/* As an observer: a reset would spoil the regions of a session that reads slots. */
	return tenancy_update(tenancy, WIRE_RESET, WIRE_OBSERVE, error);
}

unsigned lease_sample(const struct tenancy *tenancy, const struct wire_lease *before,
		      struct sample *out)
{
	const struct pmu_selection *selection = &tenancy->selection;
	const struct wire_lease *now = &tenancy->lease;

	*out = (struct sample){ 0 };
	for (unsigned event = 0; event < selection->n_events; event++) {
		unsigned counter = tenancy->event_counter[event];

		out->value[event] = now->counters[counter].total - before->counters[counter].total;
	}
	if (selection->formula.method == PMU_METHOD_METRICS) {
		int slots = selection->input_event[0];

		for (unsigned byte = 0; byte < PMU_METRIC_BYTES; byte++)
			out->metric_slots[byte] = (double)(int64_t)(now->metric_slots[byte] -
								    before->metric_slots[byte]);
		out->uncertain_slots = pmu_metrics_uncertainty(
			(double)before->counters[tenancy->event_counter[slots]].raw,
			(double)out->value[slots]);
	}
	return now->n_jumps != before->n_jumps ? PMC_SPOILED_RESET : 0;
}
