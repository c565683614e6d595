/*
 * For programs that were linked with the first release, in the shared library only. They were told
 * to check pmc_close() themselves, and expect their sums whatever it says.
 */
#include <errno.h>

#include "pmcclient.h"

#pragma GCC visibility push(default)
__typeof__(pmc_totals_event) first_totals_event;
__typeof__(pmc_totals_topdown) first_totals_topdown;
#pragma GCC visibility pop

__asm__(".symver first_totals_event, pmc_totals_event@PMCCLIENT_1");
__asm__(".symver first_totals_topdown, pmc_totals_topdown@PMCCLIENT_1");

int first_totals_event(const struct pmc_totals *totals, unsigned item,
		       struct pmc_event_total *total)
{
	int r = pmc_totals_event(totals, item, total);

	return r == -ESTALE ? 0 : r;
}

int first_totals_topdown(const struct pmc_totals *totals, struct pmc_breakdown *breakdown)
{
	int r = pmc_totals_topdown(totals, breakdown);

	return r == -ESTALE ? 0 : r;
}
