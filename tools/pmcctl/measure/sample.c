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

void sample_breakdown(const struct sample *sample, const struct pmu_selection *selection,
		      struct pmu_breakdown *out)
{
	struct pmu_topdown_sample inputs = { .missing = pmu_selection_missing_inputs(selection),
					     .uncertain_slots = sample->uncertain_slots };

	for (unsigned input = 0; input < PMU_MAX_INPUTS; input++)
		if (selection->input_event[input] != PMU_ABSENT)
			inputs.input[input] = (double)sample->value[selection->input_event[input]];
	for (unsigned byte = 0; byte < PMU_METRIC_BYTES; byte++)
		inputs.metric_slots[byte] = sample->metric_slots[byte];
	inputs.input[0] *= selection->formula.width;
	pmu_topdown_compute(out, &selection->formula, &inputs);
	if (sample->sibling_doubt && selection->formula.blind_to_sibling)
		out->flags |= PMU_TOPDOWN_SMT_DOUBT;
}
