#include "finding.h"

#include <string.h>

void finding_from_error(struct finding *finding, uint32_t routes, const struct error *error)
{
	const char *remedy = strstr(error->text, "; ");

	finding_block(finding, routes, "%.*s",
		      (int)(remedy ? (size_t)(remedy - error->text) : strlen(error->text)),
		      error->text);
	finding_remedy(finding, "%s", remedy ? remedy + 2 : "see `journalctl -u " PMCD_UNIT "`");
}

bool daemon_refused_for(const struct survey *survey, const char *word)
{
	return survey->msr_refusal.code && strstr(survey->msr_refusal.reason.text, word);
}
