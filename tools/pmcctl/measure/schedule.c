#include "schedule.h"

#include "output.h"

/* One thing to count, as each type of core has it. */
struct want {
	struct pmu_item item[HOST_MAX_PMUS];
	uint32_t types;
};

static int select_alone(struct meter *meter, unsigned type, const struct pmu_item *item,
			struct share *share, struct error *error)
{
	*share = (struct share){ 1, { *item } };
	share->items[0].optional = false;
	return meter->operations->select(meter, type, share, error);
}

/* A type of core that the command has no reason to visit need not have the events. */
static int load_lists(struct schedule *schedule, struct meter *meter, struct event_lists *lists,
		      struct error *error)
{
	for (unsigned type = 0; type < meter->types.n; type++) {
		const struct core_type *about = &meter->types.type[type];
		const struct event_list *list;
		int r = event_lists_get(lists, &about->core, &list, error);
		struct share trial;

		if (r < 0 && about->in_affinity)
			return r;
		for (unsigned i = 0; !about->in_affinity && r == 0 && i < list->n_items; i++)
			r = select_alone(meter, type, &list->items[i], &trial, error);
		schedule->lists[type] = r == 0 ? list : NULL;
		schedule->list = about->in_affinity ? list : schedule->list;
	}
	if (!schedule->list)
		return error_set(
			error, PMC_CAUSE_NO_PMU,
			"no CPU that the command may use has a PMU driver; allow it others");
	return 0;
}

/* Returns -ENOENT unless every type of core that the item is meant for has it. */
static int find_want(const struct schedule *schedule, struct meter *meter, unsigned index,
		     struct want *want, struct error *error)
{
	int result = -ENOENT;

	want->types = 0;
	for (unsigned type = 0; type < meter->types.n; type++) {
		const struct core_type *about = &meter->types.type[type];
		struct share trial;
		int r;

		if (!schedule->lists[type])
			continue;
		r = select_alone(meter, type, &schedule->lists[type]->items[index], &trial, error);
		if (r < 0 && !core_type_may_fail(about, trial.items, 1, r))
			return r;
		want->item[type] = trial.items[0];
		want->types |= r == 0 ? BIT(type) : 0;
		result = r == 0 && about->in_affinity ? 0 : result;
	}
	return result;
}

static int add_to_pass(struct pass *pass, struct meter *meter, const struct want *want,
		       struct place *place, struct error *error)
{
	for (unsigned type = 0; type < HOST_MAX_PMUS; type++)
		place->item[type] = PMU_ABSENT;
	FOR_EACH_BIT(type, want->types) {
		struct share *share = &pass->shares[type];
		int r;

		if (share->n_items == PMU_MAX_ITEMS)
			return -ENOSPC;
		place->item[type] = (int)share->n_items;
		share->items[share->n_items++] = want->item[type];
		r = meter->operations->select(meter, type, share, error);
		if (r < 0)
			return r;
	}
	return 0;
}

/* Takes the first pass with room. With @base, that pass counts it too. @want may then be NULL. */
static int find_pass(struct schedule *schedule, struct meter *meter, const struct want *want,
		     const struct want *base, struct place *place, struct error *error)
{
	for (unsigned index = 0;; index++) {
		bool fresh = index == schedule->n_passes;
		struct pass trial =
			fresh ? (struct pass){ .base = PMU_ABSENT } : schedule->passes[index];
		int r = 0;

		if (base && trial.base == PMU_ABSENT) {
			r = add_to_pass(&trial, meter, base, place, error);
			trial.base = place->item[0];
		}
		if (r == 0 && want)
			r = add_to_pass(&trial, meter, want, place, error);
		if (r == -ENOSPC && !fresh)
			continue;
		if (r < 0)
			return r;
		schedule->n_passes += fresh;
		schedule->passes = must_have(
			reallocarray(schedule->passes, schedule->n_passes, sizeof(trial)));
		schedule->passes[index] = trial;
		place->pass = (int)index;
		return 0;
	}
}

static bool needs_splitting(struct schedule *schedule, struct meter *meter,
			    const struct pmu_item *item)
{
	const struct pmu_core *core = &meter->types.type[0].core;
	bool wants_level2 = item->kind == PMU_ITEM_TOPDOWN2;
	struct share trial;
	int r;

	if (meter->types.n > 1)
		return false;
	r = select_alone(meter, 0, item, &trial, NULL);
	if (r == 0 && (!wants_level2 || trial.selection.formula.levels == 2))
		return false;
	if (r < 0 && r != -ENOSPC)
		return false;
	return (wants_level2 &&
		pmu_formula_get(&schedule->formula, core, PMU_METHOD_COUNTERS, 2)) ||
	       (r < 0 && pmu_formula_get(&schedule->formula, core, PMU_METHOD_COUNTERS, 1));
}

static struct want input_want(const struct pmu_formula *formula, unsigned input, uint32_t rings)
{
	struct want want = { { { .event = pmu_formula_event(formula, input, rings) } }, BIT(0) };

	pmu_event_format(&want.item[0].event, want.item[0].text);
	return want;
}

static int split_formula(struct schedule *schedule, struct meter *meter, uint32_t rings,
			 struct error *error)
{
	const struct want base = input_want(&schedule->formula, 0, rings);
	int r = find_pass(schedule, meter, NULL, &base, &schedule->inputs[0], error);

	for (unsigned input = 1; r == 0 && input < pmu_formula_n_inputs(&schedule->formula);
	     input++) {
		const struct want want = input_want(&schedule->formula, input, rings);

		r = find_pass(schedule, meter, &want, &base, &schedule->inputs[input], error);
	}
	schedule->is_split = true;
	schedule->items[schedule->topdown_item] = schedule->inputs[0];
	return r;
}

static int place_item(struct schedule *schedule, struct meter *meter, unsigned index,
		      struct error *error)
{
	const struct pmu_item *item = &schedule->list->items[index];
	struct want want;
	int r;

	schedule->items[index].pass = PMU_ABSENT;
	if (pmu_item_is_topdown(item) && needs_splitting(schedule, meter, item))
		return split_formula(schedule, meter, item->event.flags, error);
	r = find_want(schedule, meter, index, &want, error);
	if (r == 0)
		return find_pass(schedule, meter, &want, NULL, &schedule->items[index], error);
	return r == -ENOENT && item->optional ? 0 : r;
}

/* Time on a type of core that has no group would look like time that went uncounted. */
static int fill_empty_shares(struct schedule *schedule, struct meter *meter, struct error *error)
{
	const struct pmu_item filler = { "instructions", PMU_ITEM_NAMED, PMU_NAME_INSTRUCTIONS };
	int r = 0;

	for (struct pass *pass = schedule->passes; pass < schedule->passes + schedule->n_passes;
	     pass++)
		for (unsigned type = 0; r == 0 && type < meter->types.n; type++)
			if (schedule->lists[type] && !pass->shares[type].n_items)
				r = select_alone(meter, type, &filler, &pass->shares[type], error);
	return r;
}

int schedule_build(struct schedule *schedule, struct meter *meter, struct event_lists *lists,
		   struct error *error)
{
	int r;

	*schedule = (struct schedule){ .topdown_item = PMU_ABSENT };
	r = load_lists(schedule, meter, lists, error);
	for (unsigned i = 0; r == 0 && i < schedule->list->n_items; i++) {
		if (!pmu_item_is_topdown(&schedule->list->items[i]))
			continue;
		if (schedule->topdown_item != PMU_ABSENT)
			return error_set(error, PMC_CAUSE_BAD_ARGUMENT,
					 "a list holds one top-down item; drop '%s'",
					 schedule->list->items[i].text);
		/* It goes first, so that level 1 comes from one run. */
		schedule->topdown_item = (int)i;
		r = place_item(schedule, meter, i, error);
	}
	for (unsigned i = 0; r == 0 && i < schedule->list->n_items; i++)
		if ((int)i != schedule->topdown_item)
			r = place_item(schedule, meter, i, error);
	if (r == 0 && schedule->n_passes == 0)
		return error_set(
			error, PMC_CAUSE_NO_SUCH_EVENT,
			"none of the events can be counted here; add one that can, such as "
			"'instructions'");
	return r < 0 ? r : fill_empty_shares(schedule, meter, error);
}

void schedule_free(struct schedule *schedule)
{
	free(TAKE_PTR(schedule->passes));
}
