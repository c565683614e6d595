/* The cpuid and msr devices. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "machine.h"
#include "sys/files.h"
#include "sys/host.h"

/* Kept, so that describing a CPU does not interrupt a lease on it. */
static struct cpuid_leaves *known_leaves[MAX_CPUS];

int machine_start(struct error *error)
{
	if (geteuid() != 0)
		return error_set(error, PMC_CAUSE_UNEXPECTED,
				 "pmcd needs root; run `systemctl start " PMCD_UNIT "`");
	return 0;
}

bool machine_is_simulated(void)
{
	return false;
}

int machine_check_online(unsigned cpu, struct error *error)
{
	return cpu_check_online(cpu, error);
}

static int open_device(unsigned cpu, const char *name, int mode, struct error *error)
{
	char path[48];
	int fd, code;

	snprintf(path, sizeof(path), "/dev/cpu/%u/%s", cpu, name);
	fd = open(path, mode | O_CLOEXEC);
	if (fd >= 0)
		return fd;
	code = errno;
	if (cpu_check_online(cpu, error) < 0)
		return -ENXIO;
	if (code == ENOENT || code == ENXIO)
		return error_set(error, PMC_CAUSE_NO_MODULE,
				 "%s is missing: the %s module is not loaded; have root run "
				 "`modprobe %s && systemctl restart " PMCD_UNIT "`",
				 path, name, name);
	/* A service's device rules cover only the drivers that were loaded when it started. */
	return error_set(error, code == EMFILE ? PMC_CAUSE_NO_DESCRIPTORS : PMC_CAUSE_NO_MODULE,
			 "pmcd cannot open %s: %s; have root run "
			 "`modprobe %s && systemctl restart " PMCD_UNIT "`",
			 path, strerror(code), name);
}

static int read_leaves(unsigned cpu, struct cpuid_leaves *leaves, struct error *error)
{
#ifdef __x86_64__
	CLEANUP(closep) int fd = open_device(cpu, "cpuid", O_RDONLY, error);

	if (fd < 0)
		return fd;
	for (enum cpuid_slot slot = 0; slot < CPUID_SLOTS; slot++) {
		off_t address =
			(off_t)cpuid_addresses[slot].subleaf << 32 | cpuid_addresses[slot].leaf;

		if (cpuid_has(leaves, slot) &&
		    pread(fd, &leaves->slot[slot], sizeof(leaves->slot[slot]), address) < 0)
			return error_set(error, PMC_CAUSE_CPU_OFFLINE,
					 "cannot read CPU %u's CPUID: %m; is it online?", cpu);
	}
#else
	(void)cpu, (void)leaves, (void)error;
#endif
	return 0;
}

int machine_describe(unsigned cpu, struct machine_cpu *out, struct error *error)
{
	const struct host_pmu *pmu;
	struct host_pmus pmus;
	int r = cpu_check_online(cpu, error);

	if (r == 0)
		r = host_find_pmus(&pmus, error);
	if (r < 0)
		return r;
	pmu = host_pmu_of(&pmus, cpu);
	if (!pmu)
		return error_set(error, PMC_CAUSE_NO_PMU,
				 "the kernel has no PMU driver for CPU %u; upgrade it", cpu);

	if (!known_leaves[cpu]) {
		CLEANUP(freep) struct cpuid_leaves *leaves = calloc(1, sizeof(*leaves));

		r = leaves ? read_leaves(cpu, leaves, error) : error_no_memory(error);
		if (r < 0)
			return r;
		known_leaves[cpu] = TAKE_PTR(leaves);
	}
	out->leaves = *known_leaves[cpu];
	out->pmu_type = pmu->type;
	out->sibling = cpu_sibling(cpu);
	host_limit_leaves(&out->leaves, pmu);
	host_decode_core(&out->core, &out->leaves);
	/* The kernel rewrites GLOBAL_CTRL, so PERF_METRICS counts only if it knows of it. */
	pmu_core_set_metrics(&out->core, pmu->metrics_levels);
	return 0;
}

int machine_msr_open(unsigned cpu, uint32_t probe, struct error *error)
{
	CLEANUP(closep) int fd = open_device(cpu, "msr", O_RDWR, error);

	/* An empty write meets every check that a real one does, and touches nothing. */
	if (fd < 0 || pwrite(fd, "", 0, probe) == 0)
		return TAKE_FD(fd);
	if (host_locked_down())
		return error_set(error, PMC_CAUSE_LOCKDOWN,
				 "kernel lockdown (Secure Boot) forbids MSR writes; "
				 "count through the broker route, as `pmcctl stat` does, "
				 "or boot without lockdown");
	return error_set(
		error, PMC_CAUSE_MSR_WRITES_OFF,
		"the kernel refuses MSR writes: msr.allow_writes is off; have root write 'default' "
		"to /sys/module/msr/parameters/allow_writes, or use the broker route");
}

int machine_msr_read(int handle, uint32_t msr, uint64_t *value)
{
	return pread(handle, value, sizeof(*value), msr) < 0 ? negative_errno() : 0;
}

int machine_msr_write(int handle, uint32_t msr, uint64_t value)
{
	return pwrite(handle, &value, sizeof(value), msr) < 0 ? negative_errno() : 0;
}

void machine_msr_close(int handle)
{
	close(handle);
}
