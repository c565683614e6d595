#include "finding.h"

void finding_from_error(struct finding *finding, uint32_t routes, const struct error *error)
{
	bool has_remedy = error->cause != PMC_CAUSE_UNKNOWN || error->remedy_at;

	finding_block(finding, routes, error->cause, "%.*s", error_problem_length(error),
		      error->text);
	finding_remedy(finding, "%s",
		       has_remedy ? error_remedy(error)
				  : "do as that says; this pmcd is too old to tell doctor more");
}

bool daemon_refused_for(const struct survey *survey, enum pmc_cause cause)
{
	return survey->msr_refusal.code && survey->msr_refusal.reason.cause == cause;
}

struct pmu_core own_core(void)
{
	struct cpuid_leaves leaves;
	struct pmu_core core;

	host_cpuid(&leaves);
	host_decode_core(&core, &leaves);
	return core;
}
