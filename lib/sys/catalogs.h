/*
 * Where catalogs are kept, and which of them holds. pmcctl writes them, each by a rename, and
 * everyone reads them. For each type of core there can be three:
 *
 *   the user's, for the folder that --event-dir or PMC_EVENT_DIR last named, used only with that
 * folder; the user's own, and the machine's. Of these two, the better source wins, and the user's
 * on a tie.
 *
 * A privileged program is not steered by its caller: a set-id one has no user's folder, and nobody
 * uses a file there that another user, other than root, owns.
 */
#pragma once

#include "pmu/catalog.h"
#include "sys/host.h"

#define MACHINE_CATALOGS "/var/cache/pmcd"
#define CATALOG_PATH_SIZE 1024

/* A file's name is the core's key and one of these. */
#define CATALOG_SUFFIX ".catalog"
#define EVENT_DIR_CATALOG_SUFFIX ".event-dir.catalog"

enum catalog_owner {
	CATALOG_OF_USER,
	CATALOG_OF_MACHINE,
};

/* Returns false if there is no such folder. PMC_CATALOG_DIR is the user's, and hides the machine's.
 */
bool catalog_path(char path[CATALOG_PATH_SIZE], enum catalog_owner owner,
		  const struct pmu_core *core, const char *suffix);

/* Whether there is a regular file at @path that the caller may rely on. */
bool catalog_file_is_trusted(const char *path, enum catalog_owner owner);

/* Returns 1, 0 if there is none to trust, or a negative errno. */
int catalog_load(struct pmu_catalog *out, enum catalog_owner owner, const struct pmu_core *core,
		 const char *suffix, struct error *error);

/* Leaves it empty. */
void catalog_unload(struct pmu_catalog *catalog);

/* The catalogs that one call of the library has needed, for each type of core. It starts as zeros.
 */
struct host_catalogs {
	struct pmu_vocabulary vocabulary;
	unsigned n;
	struct {
		uint64_t type; /* the model, and which of its cores */
		struct pmu_catalog catalog;
	} loaded[HOST_MAX_PMUS];
};

/* @out is empty if the core has no catalog, and lasts until host_catalogs_release(). */
int host_catalogs_get(struct host_catalogs *catalogs, const struct pmu_core *core,
		      const struct pmu_catalog **out, struct error *error);

/* Returns 1, 0 if the item is no metric on @core, or an error. A portable one has no @catalog. */
int host_catalogs_find_metric(struct host_catalogs *catalogs, const struct pmu_item *item,
			      const struct pmu_core *core, struct pmu_catalog_metric *out,
			      const struct pmu_catalog **catalog, struct error *error);

/* For parsing a list before the core is known. Its items point into @catalogs. */
const struct pmu_vocabulary *host_catalogs_vocabulary(struct host_catalogs *catalogs);

/*
 * For a list that failed with @failure, perhaps before it met a core. A misspelling is reported
 * ahead of the machine's state, so the names are tried on the caller's own core. Returns the errno.
 */
int host_catalogs_blame_names(struct host_catalogs *catalogs, const struct pmu_item *items,
			      unsigned n_items, int failure, struct error *error);

/* Closes them all. They are loaded again if they are needed again. */
void host_catalogs_release(struct host_catalogs *catalogs);
