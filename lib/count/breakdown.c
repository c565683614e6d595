#include "count/breakdown.h"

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

void sample_raw_breakdown(const struct sample *sample, const struct pmu_selection *selection,
			  struct pmu_breakdown *out)
{
	struct pmu_selection uncorrected = *selection;

	for (unsigned input = 0; input < PMU_MAX_INPUTS; input++)
		if (selection->formula.inputs[input].correction)
			uncorrected.input_event[input] = PMU_ABSENT;
	sample_breakdown(sample, &uncorrected, out);
}
