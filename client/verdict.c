/* Verdicts in words. */
#include "api.h"
#include "base/text.h"

/* By bit. */
static const struct {
	const char *name, *text;
} causes[] = {
	{ "moved", "moved to another CPU or type of core" },
	{ "switched", "switched out (thread scope avoids this)" },
	{ "lease", "the lease ended" },
	{ "reset", "a counter was reset or may have wrapped" },
	{ "daemon", "the daemon died or did not answer" },
	{ "thread", "used by another thread or a forked child" },
	{ "multiplexed", "multiplexed" },
	{ "not-counted", "the counters were taken, or stood still" },
};

const char *pmc_verdict_name(unsigned cause)
{
	unsigned bit = next_bit(cause, 0);

	return count_bits(cause) == 1 && bit < ARRAY_SIZE(causes) ? causes[bit].name : "unknown";
}

static const char *cause_text(unsigned bit, enum pmc_scope scope)
{
	if (BIT(bit) != PMC_SPOILED_MOVED || scope == PMC_SCOPE_ANY)
		return causes[bit].text;
	return scope == PMC_SCOPE_CPU ? "moved to another CPU" : "moved to another type of core";
}

const char *verdict_text(unsigned verdict, enum pmc_scope scope, char *buffer, size_t size)
{
	if (!buffer || size == 0)
		return "";
	snprintf(buffer, size, "%s", verdict ? "" : "clean");
	FOR_EACH_BIT(bit, verdict & low_bits(ARRAY_SIZE(causes)))
		text_append(buffer, size, "%s%s", buffer[0] ? ", " : "", cause_text(bit, scope));
	if (verdict >> ARRAY_SIZE(causes))
		text_append(buffer, size, "%san unknown cause", buffer[0] ? ", " : "");
	return buffer;
}

const char *pmc_verdict_text(unsigned verdict, char *buffer, size_t size)
{
	return verdict_text(verdict, PMC_SCOPE_ANY, buffer, size);
}
