/*
 * A bundle is a set of events that stay in one pass, such as the inputs of a formula. Bundles that
 * have an event in common share its counter where they share a pass.
 */
#pragma once

#include "schedule.h"

struct bundle {
	unsigned n_wants;
	struct want *wants;
	bool may_split; /* if it is too big for any pass; otherwise that is an error */
	int pass;       /* while it is being placed; schedule_find() says where each event went */
};

struct bundles {
	unsigned n;
	struct bundle *bundle;
};

/* The new bundle is empty, and lasts until the next is added. */
struct bundle *bundles_add(struct bundles *bundles, bool may_split);
void bundle_add(struct bundle *bundle, const struct want *want);
void bundles_free(struct bundles *bundles);

/* The same item on each of @types. */
struct want want_of(const struct pmu_item *item, uint32_t types);

/* Packs the bundles into as few passes as it can find. The first @n_fixed passes do not change. */
int bundles_place(struct bundles *bundles, struct schedule *schedule, struct meter *meter,
		  unsigned n_fixed, struct error *error);

/* Where @pass counts @want, on all its types of core. Returns false if it does not. */
bool schedule_find(const struct schedule *schedule, const struct meter *meter, unsigned pass,
		   const struct want *want, struct place *out);
