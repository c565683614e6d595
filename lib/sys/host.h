/* What the running kernel says about its PMUs and who may use them. None of it needs privilege. */
#pragma once

#include "pmu/core.h"
#include "sys/cpus.h"
#include "sys/watchdog.h"

#define SYSFS_PMUS "/sys/bus/event_source/devices"
#define HOST_MAX_PMUS 4

/* The kernel's driver for one type of core. */
struct host_pmu {
	char name[48];
	uint32_t type; /* for perf_event_open; 0 where the machine has only one */
	struct cpus cpus;
	unsigned metrics_levels;
	bool is_generic; /* the kernel does not know the model, or which counters an event needs */
};

struct host_pmus {
	unsigned n;
	struct host_pmu pmu[HOST_MAX_PMUS];
};

/* Returns 0, or -ENODEV and why the machine has no PMU. */
int host_find_pmus(struct host_pmus *out, struct error *error);
const struct host_pmu *host_pmu_of(const struct host_pmus *pmus, unsigned cpu);

/* The leaves of the CPU that the caller is running on; zeros where there is no CPUID. */
void host_cpuid(struct cpuid_leaves *leaves);

/* Describes a CPU by running on it for a moment. Fails with -ENXIO or -EACCES. */
int host_read_leaves(unsigned cpu, struct cpuid_leaves *leaves, struct error *error);

/* Hides the counters that the kernel's driver does not know, and would switch off. */
void host_limit_leaves(struct cpuid_leaves *leaves, const struct host_pmu *pmu);

/* The core for leaves that were read on this machine, which need not be x86. */
void host_decode_core(struct pmu_core *core, const struct cpuid_leaves *leaves);

/* Makes usable the counters that the kernel will set right for a perf event. */
void host_core_for_perf(struct pmu_core *core);

/* What identifies an Arm core, for struct pmu_core. It is 0 on other machines. */
uint32_t host_midr(unsigned cpu);

/* kernel.perf_event_paranoid; the upstream default if it cannot be read. */
int host_paranoid(void);
bool host_locked_down(void);
bool host_runs_on_kvm(void);
bool host_booted_with_smt(void);
bool host_kernel_at_least(unsigned major, unsigned minor);

/* The calling thread's context switches, by a system call. */
uint32_t thread_switches(void);

#define SECOND_NS UINT64_C(1000000000)

/* Monotonic time. Only the second goes on during a suspend. */
uint64_t host_now_ns(void);
uint64_t host_boot_time_ns(void);
