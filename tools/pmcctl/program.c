#include <inttypes.h>

#include "count/tenancy.h"
#include "events.h"
#include "leases.h"
#include "verdict.h"

struct order {
	const struct arguments *arguments;
	struct connection connection;
	struct event_lists lists;
	unsigned n_cpus;
	struct ordered_cpu {
		struct tenancy tenancy;
		const struct event_list *list;
	} * cpus;
	int64_t expires;
	json_object *root;
	struct libscols_table *counters, *writes;
};

static void order_free(struct order *order)
{
	connection_close(&order->connection);
	event_lists_free(&order->lists);
	free(order->cpus);
	json_freep(&order->root);
	table_freep(&order->counters);
	table_freep(&order->writes);
}

static int choose_events(struct order *order, struct error *error)
{
	struct ordered_cpu *at = order->cpus;

	FOR_EACH_CPU(cpu, &order->arguments->cpus) {
		int r = tenancy_describe(&at->tenancy, &order->connection, cpu, error);

		if (r == 0)
			r = event_lists_get(&order->lists, &at->tenancy.core, &at->list, error);
		if (r == 0)
			r = tenancy_select(&at->tenancy, at->list->items, at->list->n_items, false,
					   error);
		if (r < 0)
			return r;
		at++;
	}
	return 0;
}

/* Until the commit they are the connection's leases, so any failure or crash ends them all. */
static int take_all(struct order *order, uint32_t flags, struct error *error)
{
	const struct wire_request commit = { wire_header(WIRE_COMMIT, flags), .cpu = order->n_cpus,
					     .seconds = order->arguments->seconds };
	struct wire_reply reply;
	int r = 0;

	for (unsigned i = 0; r == 0 && i < order->n_cpus; i++)
		r = tenancy_take(&order->cpus[i].tenancy, order->cpus[i].list->items,
				 flags | WIRE_REPLACE, false, error);
	if (r == 0)
		r = connection_call(&order->connection, &commit, &reply, NULL, error);
	if (r == 0)
		order->expires = reply.lease.expires;
	return r;
}

static void describe_counter(struct order *order, json_object *events, const struct ordered_cpu *at,
			     const char *label, const struct wire_counter *counter,
			     const struct pmu_catalog_event *about)
{
	json_object *entry = json_add_object(events, NULL);
	char name[COUNTER_NAME_SIZE];

	json_add_text(entry, "event", label);
	json_add_bool(entry, "available", counter);
	if (!counter) {
		table_add_row(order->counters, CELL("%u", at->tenancy.cpu), label, "absent", "-",
			      "-");
		return;
	}
	json_add_hex(entry, "config", counter->event.config);
	json_add_text(entry, "counter", pmu_counter_name(counter->number, name));
	json_add_number(entry, "rdpmc_index", counter_rdpmc_index(counter->number));
	json_add_text(entry, "name", about->name);
	json_add_text(entry, "source", about->source);
	table_add_row(order->counters, CELL("%u", at->tenancy.cpu), label, name,
		      CELL(counter_is_gp(counter->number) ? "%u" : "%#x",
			   counter_rdpmc_index(counter->number)),
		      about->name ? CELL("%s (%s)", about->name, about->source) : "-");
}

static int describe_counters(struct order *order, json_object *cpu, const struct ordered_cpu *at,
			     struct error *error)
{
	const struct pmu_selection *selection = &at->tenancy.selection;
	json_object *events = json_add_array(cpu, "events");
	uint32_t helpers = low_bits(selection->n_events);

	for (unsigned i = 0; i < selection->n_items; i++) {
		const struct pmu_item *item = &at->list->items[i];
		int event = selection->item_event[i], r = 0;
		struct pmu_catalog_event about = { 0 };

		if (event != PMU_ABSENT && item->kind == PMU_ITEM_RAW)
			r = vendor_explain(at->list->vendor, &selection->events[event], &about,
					   error);
		if (r < 0)
			return r;
		if (at->list->sources[i])
			about = (struct pmu_catalog_event){ item->text,
							    .source = at->list->sources[i] };
		helpers &= event == PMU_ABSENT ? UINT32_MAX : ~BIT(event);
		describe_counter(order, events, at, item->text,
				 event == PMU_ABSENT ? NULL : tenancy_counter(&at->tenancy, event),
				 &about);
	}
	events = json_add_array(cpu, "topdown_inputs");
	FOR_EACH_BIT(event, helpers)
		describe_counter(order, events, at, at->tenancy.lease.labels[event],
				 tenancy_counter(&at->tenancy, (int)event),
				 &(struct pmu_catalog_event){ 0 });
	return 0;
}

/* From the counters that the daemon chose, which may depend on a lease of the SMT sibling. */
static int describe_writes(struct order *order, json_object *cpu, const struct tenancy *tenancy,
			   struct error *error)
{
	json_object *list = json_add_array(cpu, "writes");
	struct pmu_write writes[PMU_MAX_WRITES];
	struct pmu_event events[PMU_MAX_EVENTS];
	char name[COUNTER_NAME_SIZE];
	struct pmu_plan plan;
	unsigned n;
	int r;

	for (n = 0; n < tenancy->selection.n_events; n++) {
		events[n] = tenancy_counter(tenancy, (int)n)->event;
		events[n].counters = BIT(tenancy_counter(tenancy, (int)n)->number);
	}
	r = pmu_plan_build(&plan, &tenancy->core, events, n, error);
	if (r < 0)
		return r;
	json_add_text(cpu, "guard", pmu_counter_name(plan.counters[plan.guard].number, name));
	table_add_row(order->writes, CELL("%u", tenancy->cpu), "-", "-", "-",
		      CELL("have the kernel program %s, the guard", name));
	n = pmu_plan_writes(&plan, &tenancy->core, writes);
	for (const struct pmu_write *write = writes; write < writes + n; write++) {
		json_object *entry = json_add_object(list, NULL);

		json_add_hex(entry, "msr", write->msr);
		json_add_hex(entry, "value", write->value);
		json_add_hex(entry, "mask", write->mask);
		json_add_text(entry, "purpose", write->purpose);
		table_add_row(order->writes, CELL("%u", tenancy->cpu), CELL("%#x", write->msr),
			      CELL("0x%" PRIx64, write->value),
			      write->mask == UINT64_MAX ? "all" : CELL("0x%" PRIx64, write->mask),
			      write->purpose);
	}
	return 0;
}

static int describe(struct order *order, struct error *error)
{
	json_object *cpus;
	int r = 0;

	json_freep(&order->root);
	table_freep(&order->counters);
	table_freep(&order->writes);
	order->root = json_object_new_object();
	order->counters = table_new(">CPU", "EVENT", "COUNTER", ">RDPMC", "~MEANING", NULL);
	order->writes = table_new(">CPU", ">MSR", ">VALUE", ">BITS", "TO", NULL);
	cpus = json_add_array(order->root, "cpus");
	for (const struct ordered_cpu *at = order->cpus; r == 0 && at < order->cpus + order->n_cpus;
	     at++) {
		json_object *cpu = json_add_object(cpus, NULL);

		json_add_number(cpu, "cpu", at->tenancy.cpu);
		json_add_text(cpu, "core", pmu_core_name(&at->tenancy.core));
		r = describe_counters(order, cpu, at, error);
		if (r == 0 && option_given(order->arguments, OPTION_DRY_RUN))
			r = describe_writes(order, cpu, &at->tenancy, error);
	}
	return r;
}

static void print(struct order *order)
{
	bool dry_run = option_given(order->arguments, OPTION_DRY_RUN);
	bool simulated = order->cpus[0].tenancy.flags & WIRE_SIMULATED;
	char list[CPUS_TEXT_SIZE], expiry[CELL_SIZE];

	if (option_given(order->arguments, OPTION_JSON)) {
		json_add_origin(order->root, PMC_ROUTE_MSR, simulated, 0);
		json_add_bool(order->root, "dry_run", dry_run);
		json_add_expiry(order->root, order->expires);
		json_print(TAKE_PTR(order->root), stdout);
		return;
	}
	table_print(TAKE_PTR(order->counters), stdout);
	putchar('\n');
	if (dry_run) {
		table_print(TAKE_PTR(order->writes), stdout);
		puts("\nThis was a dry run: nothing has changed.");
	} else {
		printf("Counting until %s%s`pmcctl release --cpu %s`.\n",
		       order->expires ? expiry_text(order->expires, expiry) : "",
		       order->expires ? ", or " : "",
		       cpus_format(&order->arguments->cpus, list, sizeof(list)));
	}
	print_origin(stdout, "", simulated, 0);
}

static int run(const struct arguments *arguments, struct error *error)
{
	CLEANUP(order_free) struct order order = { arguments, CONNECTION_INIT };
	int r = event_lists_start(&order.lists, arguments, arguments->events, error);

	order.n_cpus = cpus_count(&arguments->cpus);
	order.cpus = must_have(calloc(order.n_cpus, sizeof(*order.cpus)));
	if (r == 0)
		r = choose_events(&order, error);
	/* Whatever can be refused, a damaged table too, is refused before the first change. */
	if (r == 0)
		r = take_all(&order, WIRE_CHECK_ONLY, error);
	if (r == 0)
		r = describe(&order, error);
	if (r == 0 && !option_given(arguments, OPTION_DRY_RUN)) {
		r = take_all(&order, 0, error);
		if (r == 0)
			r = describe(&order, error);
	}
	if (r == 0)
		print(&order);
	return r;
}

const struct command command_program = {
	.name = "program",
	.summary = "lease CPUs and start counting events on them",
	.usage = "--cpu CPUS [--for TIME] [--dry-run] EVENT...",
	.description =
		"Takes a standing lease of every CPU named, or of none, and prints each event's\n"
		"rdpmc index. It replaces a standing lease of your own. Raw events take\n"
		"counters 0, 1, ... in order where the core allows; EVENT@2 demands one.\n",
	.examples = "  pmcctl program --cpu 3 0xd1:0x10\n"
		    "  pmcctl program --cpu 0-3 --for 10min instructions l2-misses\n"
		    "  pmcctl program --cpu 3 --dry-run mem_load_retired.l2_miss\n",
	.options = BIT(OPTION_CPU) | BIT(OPTION_EVENT) | BIT(OPTION_EVENT_DIR) | BIT(OPTION_FOR) |
		   BIT(OPTION_DRY_RUN) | BIT(OPTION_KERNEL),
	.required = BIT(OPTION_CPU),
	.words = TAKES_EVENTS,
	.run = run,
};
