/* The perf events that the daemon opens: guards, tickets, switch pages and the broker's groups. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "machine.h"
#include "sys/files.h"
#include "sys/host.h"

struct machine_guard {
	int fd;
	uint32_t index, checked_lock;
	const volatile struct perf_event_mmap_page *page;
};

struct machine_scrub {
	pid_t pid;
	int pidfd;
};

struct guard_reading {
	uint64_t count, running_ns;
};

static int explain_for_daemon(int code, const struct perf_event_attr *attr, struct error *error)
{
	if (code == -EACCES || code == -EPERM)
		return error_set_as(
			error, -ENODEV, PMC_CAUSE_PARANOID,
			"the kernel refuses pmcd's perf events, at kernel.perf_event_paranoid %d; "
			"if that was raised, have root run `systemctl restart " PMCD_UNIT "`",
			host_paranoid());
	if (code == -ESRCH)
		return error_set(error, PMC_CAUSE_PROTECTED_PROCESS,
				 "the thread has exited; open a session from a live one");
	return perf_explain(code, attr, error);
}

static int read_guard(const struct machine_guard *guard, struct guard_reading *out)
{
	ssize_t n = read(guard->fd, out, sizeof(*out));

	/* A pinned event that has lost its counter reads as the end of the file. */
	return n == sizeof(*out) ? 0 : n < 0 ? negative_errno() : -ESTALE;
}

int machine_guard_read(struct machine_guard *guard, uint64_t *count)
{
	struct guard_reading reading;
	int r = read_guard(guard, &reading);

	if (r == 0)
		*count = reading.count;
	return r;
}

bool machine_guard_holds(struct machine_guard *guard)
{
	uint32_t lock = guard->page->lock;
	struct guard_reading first, second;

	if (lock == guard->checked_lock || guard->page->index == guard->index + 1)
		return true;

	/* The index is also 0 while the kernel reschedules, and always without rdpmc. */
	if (read_guard(guard, &first) < 0 || read_guard(guard, &second) < 0 ||
	    second.running_ns == first.running_ns)
		return false;
	guard->checked_lock = lock;
	return guard->page->index == 0 || guard->page->index == guard->index + 1;
}

static bool kvm_mediates_pmu(void)
{
	static const char *const paths[] = { "/sys/module/kvm_intel/parameters/enable_mediated_pmu",
					     "/sys/module/kvm_amd/parameters/enable_mediated_pmu" };
	char value[8];

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if (file_read(paths[i], value, sizeof(value)) == 0 && value[0] == 'Y')
			return true;
	return false;
}

static void guard_closep(struct machine_guard **guard)
{
	machine_guard_close(*guard);
}

int machine_guard_open(struct machine_guard **out, unsigned cpu, const struct perf_event_attr *attr,
		       uint32_t index, struct error *error)
{
	CLEANUP(guard_closep) struct machine_guard *guard = calloc(1, sizeof(*guard));
	struct perf_event_attr reserving = *attr;
	void *page;

	if (!guard)
		return error_no_memory(error);
	reserving.pinned = reserving.exclusive = true;
	/* A guest with a mediated PMU would overwrite the lease. This keeps such guests away. */
	reserving.exclude_guest = false;
	reserving.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	guard->index = index;
	guard->checked_lock = 1; /* the kernel's is even whenever it is at rest */
	guard->fd = perf_open(&reserving, -1, (int)cpu, -1);
	if (guard->fd == -EOPNOTSUPP && kvm_mediates_pmu())
		return error_set_as(error, -ENODEV, PMC_CAUSE_COUNTERS_BUSY,
				    "a KVM guest with a mediated PMU is running, and the kernel "
				    "allows no lease meanwhile; use the broker route, or stop it");
	if (guard->fd < 0)
		return cpu_check_online(cpu, error) < 0
			       ? -ENXIO
			       : explain_for_daemon(guard->fd, attr, error);

	page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, guard->fd, 0);
	if (page == MAP_FAILED)
		return error_set_as(
			error, -EIO, PMC_CAUSE_NO_LOCKED_MEMORY,
			"pmcd cannot map a perf page: %m; raise kernel.perf_event_mlock_kb");
	guard->page = page;
	if (!machine_guard_holds(guard))
		return error_set(
			error, PMC_CAUSE_COUNTERS_BUSY,
			"CPU %u is busy: a pinned perf event has its counters; stop that tool, or "
			"choose another CPU",
			cpu);
	*out = TAKE_PTR(guard);
	return 0;
}

void machine_guard_close(struct machine_guard *guard)
{
	if (!guard)
		return;
	if (guard->page)
		munmap((void *)guard->page, getpagesize());
	/* A scrubbing child may share the descriptor, and the counter must be free on return. */
	if (guard->fd >= 0)
		ioctl(guard->fd, PERF_EVENT_IOC_DISABLE, 0);
	closep(&guard->fd);
	free(guard);
}

/* The kernel zeroes its used counters when an address space that may use rdpmc comes to the CPU. */
static _Noreturn void scrub_in_child(unsigned cpu, int guard_fd)
{
	if (dup2(guard_fd, 0) < 0 || syscall(SYS_close_range, 1, ~0u, 0) < 0 ||
	    mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, 0, 0) == MAP_FAILED)
		_exit(EIO);
	_exit(affinity_pin(0, cpu) < 0 ? EACCES : 0);
}

int machine_scrub_start(struct machine_scrub **out, unsigned cpu, struct machine_guard *guard)
{
	struct machine_scrub *scrub = malloc(sizeof(*scrub));
	int r;

	if (!scrub)
		return -ENOMEM;
	scrub->pid = fork();
	if (scrub->pid == 0)
		scrub_in_child(cpu, guard->fd);
	scrub->pidfd = scrub->pid < 0 ? -1 : (int)syscall(SYS_pidfd_open, scrub->pid, 0);
	if (scrub->pidfd < 0) {
		r = negative_errno();
		machine_scrub_finish(scrub);
		return r;
	}
	*out = scrub;
	return scrub->pidfd;
}

/* A child that is stuck behind a real-time task must be moved before it can die. */
static void abandon(pid_t child)
{
	struct cpus ours;

	kill(child, SIGKILL);
	if (affinity_get(0, &ours) == 0)
		affinity_set(child, &ours);
}

int machine_scrub_finish(struct machine_scrub *scrub)
{
	static pid_t unreaped[64];
	int status, r = -ETIMEDOUT;
	pid_t child = scrub->pid;

	if (child > 0 && waitpid(child, &status, WNOHANG) == child) {
		r = WIFEXITED(status) ? -WEXITSTATUS(status) : -EIO;
		child = 0;
	} else if (child > 0) {
		abandon(child);
	}
	/* Waiting could block the event loop, so the killed are reaped on a later call. */
	for (size_t i = 0; i < ARRAY_SIZE(unreaped); i++) {
		if (unreaped[i] > 0 && waitpid(unreaped[i], NULL, WNOHANG) == 0)
			continue;
		unreaped[i] = child;
		child = 0;
	}
	closep(&scrub->pidfd);
	free(scrub);
	return r;
}

static int open_on_thread(struct perf_event_attr *attr, pid_t thread, struct error *error)
{
	int fd;

	attr->exclude_kernel = attr->exclude_hv = attr->remove_on_exec = attr->disabled = true;
	fd = perf_open(attr, thread, -1, -1);
	return fd < 0 ? explain_for_daemon(fd, attr, error) : fd;
}

struct ticket {
	struct perf_event_attr attr;
	struct error *error;
	int fd;
};

static void *open_ticket_and_exit(void *context)
{
	struct ticket *ticket = context;

	ticket->fd = open_on_thread(&ticket->attr, 0, ticket->error);
	return NULL;
}

/*
 * The event is on a thread that has exited, so it can never count. On the client, even disabled,
 * it would make the kernel rewrite the global control at each switch, and so hide from
 * pmc_verify() that another program had stopped the counters there.
 */
int machine_ticket_open(const struct machine_cpu *cpu, struct error *error)
{
	const struct pmu_counter instructions = {
		.event = { EVTSEL(0xc0, 0), .flags = PMU_EVENT_USER },
	};
	struct ticket ticket = { pmu_perf_attr(&instructions, &cpu->core, cpu->pmu_type), error };
	pthread_t opener;
	int r = pthread_create(&opener, NULL, open_ticket_and_exit, &ticket);

	if (r != 0)
		return error_set(error, PMC_CAUSE_UNEXPECTED,
				 "pmcd cannot start a thread: %s; check its limits", strerror(r));
	pthread_join(opener, NULL);
	return ticket.fd;
}

int machine_switch_open(pid_t thread, struct error *error)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
	};

	return open_on_thread(&attr, thread, error);
}

int machine_group_open(struct perf_group *out, const struct perf_group_request *request,
		       struct error *error)
{
	int r = perf_group_open(out, request, error);

	/* On x86 the daemon is never refused for want of a ring, so it is the paranoid level. */
	if (r == -EACCES && request->core->style != PMU_STYLE_KERNEL)
		return explain_for_daemon(r, NULL, error);
	return r;
}
