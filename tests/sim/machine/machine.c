/* daemon/machine.h on the simulated machine. README.md in the folder above has its settings. */
#include "machine.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/socket.h>

#include "base/text.h"
#include "faults.h"
#include "models.h"
#include "state.h"
#include "sys/files.h"
#include "sys/host.h"

#define TICK_NS 1000

struct machine_guard {
	unsigned cpu;
};

struct machine_scrub {
	unsigned cpu;
	sd_event_source *source;
	machine_scrub_done *done;
	void *context;
};

static int hotplug[2], stall_over;

/* The real handle is a descriptor, so this one is too, and a leak shows the same way. */
static unsigned *cpu_of_handle;
static int n_handles;

static int explain(int code, struct error *error)
{
	return code < 0 ? error_set_as(error, code, PMC_CAUSE_UNEXPECTED,
				       "an injected fault; try again")
			: code;
}

static void on_signal(int number)
{
	int saved = errno;

	if (number == SIGUSR1)
		send(hotplug[1], "", 1, MSG_DONTWAIT);
	else
		eventfd_write(stall_over, 1);
	errno = saved;
}

static const char *setting(const char *name, const char *otherwise)
{
	const char *value = getenv(name);

	return value && *value ? value : otherwise;
}

int machine_start(struct error *error)
{
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	const char *count = setting("PMCD_SIM_CPUS", NULL);
	const char *dead_text = setting("PMCD_SIM_DEAD", NULL);
	uint64_t n_cpus = SIM_DEFAULT_CPUS, dead = 0;
	int file;

	if (count && (!text_to_number(count, &n_cpus) || n_cpus < 1 || n_cpus > MAX_CPUS))
		return error_set(error, PMC_CAUSE_BAD_ARGUMENT,
				 "PMCD_SIM_CPUS is '%.40s'; use 1 to %u", count, MAX_CPUS);
	if (dead_text && !text_to_number(dead_text, &dead))
		return error_set(error, PMC_CAUSE_BAD_ARGUMENT,
				 "PMCD_SIM_DEAD is '%.40s'; give a mask such as 0x20", dead_text);
	file = sim_attach(setting("PMCD_SIM_STATE", NULL),
			  setting("PMCD_SIM_MODEL", SIM_DEFAULT_MODEL), n_cpus, error);
	if (file < 0)
		return file;
	for (unsigned cpu = 0; cpu < sim->n_cpus; cpu++)
		sim->cpus[cpu].dead |= dead;
	/* A dead daemon's guards went with its descriptors. */
	if (flock(file, LOCK_EX | LOCK_NB) == 0)
		for (unsigned cpu = 0; cpu < sim->n_cpus; cpu++)
			sim_guard_stop(cpu);

	stall_over = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (stall_over < 0 || socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, hotplug) < 0)
		return error_set(error, PMC_CAUSE_UNEXPECTED,
				 "cannot start the simulator: %m; check the limits");
	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGUSR2, &action, NULL);
	return 0;
}

bool machine_is_simulated(void)
{
	return true;
}

static struct cpus online_cpus(bool in_cpuset)
{
	struct cpus online = { 0 };

	for (unsigned cpu = 0; cpu < sim->n_cpus; cpu++)
		if (sim->cpus[cpu].online && !(in_cpuset && sim->cpus[cpu].outside_cpuset))
			cpus_add(&online, cpu);
	return online;
}

int machine_check_online(unsigned cpu, struct error *error)
{
	struct cpus online;

	if (cpu < sim->n_cpus && sim->cpus[cpu].online)
		return 0;
	online = online_cpus(false);
	return cpu_explain_missing(cpu, cpu < sim->n_cpus, &online, error);
}

int machine_describe(unsigned cpu, struct machine_cpu *out, struct error *error)
{
	int r = explain(sim_operation("describe"), error) ?: machine_check_online(cpu, error);

	if (r < 0)
		return r;
	if (sim_core(cpu)->style == PMU_STYLE_NONE)
		return error_set(
			error, PMC_CAUSE_NO_PMU,
			"this simulated machine has no PMU; choose another PMCD_SIM_MODEL");
	*out = (struct machine_cpu){ .core = *sim_core(cpu), .sibling = sim->cpus[cpu].sibling };
	model_leaves(sim->model, cpu, &out->leaves);
	return 0;
}

int machine_msr_open(unsigned cpu, uint32_t probe, struct error *error)
{
	int r = explain(sim_operation("open msr"), error) ?: machine_check_online(cpu, error);
	CLEANUP(closep) int handle = -1;

	if (r < 0)
		return r;
	sim->n_refused += sim_read(cpu, probe, &(uint64_t){ 0 }) == -EIO;
	if (sim->locked_down)
		return error_set(error, PMC_CAUSE_LOCKDOWN,
				 "kernel lockdown forbids MSR writes; use the broker route");
	handle = fcntl(stall_over, F_DUPFD_CLOEXEC, 0);
	if (handle < 0)
		return error_set(error, PMC_CAUSE_NO_DESCRIPTORS,
				 "pmcd cannot open a CPU: %m; raise its limits");
	if (handle >= n_handles) {
		unsigned *grown =
			reallocarray(cpu_of_handle, 2 * (size_t)handle + 1, sizeof(*grown));

		if (!grown)
			return error_no_memory(error);
		cpu_of_handle = grown;
		n_handles = 2 * handle + 1;
	}
	cpu_of_handle[handle] = cpu;
	return TAKE_FD(handle);
}

static bool is_counter(unsigned cpu, uint32_t msr)
{
	FOR_EACH_BIT(counter, sim_core(cpu)->counters)
		if (pmu_counter_msr(sim_core(cpu), counter) == msr)
			return true;
	return false;
}

/* Time passes only between runs of counter reads, so all the counts of one reading agree. */
static void pass_time(unsigned number, bool reads_counter)
{
	struct sim_cpu *cpu = &sim->cpus[number];
	uint64_t now = host_now_ns();

	if (reads_counter && !cpu->being_read && !sim->clock_stopped)
		sim_run(number, (now - cpu->ran_until_ns) / TICK_NS);
	cpu->ran_until_ns = now;
	cpu->being_read = reads_counter;
}

int machine_msr_read(int handle, uint32_t msr, uint64_t *value)
{
	unsigned cpu = cpu_of_handle[handle];
	int r = sim_operation("read msr");

	if (r < 0)
		return r;
	pass_time(cpu, is_counter(cpu, msr));
	if (is_counter(cpu, msr))
		sim_interrupt(cpu);
	r = sim_read(cpu, msr, value);
	sim->n_reads++;
	sim->n_refused += r == -EIO;
	return r;
}

int machine_msr_write(int handle, uint32_t msr, uint64_t value)
{
	struct sim_write write = { cpu_of_handle[handle], msr, 0, value };
	int r = sim_operation("write msr");

	if (r < 0)
		return r;
	sim_read(write.cpu, msr, &write.before);
	sim->writes[sim->n_writes++ % SIM_LOGGED_WRITES] = write;
	pass_time(write.cpu, false);
	r = sim_write(write.cpu, msr, value);
	sim->n_refused += r == -EIO;
	return r;
}

void machine_msr_close(int handle)
{
	close(handle);
}

static void wait_for_watchdog_lock(void)
{
	while (__atomic_load_n(&sim->watchdog_stalls, __ATOMIC_ACQUIRE))
		usleep(1000);
}

int machine_watchdog_get(unsigned cpu, struct machine_watchdog *out)
{
	wait_for_watchdog_lock();
	*out = (struct machine_watchdog){ sim->watchdog_on,
					  cpu < sim->n_cpus && sim->cpus[cpu].watched };
	return sim_operation("read the watchdog");
}

int machine_watchdog_change(unsigned cpu, enum watchdog_change change)
{
	int r = sim_operation("change the watchdog");

	wait_for_watchdog_lock();
	if (r < 0 || cpu >= sim->n_cpus)
		return r;
	if (change != WATCHDOG_RESTART)
		sim->cpus[cpu].watched = change == WATCHDOG_ADD;
	sim_restart_watchdog(cpu);
	return 0;
}

int machine_rdpmc_get(void)
{
	return sim_operation("read rdpmc") ?: sim->rdpmc;
}

int machine_rdpmc_set(int mode)
{
	int r = sim_operation("set rdpmc");

	if (r == 0)
		sim->rdpmc = mode;
	return r;
}

/* perf tries the fixed counters first, then the lowest of the others. */
static unsigned kernels_choice(const struct pmu_core *core, uint64_t config)
{
	uint64_t counters = pmu_event_counters(&(struct pmu_event){ .config = config }, core);

	return next_bit(counters & COUNTERS_FIXED ?: counters, 0);
}

int machine_guard_open(struct machine_guard **out, unsigned cpu, const struct perf_event_attr *attr,
		       uint32_t index, struct error *error)
{
	int r = explain(sim_operation("open the guard"), error) ?: machine_check_online(cpu, error);
	unsigned counter = kernels_choice(sim_core(cpu), attr->config);
	struct sim_cpu *state = &sim->cpus[cpu];

	if (r < 0)
		return r;
	if (state->watchdog_counter != SIM_NO_COUNTER || state->guard_counter != SIM_NO_COUNTER ||
	    counter_rdpmc_index(counter) != index)
		return error_set(error, PMC_CAUSE_COUNTERS_BUSY,
				 "CPU %u is busy: a pinned perf event has its counters; "
				 "stop that tool, or choose another CPU",
				 cpu);
	*out = malloc(sizeof(**out));
	if (!*out)
		return error_no_memory(error);
	(*out)->cpu = cpu;
	if (pmu_event_needs_pair(&(struct pmu_event){ .config = attr->config }, sim_core(cpu)))
		state->registers.select[counter + 1] = AMD_MERGE_SELECT;
	sim_guard_start(cpu, counter,
			attr->config | (attr->exclude_user ? 0 : EVTSEL_USR) |
				(attr->exclude_kernel ? 0 : EVTSEL_OS));
	return 0;
}

bool machine_guard_holds(struct machine_guard *guard)
{
	return sim->cpus[guard->cpu].guard_counter != SIM_NO_COUNTER;
}

int machine_guard_read(struct machine_guard *guard, uint64_t *count)
{
	pass_time(guard->cpu, true);
	/* It is the last thing read as a lease starts. */
	pass_time(guard->cpu, false);
	*count = sim->cpus[guard->cpu].guard_count;
	return sim_operation("read the guard") ?: machine_guard_holds(guard) ? 0 : -ESTALE;
}

void machine_guard_close(struct machine_guard *guard)
{
	if (!guard)
		return;
	sim_operation("close the guard");
	sim_guard_stop(guard->cpu);
	free(guard);
}

void machine_scrub_abandon(struct machine_scrub *scrub)
{
	if (scrub)
		sd_event_source_disable_unref(scrub->source);
	free(scrub);
}

static int on_scrubbed(sd_event_source *source, int fd, uint32_t events, void *context)
{
	const struct machine_scrub scrub = *(struct machine_scrub *)context;
	int r = sim_operation("finish the scrub");

	(void)source, (void)events;
	eventfd_read(fd, &(eventfd_t){ 0 });
	if (sim->cpus[scrub.cpu].barred)
		r = -EACCES;
	if (r == 0)
		sim_zero_dirty(scrub.cpu);
	machine_scrub_abandon(context);
	scrub.done(scrub.context, r);
	return 0;
}

int machine_scrub_start(struct machine_scrub **out, sd_event *loop, unsigned cpu,
			const struct machine_cpu *hardware, machine_scrub_done *done, void *context)
{
	CLEANUP(freep) struct machine_scrub *scrub = malloc(sizeof(*scrub));
	int r = scrub ? sim_operation("start the scrub") : -ENOMEM;
	CLEANUP(closep) int over = -1;

	(void)hardware;
	if (r < 0)
		return r;
	*scrub = (struct machine_scrub){ cpu, NULL, done, context };
	over = sim->cpus[cpu].scrub_stalls ? fcntl(stall_over, F_DUPFD_CLOEXEC, 0)
					   : eventfd(1, EFD_CLOEXEC | EFD_NONBLOCK);
	r = over < 0 ? negative_errno()
		     : sd_event_add_io(loop, &scrub->source, over, EPOLLIN, on_scrubbed, scrub);
	if (r < 0)
		return r;
	sd_event_source_set_io_fd_own(scrub->source, true);
	(void)TAKE_FD(over);
	*out = TAKE_PTR(scrub);
	return 0;
}

static int no_perf_events(struct error *error)
{
	return error_set(error, PMC_CAUSE_WRONG_ROUTE,
			 "the simulator has only the msr route; name a CPU");
}

int machine_ticket_open(const struct machine_cpu *cpu, struct error *error)
{
	(void)cpu;
	return no_perf_events(error);
}

int machine_switch_open(pid_t thread, struct error *error)
{
	(void)thread;
	return no_perf_events(error);
}

int machine_group_open(struct perf_group *out, const struct perf_group_request *request,
		       struct error *error)
{
	(void)out, (void)request;
	return no_perf_events(error);
}

int machine_cpuset_of(pid_t process, struct cpus *out)
{
	(void)process;
	*out = online_cpus(true);
	return sim_operation("read the cpuset");
}

void machine_avoid(const struct cpus *leased)
{
	(void)leased;
}

void machine_note_alive(void)
{
}

int machine_hotplug_open(void)
{
	int fd = sim_operation("watch hotplug") < 0 ? -1 : fcntl(hotplug[0], F_DUPFD_CLOEXEC, 0);

	return fd < 0 ? negative_errno() : fd;
}

void machine_prepare_to_serve(void)
{
}

int machine_drop_privileges(bool msr_route, struct error *error)
{
	(void)msr_route, (void)error;
	return 0;
}
