#include "pmu/placement.h"

#include <string.h>

#include "base/text.h"
#include "pmu/uarch.h"

#define NO_EVENT 0xff

/* Events in the order in which they choose. Metrics are left out: they share one register. */
struct search {
	unsigned n;
	uint64_t allowed[PMU_MAX_EVENTS];
	bool paired[PMU_MAX_EVENTS], prefers_fixed[PMU_MAX_EVENTS];
	struct pmu_counter *counter[PMU_MAX_EVENTS];
};

struct matching {
	const struct search *search;
	uint64_t taken, visited;
	uint8_t holder[64];
};

static bool augment(struct matching *matching, unsigned event)
{
	FOR_EACH_BIT(counter, matching->search->allowed[event] & ~matching->taken) {
		if (matching->visited & BIT(counter))
			continue;
		matching->visited |= BIT(counter);
		if (matching->holder[counter] == NO_EVENT ||
		    augment(matching, matching->holder[counter])) {
			matching->holder[counter] = event;
			return true;
		}
	}
	return false;
}

/*
 * Bipartite matching of the events from @first on; returns the first that finds no counter, or
 * search->n. It sees a pair as one counter, so only "no" is final, and choose() backtracks.
 */
static unsigned match(struct matching *matching, unsigned first)
{
	memset(matching->holder, NO_EVENT, sizeof(matching->holder));
	for (; first < matching->search->n; first++) {
		matching->visited = 0;
		if (!augment(matching, first))
			break;
	}
	return first;
}

static bool choose(struct search *search, unsigned event, uint64_t taken)
{
	struct matching rest = { .search = search, .taken = taken };
	uint64_t preferred;

	if (event == search->n)
		return true;
	if (match(&rest, event) < search->n)
		return false;

	preferred = search->prefers_fixed[event] ? COUNTERS_FIXED : COUNTERS_GP;
	for (int round = 0; round < 2; round++, preferred = ~preferred) {
		FOR_EACH_BIT(counter, search->allowed[event] & preferred) {
			uint64_t needed = (search->paired[event] ? UINT64_C(3) : 1) << counter;

			if (needed & taken || !choose(search, event + 1, taken | needed))
				continue;
			search->counter[event]->number = counter;
			return true;
		}
	}
	return false;
}

static void describe_counters(char *buffer, size_t size, uint64_t counters)
{
	buffer[0] = '\0';
	if (counters & COUNTERS_GP) {
		text_append(buffer, size, "general-purpose ");
		text_append_ranges(buffer, size, counters & COUNTERS_GP, ',');
	}
	if (counters & COUNTERS_FIXED) {
		text_append(buffer, size, "%sfixed ", buffer[0] ? " and " : "");
		text_append_ranges(buffer, size, FIELD_GET(COUNTERS_FIXED, counters), ',');
	}
}

/* A failed augmentation has visited exactly the counters that too many events compete for. */
static int explain_conflict(const struct search *search, const struct pmu_core *core,
			    struct error *error)
{
	struct matching matching = { .search = search };
	unsigned loser = match(&matching, 0);
	char counters[128], text[PMU_EVENT_TEXT_SIZE];

	if (loser == search->n)
		return error_set(
			error, PMC_CAUSE_TOO_MANY_EVENTS,
			"too many events: AMD's event 0x03 takes an even counter and the one "
			"above it; drop an event");
	describe_counters(counters, sizeof(counters), matching.visited);
	return error_set(
		error, PMC_CAUSE_TOO_MANY_EVENTS,
		"too many events: %u of them compete for %u counter%s on %s (%s); drop %s or "
		"one before it",
		count_bits(matching.visited) + 1, count_bits(matching.visited),
		count_bits(matching.visited) == 1 ? "" : "s", pmu_core_name(core), counters,
		pmu_event_format(&search->counter[loser]->event, text));
}

static int explain_no_counter(const struct pmu_event *event, const struct pmu_core *core,
			      struct error *error)
{
	char counters[128], text[PMU_EVENT_TEXT_SIZE];
	struct pmu_event unbound = *event;

	unbound.counters = 0;
	describe_counters(counters, sizeof(counters), pmu_event_counters(&unbound, core));
	pmu_event_format(event, text);
	if (!counters[0])
		return error_set(error, PMC_CAUSE_TOO_MANY_EVENTS,
				 "this core (%s) has no counter for %s; drop it",
				 pmu_core_name(core), text);
	/* The mark that pmu_event_avoid_sibling() leaves. */
	if (event->counters & BIT(COUNTER_METRICS) && core->uarch->leaks_to_sibling)
		return error_set(error, PMC_CAUSE_TOO_MANY_EVENTS,
				 "%s does not fit: on %s it and the SMT sibling's lease would "
				 "corrupt each other's counts; choose another core",
				 pmu_event_format(&unbound, text), pmu_core_name(core));
	return error_set(error, PMC_CAUSE_TOO_MANY_EVENTS,
			 "%s does not fit: on %s it counts only on counter %s; demand one of those",
			 text, pmu_core_name(core), counters);
}

/* The event that has been given this second register, or NULL. */
static const struct pmu_event *extra_holder(const struct pmu_counter *counters, unsigned n,
					    uint32_t msr)
{
	for (unsigned i = 0; i < n; i++)
		if (counters[i].extra_msr == msr)
			return &counters[i].event;
	return NULL;
}

static const struct pmu_extra_register *usable_twin(const struct pmu_extra_register *row,
						    const struct pmu_event *event)
{
	const struct pmu_extra_register *twin = pmu_extra_register_twin(row);

	return twin && !(event->extra & ~twin->valid_bits) ? twin : NULL;
}

#define OFFCORE_ANY_RESPONSE BIT(16)

/* What an offcore value lacks in order to match anything, or NULL. */
static const char *offcore_gap(const struct pmu_extra_register *row, uint64_t value)
{
	uint64_t responses = value & ~row->requests;

	if (!row->requests)
		return NULL;
	if (!(value & row->requests))
		return "a request bit";
	if (!responses)
		return "a response bit";
	if (!row->snoops || responses & OFFCORE_ANY_RESPONSE)
		return NULL;
	if (!(responses & row->snoops))
		return "a snoop bit";
	return responses & ~row->snoops ? NULL : "a supplier bit";
}

static int assign_extra(struct pmu_counter *counters, unsigned n, struct pmu_counter *counter,
			const struct pmu_extra_register *row, struct error *error)
{
	struct pmu_event *event = &counter->event;
	const struct pmu_extra_register *twin = usable_twin(row, event);
	const struct pmu_event *holder = extra_holder(counters, n, row->msr);
	char text[PMU_EVENT_TEXT_SIZE];

	if (!event->extra && row->msr != MSR_LOAD_LATENCY)
		return error_set(error, PMC_CAUSE_BAD_EVENT,
				 "%s counts nothing without %s; add :config1=VALUE",
				 pmu_event_format(event, text),
				 twin ? "an offcore response" : "a front-end condition");
	if (offcore_gap(row, event->extra))
		return error_set(error, PMC_CAUSE_BAD_EVENT,
				 "%s counts nothing, as its offcore value lacks %s; add one, or "
				 "name the event as `pmcctl list` does",
				 pmu_event_format(event, text), offcore_gap(row, event->extra));
	if (twin) {
		const struct pmu_event *other = extra_holder(counters, n, twin->msr);

		/* Share a register that already has the value, so that the other stays free. */
		if (other ? other->extra == event->extra
			  : holder && holder->extra != event->extra) {
			row = twin;
			holder = other;
		}
	}
	if (holder && holder->extra != event->extra)
		return error_set(error, PMC_CAUSE_TOO_MANY_EVENTS,
				 "%s does not fit: another event has its second register; drop one",
				 pmu_event_format(event, text));
	event->config = (event->config & ~(EVTSEL_EVENT | EVTSEL_UMASK)) | row->config;
	counter->extra_msr = row->msr;
	return 0;
}

/* Events that only one register can serve go first. */
static int assign_extras(struct pmu_counter *counters, unsigned n, const struct pmu_core *core,
			 struct error *error)
{
	int r = 0;

	for (int has_choice = 0; has_choice < 2; has_choice++) {
		for (unsigned i = 0; r == 0 && i < n; i++) {
			const struct pmu_event *event = &counters[i].event;
			const struct pmu_extra_register *row =
				pmu_event_extra_register(event, core);

			if (row && !!usable_twin(row, event) == has_choice)
				r = assign_extra(counters, n, &counters[i], row, error);
		}
	}
	return r;
}

static int keep_alone(struct search *search, struct error *error)
{
	char text[PMU_EVENT_TEXT_SIZE];

	for (unsigned alone = 0; alone < search->n; alone++) {
		const struct pmu_event *event = &search->counter[alone]->event;

		if (!(event->flags & PMU_EVENT_ALONE) || !(search->allowed[alone] & COUNTERS_GP))
			continue;
		for (unsigned other = 0; other < search->n; other++)
			if (other != alone && !(search->allowed[other] &= ~COUNTERS_GP))
				return error_set(
					error, PMC_CAUSE_TOO_MANY_EVENTS,
					"%s must have the general-purpose counters to itself; "
					"count it in a run of its own",
					pmu_event_format(event, text));
	}
	return 0;
}

static void enlist(struct search *search, struct pmu_counter *counter, const struct pmu_core *core)
{
	unsigned i = search->n++;

	search->allowed[i] = pmu_event_counters(&counter->event, core);
	search->paired[i] = pmu_event_needs_pair(&counter->event, core);
	search->prefers_fixed[i] = counter->event.flags & PMU_EVENT_NAMED;
	search->counter[i] = counter;
}

int pmu_place(const struct pmu_core *core, const struct pmu_event *events, unsigned n_events,
	      struct pmu_counter *out, struct error *error)
{
	struct search search = { 0 };
	int r;

	if (n_events > PMU_MAX_EVENTS)
		return error_set(error, PMC_CAUSE_TOO_MANY_EVENTS,
				 "too many events: at most %d; drop some", PMU_MAX_EVENTS);
	for (unsigned i = 0; i < n_events; i++) {
		out[i] = (struct pmu_counter){ .event = events[i], .number = COUNTER_METRICS };
		r = pmu_event_check(&events[i], core, error);
		if (r < 0)
			return r;
		if (!pmu_event_counters(&out[i].event, core))
			return explain_no_counter(&events[i], core, error);
	}
	r = assign_extras(out, n_events, core, error);
	if (r < 0)
		return r;

	for (int named = 0; named < 2; named++)
		for (unsigned i = 0; i < n_events; i++)
			if (!!(events[i].flags & PMU_EVENT_NAMED) == named &&
			    !pmu_event_is_metric(&events[i], core))
				enlist(&search, &out[i], core);
	r = keep_alone(&search, error);
	if (r < 0)
		return r;
	return choose(&search, 0, 0) ? 0 : explain_conflict(&search, core, error);
}

bool pmu_event_leaks_to_sibling(const struct pmu_event *event, const struct pmu_core *core)
{
	unsigned code = FIELD_GET(EVTSEL_EVENT, event->config);

	return core->uarch->leaks_to_sibling && code >= 0xd0 && code <= 0xd3;
}

int pmu_check_half_rule(const struct pmu_core *core, const struct pmu_event *events,
			unsigned n_events, uint64_t fixed_taken, struct error *error)
{
	unsigned half = count_bits(core->counters & COUNTERS_GP) / 2, n_general = 0;
	bool leaks = false;

	for (unsigned i = 0; i < n_events; i++) {
		uint64_t fixed = pmu_event_counters(&events[i], core) & ~COUNTERS_GP & ~fixed_taken;

		n_general += !fixed;
		fixed_taken |= fixed;
		leaks |= pmu_event_leaks_to_sibling(&events[i], core);
	}
	if (!leaks || n_general <= half)
		return 0;
	return error_set(error, PMC_CAUSE_TOO_MANY_EVENTS,
			 "too many events: beside one with a code from 0xd0 to 0xd3, Linux gives a "
			 "thread of %s only %u general-purpose counters, and these need %u; drop "
			 "some, or pin to a CPU and use pmcd",
			 pmu_core_name(core), half, n_general);
}
