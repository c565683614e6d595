#include "cores.h"

#include "output.h"
#include "sys/files.h"
#include "sys/host.h"

static int load_dump(struct cores *out, const struct arguments *arguments, struct error *error)
{
	CLEANUP(cpuid_dump_free) struct cpuid_dump dump = { 0 };
	CLEANUP(freep) char *text = NULL;
	struct cpus missing = arguments->cpus, all = { 0 };
	size_t size;
	int r = file_load(arguments->cpuid_file, CPUID_DUMP_MAX_BYTES, &text, &size, error);

	if (r == 0)
		r = cpuid_dump_parse(&dump, arguments->cpuid_file, text, size, error);
	if (r != 0)
		return r;

	out->cpus = must_have(calloc(dump.n_cpus, sizeof(*out->cpus)));
	for (unsigned i = 0; i < dump.n_cpus; i++) {
		struct described_cpu *entry = &out->cpus[out->n];

		cpus_add(&all, dump.cpus[i].cpu);
		if (option_given(arguments, OPTION_CPU) && !cpus_has(&missing, dump.cpus[i].cpu))
			continue;
		cpus_remove(&missing, dump.cpus[i].cpu);
		*entry = (struct described_cpu){ dump.cpus[i].cpu, dump.cpus[i].leaves };
		pmu_core_decode(&entry->core, &entry->leaves);
		out->n++;
	}
	FOR_EACH_CPU(cpu, &missing)
		return cpu_explain_missing(cpu, false, &all, error);
	return 0;
}

/* Running on a CPU disturbs whoever has leased it, so only a hybrid's CPUs are each visited. */
static int read_leaves(unsigned cpu, struct cpuid_leaves *leaves, struct error *error)
{
	static struct cpuid_leaves own;
	static struct pmu_core core;

	if (!core.uarch) {
		host_cpuid(&own);
		host_decode_core(&core, &own);
	}
	*leaves = own;
	return core.hybrid ? host_read_leaves(cpu, leaves, error) : cpu_check_online(cpu, error);
}

static int load_host(struct cores *out, const struct arguments *arguments, struct error *error)
{
	bool named = option_given(arguments, OPTION_CPU);
	struct cpus cpus = arguments->cpus;
	struct host_pmus pmus;
	int r = 0;

	if (!named && cpus_online(&cpus) < 0)
		affinity_get(0, &cpus);
	host_find_pmus(&pmus, NULL);
	out->cpus = must_have(calloc(cpus_count(&cpus) + 1, sizeof(*out->cpus)));
	FOR_EACH_CPU(cpu, &cpus) {
		struct described_cpu *entry = &out->cpus[out->n];
		const struct host_pmu *pmu = host_pmu_of(&pmus, cpu);

		r = read_leaves(cpu, &entry->leaves, error);
		if (r < 0 && named)
			return r;
		if (r < 0)
			continue;
		entry->cpu = cpu;
		host_decode_core(&entry->core, &entry->leaves);
		entry->core.midr = host_midr(cpu);
		if (pmu && entry->core.guest)
			pmu_core_set_metrics(&entry->core, pmu->metrics_levels);
		out->n++;
	}
	if (out->n == 0)
		return r < 0 ? r
			     : error_set(error, PMC_CAUSE_NO_SUCH_CPU,
					 "no CPU can be listed; mount sysfs");
	return 0;
}

int cores_load(struct cores *out, const struct arguments *arguments, struct error *error)
{
	struct cores cores = { 0 };
	int r = arguments->cpuid_file ? load_dump(&cores, arguments, error)
				      : load_host(&cores, arguments, error);

	if (r < 0)
		cores_free(&cores);
	else
		*out = cores;
	return r;
}

void cores_free(struct cores *cores)
{
	free(cores->cpus);
	*cores = (struct cores){ 0 };
}

bool cores_same_type(const struct pmu_core *a, const struct pmu_core *b)
{
	return a->uarch == b->uarch && a->hybrid_id == b->hybrid_id && a->counters == b->counters &&
	       a->family == b->family && a->model == b->model && a->midr == b->midr;
}

bool cores_first_of_type(const struct cores *cores, unsigned index)
{
	for (unsigned i = 0; i < index; i++)
		if (cores_same_type(&cores->cpus[i].core, &cores->cpus[index].core))
			return false;
	return true;
}
