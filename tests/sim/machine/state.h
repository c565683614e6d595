/*
 * The simulated machine: its registers, and what its kernel does with them. It lives in a shared
 * mapping, so a test can see and change it while the daemon is idle, and it outlives the daemon.
 */
#pragma once

#include "pmu/core.h"

#define SIM_DEFAULT_MODEL "sapphirerapids"
#define SIM_DEFAULT_CPUS 4
#define SIM_MAX_GP 16
#define SIM_LOGGED_WRITES 256
#define SIM_NO_COUNTER (-1)

/* With fakes_uids, a peer whose socket has this abstract name, then a number, has that uid. */
#define SIM_UID_PREFIX "pmcd-sim-uid-"

struct sim_registers {
	uint64_t select[SIM_MAX_GP], fixed_control, global_control, global_status;
	uint64_t offcore[2], load_latency, frontend;
	uint64_t counter[COUNTER_METRICS + 1];
};

struct sim_cpu {
	struct sim_registers registers;
	bool online, watched;          /* watched: in kernel.watchdog_cpumask */
	bool barred, outside_cpuset;   /* to the daemon, and for its clients */
	bool scrub_stalls;             /* until SIGUSR2, as behind a real-time task */
	bool drops_writes, being_read; /* the first as under some hypervisors */
	int sibling;                   /* or -1 */
	int watchdog_counter, guard_counter;
	unsigned capacity; /* as under KVM, only so many counters move at once; 0 for all */
	uint64_t guard_count;
	uint64_t dead;  /* counters that never move */
	uint64_t dirty; /* the counters that perf has used, and will zero */
	uint64_t ticks, ran_until_ns;
};

enum sim_fault {
	SIM_FAULT_NONE,
	SIM_FAULT_ONCE,    /* operation fault_at fails */
	SIM_FAULT_LASTING, /* so does each later one */
	SIM_FAULT_DEATH,   /* the daemon is killed there */
};

struct sim_write {
	uint32_t cpu, msr;
	uint64_t before, value;
};

struct sim_machine {
	uint64_t magic;
	char model[32];
	unsigned n_cpus;
	int rdpmc;
	bool watchdog_on, locked_down;
	bool watchdog_stalls;      /* its settings block, as behind a real-time task */
	bool clock_stopped;        /* counters then move only by sim_run() */
	bool narrow_reloads;       /* the kernel has no full-width writes */
	uint64_t unknown_counters; /* to the kernel */
	bool fakes_uids;
	uint32_t unnamed_uid; /* with fakes_uids, for the other peers */

	enum sim_fault fault;
	uint64_t fault_at, n_operations;
	char faulted[32]; /* the first operation that met the fault */

	uint64_t n_reads, n_writes, n_refused;      /* the daemon's; refused as by #GP */
	struct sim_write writes[SIM_LOGGED_WRITES]; /* write n is at n % SIM_LOGGED_WRITES */
	struct sim_cpu cpus[];
};

/* A process has one machine at a time. */
extern struct sim_machine *sim;

/*
 * Maps the machine in @path, or boots one there if the file is new or empty. With no @path it is
 * private. Returns the file's descriptor, which sim_detach() closes, or a negative errno.
 */
int sim_attach(const char *path, const char *model, unsigned n_cpus, struct error *error);
void sim_detach(void);
const struct pmu_core *sim_core(unsigned cpu);

/* registers.c. Both fail with -ENXIO or -EIO, as the msr driver does. */
int sim_read(unsigned cpu, uint32_t msr, uint64_t *value);
int sim_write(unsigned cpu, uint32_t msr, uint64_t value);

/* A counter's control as a select, whether it has a select or a nibble. */
uint64_t sim_control(unsigned cpu, unsigned counter);

/* Runs the workload for that many microseconds. */
void sim_run(unsigned number, uint64_t ticks);

/* The kernel-mode work of the interrupt that reads a register. */
void sim_interrupt(unsigned number);

/* kernel.c */
void sim_set_online(unsigned number, bool online);
void sim_restart_watchdog(unsigned number);
void sim_guard_start(unsigned cpu, unsigned counter, uint64_t select);
void sim_guard_stop(unsigned cpu);
void sim_zero_dirty(unsigned cpu);

/* Where the kernel starts a counter of its own. */
uint64_t sim_reload_value(unsigned cpu, unsigned counter);

/* workload.c. Every SIM_KERNEL_TICK-th tick is spent in kernel mode. */
#define SIM_KERNEL_TICK 32
#define SIM_METRICS UINT64_C(0x4d190f0a6b26125c)

uint64_t sim_events_per_tick(const struct pmu_core *core, uint64_t config);
