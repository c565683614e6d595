/*
 * pmcctl exec: runs a program that uses bare rdpmc. The right to use it is lost at each exec, so a
 * preloaded shim asks the daemon for it anew, unless the whole machine has it.
 */
#include <elf.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "../preload/preload.h"
#include "child.h"
#include "count/tenancy.h"
#include "events.h"
#include "privileged.h"
#include "sys/files.h"
#include "verdict.h"

/* The program names counters by number, so a lease that it joins must have them in those places. */
static int demand_usual_counters(struct tenancy *tenancy, struct error *error)
{
	struct pmu_selection *selection = &tenancy->selection;
	struct pmu_plan plan;
	int r = pmu_plan_build(&plan, &tenancy->core, selection->events, selection->n_events,
			       error);

	for (unsigned i = 0; r == 0 && i < selection->n_events; i++) {
		selection->events[i] = plan.counters[i].event;
		selection->events[i].counters = BIT(plan.counters[i].number);
	}
	return r;
}

static int take_lease(struct tenancy *tenancy, struct event_lists *lists, struct error *error)
{
	const struct event_list *list = NULL;
	int r = 0;

	if (lists->text) {
		r = event_lists_get(lists, &tenancy->core, &list, error);
		if (r == 0)
			r = tenancy_select(tenancy, list->items, list->n_items, false, error);
		if (r == 0)
			r = demand_usual_counters(tenancy, error);
	}
	/* As a thread's lease, whose slots no observer will reset. */
	if (r == 0)
		r = tenancy_take(tenancy, list ? list->items : NULL, 0, true, error);
	wire_fds_close(&tenancy->fds);
	return r;
}

/* NULL if the shim will be loaded and served, as far as the file shows. */
static const char *why_no_preload(const char *path)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);
	const char *why = program_gains_privilege(path);
	Elf64_Ehdr header;
	Elf64_Phdr segment;

	/* pmcd gives no rdpmc to a process that its user may not observe. */
	if (why || (why = program_cannot_be_followed(path)))
		return why;
	if (fd < 0 || read(fd, &header, sizeof(header)) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return NULL;
	if (header.e_ident[EI_CLASS] != ELFCLASS64)
		return "a 32-bit program";
	for (unsigned i = 0; i < header.e_phnum; i++)
		if (pread(fd, &segment, sizeof(segment),
			  (off_t)(header.e_phoff + i * sizeof(segment))) == sizeof(segment) &&
		    segment.p_type == PT_INTERP)
			return NULL;
	return "statically linked";
}

static int preload_shim(const struct child *child, unsigned cpu, struct error *error)
{
	CLEANUP(freep) char *self = realpath("/proc/self/exe", NULL);
	CLEANUP(freep) char *list = NULL;
	const char *obstacle = why_no_preload(child->path), *others = getenv("LD_PRELOAD");
	char shim[PATH_MAX];

	if (obstacle)
		return error_set(error, PMC_CAUSE_NO_RDPMC,
				 "'%.200s' is %s, so it cannot be given rdpmc by itself and needs "
				 "rdpmc=2; use an ordinary, dynamically linked copy, or have root "
				 "set rdpmc = machine in pmcd.conf",
				 child->argv[0], obstacle);
	/* In a build folder it is beside pmcctl's own. */
	snprintf(shim, sizeof(shim), "%s/../preload/" PRELOAD_FILE, self ? dirname(self) : "");
	if (access(shim, R_OK) < 0)
		snprintf(shim, sizeof(shim), "%s", PMCD_LIBDIR "/" PRELOAD_FILE);
	if (access(shim, R_OK) < 0 || strpbrk(shim, " :"))
		return error_set(error, PMC_CAUSE_NO_RDPMC,
				 "%s cannot be preloaded; install pmcd, at a path without spaces",
				 shim);
	if (asprintf(&list, "%s%s%s", others ? others : "", others ? ":" : "", shim) < 0 ||
	    setenv("LD_PRELOAD", list, true) < 0 || setenv(PRELOAD_CPU, CELL("%u", cpu), true) < 0)
		return error_no_memory(error);
	return 0;
}

static int allow_rdpmc(const struct tenancy *tenancy, const struct child *child,
		       struct error *error)
{
	uint32_t flags = tenancy->flags;
	void *ticket = NULL;
	int r = 0;

	if (tenancy->flags & WIRE_SIMULATED)
		return error_set(error, PMC_CAUSE_WRONG_ROUTE,
				 "pmcd-sim has no rdpmc to give; use `pmcctl stat`");
	/* The lease's own flags leave out an rdpmc that ends with it, which will do for us. */
	if (!(flags & (WIRE_RDPMC | WIRE_RDPMC_FOR_ALL)))
		r = ticket_map(tenancy->connection, tenancy->cpu, &ticket, &flags, error);
	if (r < 0)
		return r;
	if (ticket)
		munmap(ticket, getpagesize());
	if (flags & WIRE_RDPMC_FOR_ALL)
		return 0;
	if (flags & WIRE_RDPMC)
		return preload_shim(child, tenancy->cpu, error);
	return error_set(error, PMC_CAUSE_NO_RDPMC,
			 "rdpmc is switched off on this machine; have root write 1 to "
			 "/sys/bus/event_source/devices/cpu*/rdpmc");
}

static int run_and_verify(struct tenancy *tenancy, struct child *child, struct error *error)
{
	uint32_t n_jumps = tenancy->lease.n_jumps;
	int r = child_prepare(child, (int)tenancy->cpu, error);

	if (r < 0)
		return r;
	child_start(child);
	r = child_wait(child, CHILD_NO_TIMEOUT, error);
	if (r < 0)
		return r;
	r = tenancy_update(tenancy, WIRE_CLOSE, 0, error);
	if (r == 0 && tenancy->lease.n_jumps != n_jumps)
		r = error_set(error, PMC_CAUSE_COUNTER_WRITTEN,
			      "another program wrote a counter; stop it");
	if (r < 0)
		error_prefix(error, "do not trust what the command read: ");
	return r < 0 ? -ESTALE : 0;
}

static int run(const struct arguments *arguments, struct error *error)
{
	CLEANUP(connection_close) struct connection connection = CONNECTION_INIT;
	CLEANUP(event_lists_free) struct event_lists lists = { 0 };
	struct tenancy tenancy;
	struct child child;
	int cpu = arguments_one_cpu(arguments, error);
	int r = cpu < 0 ? cpu : child_find(&child, arguments->words, error);

	if (r == 0 && arguments->events[0])
		r = event_lists_start(&lists, arguments, arguments->events, error);
	if (r == 0)
		r = tenancy_describe(&tenancy, &connection, cpu, error);
	if (r == 0)
		r = take_lease(&tenancy, &lists, error);
	if (r == 0)
		r = allow_rdpmc(&tenancy, &child, error);
	if (r == 0)
		r = run_and_verify(&tenancy, &child, error);
	if (r < 0)
		return r;

	if (option_given(arguments, OPTION_JSON)) {
		json_object *root = json_object_new_object();

		json_add_origin(root, PMC_ROUTE_MSR, false, 0);
		json_add_number(root, "cpu", cpu);
		json_add_number(root, "exit_status", child.status);
		json_print(root, stderr);
	} else if (child.status == 128 + SIGSEGV && getenv(PRELOAD_CPU)) {
		fputs("pmcctl: note: if rdpmc caused that fault: a program that the command starts "
		      "gets no rdpmc if it is static, set-id or given capabilities, or if "
		      "LD_PRELOAD is dropped, unless pmcd.conf has rdpmc = machine\n",
		      stderr);
	}
	return child.status;
}

const struct command command_exec = {
	.name = "exec",
	.summary = "run a program pinned to a CPU, with rdpmc allowed",
	.usage = "--cpu CPU [-e EVENTS] -- COMMAND...",
	.description =
		"Runs a program that uses bare rdpmc, on your lease of the CPU or with -e on one\n"
		"of its own. It passes on the exit status, unless the lease did not last.\n",
	.examples = "  pmcctl exec --cpu 3 -e 0xd1:0x10,0xd1:0x02 -- ./reads-counters-0-and-1\n"
		    "  pmcctl program --cpu 3 0xd1:0x10 && pmcctl exec --cpu 3 -- ./benchmark\n",
	.options = BIT(OPTION_CPU) | BIT(OPTION_EVENT) | BIT(OPTION_EVENT_DIR) | BIT(OPTION_KERNEL),
	.required = BIT(OPTION_CPU),
	.words = TAKES_PROGRAM,
	.run = run,
};
