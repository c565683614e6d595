#include "sys/catalogs.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "pmu/lookup.h"
#include "pmu/metric-input.h"
#include "sys/files.h"

static const char *variable(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : NULL;
}

static bool path_for_key(char path[CATALOG_PATH_SIZE], enum catalog_owner owner, const char *key,
			 const char *suffix)
{
	const char *top = variable("PMC_CATALOG_DIR"), *below = "";

	if (owner == CATALOG_OF_MACHINE) {
		top = top ? NULL : MACHINE_CATALOGS;
	} else if (!top) {
		top = variable("XDG_CACHE_HOME");
		below = "/pmcd/catalogs";
		if (!top || *top != '/') {
			top = variable("HOME");
			below = "/.cache/pmcd/catalogs";
		}
	}
	return top && snprintf(path, CATALOG_PATH_SIZE, "%s%s/%s%s", top, below, key, suffix) <
			      CATALOG_PATH_SIZE;
}

bool catalog_path(char path[CATALOG_PATH_SIZE], enum catalog_owner owner,
		  const struct pmu_core *core, const char *suffix)
{
	char key[PMU_CATALOG_KEY_SIZE];

	return path_for_key(path, owner, pmu_catalog_key(core, key), suffix);
}

static bool is_trusted(const struct stat *status, enum catalog_owner owner)
{
	return S_ISREG(status->st_mode) &&
	       (owner == CATALOG_OF_MACHINE || status->st_uid == 0 || status->st_uid == geteuid());
}

bool catalog_file_is_trusted(const char *path, enum catalog_owner owner)
{
	struct stat status;

	return stat(path, &status) == 0 && is_trusted(&status, owner);
}

/*
 * Each first touch of a mapping costs the kernel tens of thousands of instructions, as it maps the
 * pages around it too. So the few records of a look-up are read, and only more than that is mapped.
 */
struct catalog_file {
	int fd;
	size_t size, used;
	char *map;
	char pieces[6144];
};

static const void *fetch(void *context, size_t offset, size_t size)
{
	struct catalog_file *file = context;
	char *piece = file->pieces + file->used;

	if (!file->map && size <= sizeof(file->pieces) - file->used) {
		file->used += size;
		return pread(file->fd, piece, size, (off_t)offset) == (ssize_t)size ? piece : NULL;
	}
	if (!file->map) {
		file->map = mmap(NULL, file->size, PROT_READ, MAP_PRIVATE, file->fd, 0);
		closep(&file->fd);
	}
	return file->map == MAP_FAILED ? NULL : file->map + offset;
}

static void catalog_file_freep(struct catalog_file **file)
{
	if (!*file)
		return;
	if ((*file)->map && (*file)->map != MAP_FAILED)
		munmap((*file)->map, (*file)->size);
	closep(&(*file)->fd);
	free(*file);
}

static int load_for_key(struct pmu_catalog *out, enum catalog_owner owner, const char *key,
			const char *suffix, struct error *error)
{
	CLEANUP(catalog_file_freep) struct catalog_file *file = NULL;
	char path[CATALOG_PATH_SIZE];
	CLEANUP(closep) int fd = -1;
	struct stat status;
	int r;

	if (!path_for_key(path, owner, key, suffix))
		return 0;
	/* Without O_NONBLOCK, a FIFO in its place would hang the caller. */
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0 && (errno == EMFILE || errno == ENFILE))
		return error_set(error, PMC_CAUSE_NO_DESCRIPTORS,
				 "out of file descriptors; raise `ulimit -n`");
	if (fd < 0 || fstat(fd, &status) < 0 || !is_trusted(&status, owner))
		return 0;

	file = malloc(sizeof(*file));
	if (!file)
		return error_no_memory(error);
	file->fd = TAKE_FD(fd);
	file->size = MIN(status.st_size, PMU_CATALOG_MAX_BYTES + 1);
	file->used = 0;
	file->map = NULL;
	r = pmu_catalog_open_file(out, fetch, file, file->size, key, error);
	if (r < 0) {
		error_prefix(error, "%s: ", path);
		return r;
	}
	out->file = TAKE_PTR(file);
	return 1;
}

int catalog_load(struct pmu_catalog *out, enum catalog_owner owner, const struct pmu_core *core,
		 const char *suffix, struct error *error)
{
	char key[PMU_CATALOG_KEY_SIZE];

	return load_for_key(out, owner, pmu_catalog_key(core, key), suffix, error);
}

void catalog_unload(struct pmu_catalog *catalog)
{
	struct catalog_file *file = catalog->file;

	catalog_file_freep(&file);
	*catalog = PMU_CATALOG_EMPTY;
}

static int load_for_event_dir(struct pmu_catalog *out, const char *key, struct error *error)
{
	const char *event_dir = variable("PMC_EVENT_DIR");
	CLEANUP(freep) char *folder = event_dir ? realpath(event_dir, NULL) : NULL;
	int r = folder ? load_for_key(out, CATALOG_OF_USER, key, EVENT_DIR_CATALOG_SUFFIX, error)
		       : 0;

	if (r <= 0 || strcmp(out->about.event_dir, folder) == 0)
		return r;
	catalog_unload(out);
	return 0;
}

/* One that is refused matters only if no other can stand in for it. */
static int load_best(struct pmu_catalog *out, const struct pmu_core *core, struct error *error)
{
	struct pmu_catalog machines = PMU_CATALOG_EMPTY;
	char key[PMU_CATALOG_KEY_SIZE];
	int r = load_for_event_dir(out, pmu_catalog_key(core, key), error), other;

	if (r != 0)
		return r;
	r = load_for_key(out, CATALOG_OF_USER, key, CATALOG_SUFFIX, error);
	other = load_for_key(&machines, CATALOG_OF_MACHINE, key, CATALOG_SUFFIX,
			     r == 0 ? error : NULL);
	if (other > 0 && (r <= 0 || machines.about.source < out->about.source)) {
		catalog_unload(out);
		*out = machines;
		return other;
	}
	catalog_unload(&machines);
	return r == 0 ? other : r;
}

int host_catalogs_get(struct host_catalogs *catalogs, const struct pmu_core *core,
		      const struct pmu_catalog **out, struct error *error)
{
	struct pmu_catalog catalog = PMU_CATALOG_EMPTY;
	uint64_t type =
		(uint64_t)(core->family << 8 | core->model) << 32 | core->hybrid_id | core->midr;
	int r;

	for (unsigned i = 0; i < catalogs->n; i++) {
		*out = &catalogs->loaded[i].catalog;
		if (catalogs->loaded[i].type == type)
			return 0;
	}
	if (catalogs->n == ARRAY_SIZE(catalogs->loaded))
		return error_set(error, PMC_CAUSE_TOO_MANY_EVENTS,
				 "these CPUs have too many types of core; pin the thread to fewer");
	r = load_best(&catalog, core, error);
	if (r < 0)
		return r;
	catalogs->loaded[catalogs->n].type = type;
	catalogs->loaded[catalogs->n].catalog = catalog;
	*out = &catalogs->loaded[catalogs->n++].catalog;
	return 0;
}

static int find_on_core(void *context, const struct pmu_core *core, const char *name,
			struct pmu_event *event, struct error *error)
{
	struct pmu_lookup lookup = { .core = core };
	struct pmu_catalog_event found;
	int r = host_catalogs_get(context, core, &lookup.catalog, error);

	if (r < 0)
		return r;
	if (!lookup.catalog->size ||
	    (variable("PMC_EVENT_DIR") && !*lookup.catalog->about.event_dir))
		lookup.advice =
			"run `pmcctl catalog` to compile the vendor's names, or give the raw "
			"code that `pmcctl encode` prints";
	else
		lookup.advice = "search with `pmcctl list WORD`, or fetch the newest names with "
				"`pmcctl catalog update`";
	r = pmu_lookup_name(&lookup, name, &found, event, error);
	return r == 0 ? pmu_lookup_check_register(&found, core, error) : r;
}

const struct pmu_vocabulary *host_catalogs_vocabulary(struct host_catalogs *catalogs)
{
	catalogs->vocabulary =
		(struct pmu_vocabulary){ .find_later = find_on_core, .context = catalogs };
	return &catalogs->vocabulary;
}

int host_catalogs_find_metric(struct host_catalogs *catalogs, const struct pmu_item *item,
			      const struct pmu_core *core, struct pmu_catalog_metric *out,
			      const struct pmu_catalog **catalog, struct error *error)
{
	char key[PMU_EXPRESSION_NAME_SIZE];
	struct pmu_catalog_event event;
	int r;

	*catalog = NULL;
	/* EVENT.UMASK is never a metric, and not looking saves two reads of the catalog. */
	if (item->kind != PMU_ITEM_VENDOR || strchr(item->text + item->spelling_at, '.'))
		return 0;
	pmu_input_key(item->text + item->spelling_at, core, key);
	if (pmu_portable_metric(key)) {
		*out = *pmu_portable_metric(key);
		return 1;
	}
	r = host_catalogs_get(catalogs, core, catalog, error);
	if (r >= 0)
		r = pmu_catalog_find_metric(*catalog, key, out, NULL, error);
	/* A name that is both means the event, as it does to `pmcctl stat -e`. */
	return r > 0 ? pmu_catalog_find_event(*catalog, key, &event, NULL) == 0 : r;
}

int host_catalogs_blame_names(struct host_catalogs *catalogs, const struct pmu_item *items,
			      unsigned n_items, int failure, struct error *error)
{
	struct cpuid_leaves leaves;
	const struct pmu_catalog *catalog;
	struct pmu_catalog_metric metric;
	struct pmu_item ignored;
	struct pmu_core core;
	struct error why;

	if (catalogs->n > 0 || failure == -ENOENT)
		return failure;
	for (unsigned i = 0; i < n_items; i++) {
		int r;

		if (items[i].kind != PMU_ITEM_VENDOR)
			continue;
		host_cpuid(&leaves);
		host_decode_core(&core, &leaves);
		core.midr = host_midr(MAX(sched_getcpu(), 0));
		if (host_catalogs_find_metric(catalogs, &items[i], &core, &metric, &catalog, NULL) >
		    0)
			continue;
		r = pmu_item_bind(&items[i], &core, &ignored, &why);
		if (r < 0 && why.cause != PMC_CAUSE_NO_SUCH_EVENT)
			return error_pass(error, r, &why);
	}
	return failure;
}

void host_catalogs_release(struct host_catalogs *catalogs)
{
	while (catalogs->n > 0)
		catalog_unload(&catalogs->loaded[--catalogs->n].catalog);
}
