#include "state.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/text.h"
#include "models.h"
#include "sys/files.h"

/* Changes with the layout, so that another build's file is refused. */
#define MAGIC (UINT64_C(0x73696d) << 40 | sizeof(struct sim_machine) << 16 | sizeof(struct sim_cpu))

struct sim_machine *sim;

static struct pmu_core cores[2];
static size_t mapped_size;
static int file = -1;

static size_t size_for(unsigned n_cpus)
{
	return sizeof(struct sim_machine) + n_cpus * sizeof(struct sim_cpu);
}

const struct pmu_core *sim_core(unsigned cpu)
{
	return &cores[cpu % 2];
}

static int choose_model(const char *model, struct error *error)
{
	struct cpuid_leaves leaves;
	char known[512] = "";

	for (unsigned cpu = 0; model_leaves(model, cpu, &leaves); cpu++) {
		if (cpu == ARRAY_SIZE(cores))
			return 0;
		pmu_core_decode(&cores[cpu], &leaves);
	}
	for (const char *const *name = model_names; *name; name++)
		text_append(known, sizeof(known), " %s", *name);
	return error_set(error, PMC_CAUSE_BAD_ARGUMENT, "no model is called '%.40s'; choose from%s",
			 model, known);
}

static void boot(const char *model, unsigned n_cpus)
{
	snprintf(sim->model, sizeof(sim->model), "%s", model);
	sim->n_cpus = n_cpus;
	sim->rdpmc = 1;
	sim->watchdog_on = cores[0].style != PMU_STYLE_NONE;
	for (unsigned cpu = 0; cpu < n_cpus; cpu++) {
		sim->cpus[cpu].watched = true;
		sim->cpus[cpu].sibling = -1;
		sim_set_online(cpu, true);
	}
	sim->magic = MAGIC;
}

static int map_file(const char *path, unsigned n_cpus, bool *is_new, struct error *error)
{
	struct stat status;
	void *area;

	file = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)
		    : memfd_create("pmcd-sim", MFD_CLOEXEC);
	if (file < 0 || fstat(file, &status) < 0)
		return error_set(error, PMC_CAUSE_UNEXPECTED,
				 "cannot open the state file: %m; check its path");
	*is_new = status.st_size == 0;
	mapped_size = *is_new ? size_for(n_cpus) : (size_t)status.st_size;
	if ((*is_new && ftruncate(file, (off_t)mapped_size) < 0) ||
	    (area = mmap(NULL, mapped_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)) ==
		    MAP_FAILED)
		return error_set(error, PMC_CAUSE_UNEXPECTED,
				 "cannot map the state file: %m; check its path");
	sim = area;
	return 0;
}

int sim_attach(const char *path, const char *model, unsigned n_cpus, struct error *error)
{
	bool is_new = false;
	int r = choose_model(model, error);

	if (r == 0)
		r = map_file(path, n_cpus, &is_new, error);
	if (r == 0 && is_new)
		boot(model, n_cpus);
	if (r == 0 && (sim->magic != MAGIC || mapped_size < size_for(0) ||
		       mapped_size != size_for(sim->n_cpus)))
		r = error_set(error, PMC_CAUSE_BAD_FILE,
			      "%s is not this simulator's state; remove it", path);
	if (r == 0)
		r = choose_model(sim->model, error);
	if (r < 0)
		sim_detach();
	return r < 0 ? r : file;
}

void sim_detach(void)
{
	if (sim)
		munmap(TAKE_PTR(sim), mapped_size);
	closep(&file);
}
