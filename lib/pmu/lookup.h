/*
 * From a vendor's name, as any tool spells it, to an event on one type of core. The library and
 * pmcctl both come here, so that they take the same names. The names are a catalog's, and those of
 * Intel's fixed counters.
 */
#pragma once

#include "pmu/catalog.h"

struct pmu_lookup {
	const struct pmu_catalog *catalog; /* may be empty */
	const struct pmu_core *core;
	const char *advice; /* how to get more names, for one that is unknown */

	/* Optional: has libpfm4 itself join several umasks, in place of the catalog's parts. */
	bool (*combine)(void *context, const char *name, struct pmu_catalog_event *out);
	void *context;
};

/*
 * A vocabulary's find(), with the same results. With 0, @found is the entry that answered, and
 * @event is that with any modifier which the grammar took for part of the name.
 */
int pmu_lookup_name(const struct pmu_lookup *lookup, const char *name,
		    struct pmu_catalog_event *found, struct pmu_event *event, struct error *error);

/* Adapts an entry's event to the counters that @core has, which its model does not settle. */
void pmu_lookup_fit(struct pmu_catalog_event *entry, const struct pmu_core *core);

/* Fails with -ENOENT if @entry needs a second register that pmcd cannot program on @core. */
int pmu_lookup_check_register(const struct pmu_catalog_event *entry, const struct pmu_core *core,
			      struct error *error);
