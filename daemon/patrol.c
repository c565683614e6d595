#include "patrol.h"

#include <sys/socket.h>

#include "lease.h"
#include "sys/files.h"
#include "sys/host.h"

#define ROUND_US 1000000

#define SHORTEST_SUSPEND_NS (SECOND_NS / 10)

static sd_event_source *timer, *hotplug;
static int hotplug_fd = -1;
static uint64_t suspended_ns;

/* A suspend loses the boot CPU's registers and leaves its guard in place. */
static bool has_suspended(void)
{
	uint64_t before = suspended_ns, now = host_now_ns();

	suspended_ns = host_boot_time_ns() - now;
	return suspended_ns > before + SHORTEST_SUSPEND_NS;
}

static void make_round(sd_event *loop)
{
	bool resumed = has_suspended();
	uint64_t now = host_now_ns();
	struct error error;

	machine_note_alive();
	FOR_EACH_CPU(cpu, leased_cpus()) {
		struct lease *lease = lease_on(cpu);

		if (lease->claim.guard && !machine_guard_holds(lease->claim.guard))
			lease_end(lease, WIRE_END_EVICTED);
		else if (resumed || now >= lease->tally.due_ns)
			lease_update(lease, &error);
		else if (lease_suffers_from_sibling(lease))
			lease_end(lease, WIRE_END_SIBLING);
	}
	undo_retry();
	patrol_adjust(loop);
}

static int on_timer(sd_event_source *source, uint64_t now, void *loop)
{
	(void)now;
	sd_event_source_set_time_relative(source, ROUND_US);
	sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
	make_round(loop);
	return 0;
}

/* Any message will do as a reason to look, and so will having missed some. */
static int on_hotplug(sd_event_source *source, int fd, uint32_t events, void *loop)
{
	(void)source, (void)events;
	while (recv(fd, NULL, 0, MSG_DONTWAIT | MSG_TRUNC) > 0)
		continue;
	make_round(loop);
	return 0;
}

void patrol_stop(void)
{
	timer = sd_event_source_disable_unref(timer);
	hotplug = sd_event_source_disable_unref(hotplug);
	closep(&hotplug_fd);
}

static bool is_idle(void)
{
	return cpus_next(leased_cpus(), 0) == MAX_CPUS && !undo_outstanding();
}

static void stop_if_idle(void)
{
	if (is_idle())
		patrol_stop();
}

int patrol_adjust(sd_event *loop)
{
	int r = 0;

	if (is_idle()) {
		patrol_stop();
		return 0;
	}
	undo_on_finish(stop_if_idle);
	/* On the boot clock, so that it is due at once after a suspend. */
	if (!timer) {
		has_suspended();
		r = sd_event_add_time_relative(loop, &timer, CLOCK_BOOTTIME, ROUND_US, 0, on_timer,
					       loop);
	}
	if (r >= 0 && hotplug_fd < 0)
		r = hotplug_fd = machine_hotplug_open();
	if (r >= 0 && !hotplug) {
		r = sd_event_add_io(loop, &hotplug, hotplug_fd, EPOLLIN, on_hotplug, loop);
		if (r >= 0)
			r = sd_event_source_set_priority(hotplug, SD_EVENT_PRIORITY_IMPORTANT);
	}
	return r < 0 ? r : 0;
}
