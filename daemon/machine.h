/*
 * Every access to a device or to the kernel's settings. pmcd links linux/, and pmcd-sim links a
 * simulated machine in its place. Calls return 0 or a negative errno unless they say otherwise.
 */
#pragma once

#include <systemd/sd-event.h>

#include "pmu/perf-attr.h"
#include "sys/cpus.h"
#include "sys/perf.h"

int machine_start(struct error *error);
bool machine_is_simulated(void);

struct machine_cpu {
	struct cpuid_leaves leaves;
	struct pmu_core core;
	uint32_t pmu_type;
	int sibling; /* or -1 */
};

int machine_check_online(unsigned cpu, struct error *error);

/* Fails with -ENXIO for the CPU, or -ENODEV for the machine. */
int machine_describe(unsigned cpu, struct machine_cpu *out, struct error *error);

/* Returns a handle, once it is known that writes are allowed. The kernel may log @probe's number.
 */
int machine_msr_open(unsigned cpu, uint32_t probe, struct error *error);
int machine_msr_read(int handle, uint32_t msr, uint64_t *value);
int machine_msr_write(int handle, uint32_t msr, uint64_t value);
void machine_msr_close(int handle);

struct machine_watchdog {
	bool on;         /* kernel.nmi_watchdog */
	bool covers_cpu; /* kernel.watchdog_cpumask */
};

/* This and machine_watchdog_change() can block for good. Only watchdog.c calls them. */
int machine_watchdog_get(unsigned cpu, struct machine_watchdog *out);

enum watchdog_change {
	WATCHDOG_REMOVE,
	WATCHDOG_ADD,
	WATCHDOG_RESTART
};

/* Each change writes the mask, which makes the kernel start the watchdog's events afresh. */
int machine_watchdog_change(unsigned cpu, enum watchdog_change change);

/* The sysfs rdpmc setting, 0 to 2, or a negative errno. */
int machine_rdpmc_get(void);
int machine_rdpmc_set(int mode);

/* A pinned, exclusive, CPU-wide perf event, which keeps the kernel off the CPU's other counters. */
struct machine_guard;

/* Fails with -EBUSY unless the event is counting, and on the counter that rdpmc calls @index. */
int machine_guard_open(struct machine_guard **out, unsigned cpu, const struct perf_event_attr *attr,
		       uint32_t index, struct error *error);

/* Whether it is still on its counter. While it is, this costs the guarded CPU nothing. */
bool machine_guard_holds(struct machine_guard *guard);
int machine_guard_read(struct machine_guard *guard, uint64_t *count);
void machine_guard_close(struct machine_guard *guard);

/* Makes the kernel zero, now and not during the lease, the counters that perf last used. */
struct machine_scrub;

/* The scrub is over, and freed. -EACCES means that the daemon may not run on that CPU. */
typedef void machine_scrub_done(void *context, int result);

int machine_scrub_start(struct machine_scrub **out, sd_event *loop, unsigned cpu,
			const struct machine_cpu *hardware, machine_scrub_done *done,
			void *context);

/* Ends one that is not over, without calling its done. @scrub may be NULL. */
void machine_scrub_abandon(struct machine_scrub *scrub);

/* Returns a perf event that never counts. Mapping it turns rdpmc on for the process. */
int machine_ticket_open(const struct machine_cpu *cpu, struct error *error);

/* Descriptors of perf events on a thread that has been checked. See docs/security.md. */
int machine_switch_open(pid_t thread, struct error *error);
int machine_group_open(struct perf_group *out, const struct perf_group_request *request,
		       struct error *error);

int machine_cpuset_of(pid_t process, struct cpus *out);

/* Moves the daemon off these CPUs, if it has others. */
void machine_avoid(const struct cpus *leased);

/* Needed each second while it avoids any. Otherwise it is taken to be starved, and moved back. */
void machine_note_alive(void);

/* Returns a socket that gets a message whenever a CPU goes offline or online, among other times. */
int machine_hotplug_open(void);

/* Does now what would otherwise block the event loop later. It may block. */
void machine_prepare_to_serve(void);

/* Keeps only the capabilities that these routes need. */
int machine_drop_privileges(bool msr_route, struct error *error);
