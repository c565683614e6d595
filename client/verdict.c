/* Verdicts in words. */
#include "base/text.h"
#include "pmcclient.h"

/* By bit. */
static const struct {
	const char *name, *text;
} causes[] = {
	{ "moved", "moved to another CPU" },
	{ "switched", "switched out" },
	{ "lease", "the lease ended" },
	{ "reset", "a counter was reset or may have wrapped" },
	{ "daemon", "the daemon died or did not answer" },
	{ "thread", "used by another thread or a forked child" },
	{ "multiplexed", "multiplexed" },
	{ "not-counted", "something else had the counters" },
};

const char *pmc_verdict_name(unsigned cause)
{
	unsigned bit = next_bit(cause, 0);

	return count_bits(cause) == 1 && bit < ARRAY_SIZE(causes) ? causes[bit].name : "unknown";
}

const char *pmc_verdict_text(unsigned verdict, char *buffer, size_t size)
{
	if (!buffer || size == 0)
		return "";
	snprintf(buffer, size, "%s", verdict ? "" : "clean");
	FOR_EACH_BIT(bit, verdict & low_bits(ARRAY_SIZE(causes)))
		text_append(buffer, size, "%s%s", buffer[0] ? ", " : "", causes[bit].text);
	if (verdict >> ARRAY_SIZE(causes))
		text_append(buffer, size, "%san unknown cause", buffer[0] ? ", " : "");
	return buffer;
}
