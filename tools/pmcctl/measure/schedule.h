/* Sharing a list of events out among passes, when they do not all fit on the counters at once. */
#pragma once

#include "events.h"
#include "meter.h"

/* Where an item, or an input of a formula, is counted. */
struct place {
	int pass;                /* or PMU_ABSENT */
	int item[HOST_MAX_PMUS]; /* in each type of core's share; or PMU_ABSENT */
};

struct pass {
	struct share shares[HOST_MAX_PMUS];
	int base; /* the item that is input 0 of a split formula, or PMU_ABSENT */
};

struct schedule {
	const struct event_list *lists[HOST_MAX_PMUS]; /* NULL where nothing can be counted */
	const struct event_list *list;                 /* one of them, for the names */
	struct place items[MAX_LISTED_EVENTS];
	int topdown_item; /* or PMU_ABSENT */

	/* A formula that is too big for one pass. Each of its passes counts input 0, for scale. */
	bool is_split;
	struct pmu_formula formula;
	struct place inputs[PMU_MAX_INPUTS];

	unsigned n_passes;
	struct pass *passes;
};

int schedule_build(struct schedule *schedule, struct meter *meter, struct event_lists *lists,
		   struct error *error);
void schedule_free(struct schedule *schedule);
