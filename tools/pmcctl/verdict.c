#include "verdict.h"

#include "count/routes.h"

/* What a cause means for a whole command or CPU, where the library speaks of one region. */
static const struct {
	unsigned cause;
	const char *text;
} causes[] = {
	{ PMC_SPOILED_MOVED,
	  "the command left its CPU, and was not counted elsewhere; drop --cpu to follow it" },
	{ PMC_SPOILED_SWITCHED, "other tasks ran on the CPU, and their work is in the counts; "
				"choose an idle CPU, or drop --cpu" },
	{ PMC_SPOILED_RESET, "another program wrote a counter; stop it, and measure again" },
	{ PMC_SPOILED_NOT_COUNTED, "something else had the counters for some of the time, so the "
				   "counts are too low; see `pmcctl status`, or use --cpu" },
};

void json_add_verdict(json_object *parent, unsigned verdict)
{
	json_object *names;

	json_add_bool(parent, "spoiled", verdict);
	names = json_add_array(parent, "spoiled_by");
	FOR_EACH_BIT(bit, verdict)
		json_add_text(names, NULL, pmc_verdict_name(BIT(bit)));
}

void json_add_origin(json_object *parent, enum pmc_route route, bool simulated, unsigned verdict)
{
	json_add_text(parent, "route", route_name(route));
	json_add_bool(parent, "simulated", simulated);
	json_add_verdict(parent, verdict);
}

void print_origin(FILE *stream, const char *prefix, bool simulated, unsigned verdict)
{
	if (simulated)
		fprintf(stream, "%sSimulated: this is pmcd-sim, and no hardware counted.\n",
			prefix);
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		if (verdict & causes[i].cause)
			fprintf(stream, "%sSpoiled: %s.\n", prefix, causes[i].text);
}
