/*
 * A catalog is one type of core's event names and metrics, as a flat file that pmcctl compiles and
 * that anyone can read. This is its reader, which works on the bytes in place and allocates
 * nothing.
 *
 * A look-up checks only the few records that it touches, so its cost does not grow with the file.
 * Any call can therefore find damage, and then fails with -ENOENT and PMC_CAUSE_BAD_CATALOG. None
 * does once pmu_catalog_verify() has passed. Every string points into the bytes, and is never NULL.
 */
#pragma once

#include "pmu/event.h"

/* Best first. */
enum pmu_catalog_source {
	PMU_SOURCE_EVENT_DIR,
	PMU_SOURCE_PERF,
	PMU_SOURCE_DOWNLOAD,
	PMU_SOURCE_LIBPFM,
	PMU_SOURCE_NONE,
};

/* Where a catalog came from. Its paths are as the system has them, so escape them for printing. */
struct pmu_catalog_about {
	enum pmu_catalog_source source; /* the best one that knew the core */
	const char *origin;             /* that source's path or URL */
	const char *event_dir;  /* the folder that was offered, even if it lacked the core */
	const char *libpfm_pmu; /* libpfm4's name for the core */
	const char *note;       /* why a better source gave nothing */
	const char *inputs;     /* the files that it was made from, one a line */
	uint64_t stamp;         /* a hash of their sizes and times */
};

/* Gives that part of a file, for as long as the catalog is in use; or NULL. */
typedef const void *pmu_catalog_fetch(void *file, size_t offset, size_t size);

struct pmu_catalog {
	pmu_catalog_fetch *fetch;
	void *file;
	size_t size; /* 0 if there is no catalog */
	uint64_t edition;
	unsigned n_events, n_metrics;
	struct pmu_catalog_about about;
};

#define PMU_CATALOG_EMPTY ((struct pmu_catalog){ .about = { PMU_SOURCE_NONE, "", "", "", "", "" } })

enum pmu_event_home {
	PMU_HOME_THIS_CORE,
	PMU_HOME_OTHER_CORE, /* a hybrid's other type of core has it; only the name is kept */
	PMU_HOME_UNCORE,     /* it is counted outside the cores; only the name is kept */
	PMU_HOME_PART, /* "EVENT+UMASK": no event, but the bits that the umask adds to others of
			  EVENT */
};

struct pmu_catalog_event {
	const char *name, *description;
	const char *source; /* as shown to users: "perf", "libpfm4", or a table's file name */
	enum pmu_catalog_source rank;
	enum pmu_event_home home;
	struct pmu_event event;        /* with the counters that its table allows */
	uint64_t counters_without_smt; /* those on an older core with all eight counters, or 0 */
	uint32_t msr;                  /* the second register that its table names, or 0 */
	bool deprecated;               /* or, in libpfm4, an alias of another name */
	bool listed; /* false for a name that only fills a gap in a better source */
};

/* The fields of Linux's tables. A string that the table lacks is empty. */
struct pmu_catalog_metric {
	const char *name;
	const char *expression, *threshold; /* in perf's dialect */
	const char *groups;                 /* separated by ';' */
	double scale;                       /* ScaleUnit "100%" is 100 and "%". Without one, 1 */
	const char *unit;
	const char *brief, *description;
	const char *constraint; /* such as "NO_GROUP_EVENTS" */
};

#define PMU_CATALOG_MAX_BYTES (64u << 20)
#define PMU_CATALOG_KEY_SIZE 64

/* Names a type of core, in letters that suit a file name. Returns @key. */
const char *pmu_catalog_key(const struct pmu_core *core, char key[PMU_CATALOG_KEY_SIZE]);

/* Refuses bytes that are cut short, of another version, or for another type of core. */
int pmu_catalog_open(struct pmu_catalog *out, const void *bytes, size_t size,
		     const struct pmu_core *core, struct error *error);

/* The same, for a file that is not in memory. @wanted is the core's pmu_catalog_key(). */
int pmu_catalog_open_file(struct pmu_catalog *out, pmu_catalog_fetch *fetch, void *file,
			  size_t size, const char *wanted, struct error *error);

/* Checks every record. */
int pmu_catalog_verify(const struct pmu_catalog *catalog, struct error *error);

/* By index, from 0 to n_events - 1 or n_metrics - 1, in the order of their tables. */
int pmu_catalog_event(const struct pmu_catalog *catalog, unsigned index,
		      struct pmu_catalog_event *out, struct error *error);
int pmu_catalog_metric(const struct pmu_catalog *catalog, unsigned index,
		       struct pmu_catalog_metric *out, struct error *error);

/*
 * Finds an event by its name without modifiers, in any case and any tool's punctuation. Returns 1,
 * 0 for an unknown name, or a negative errno: -EINVAL if it could mean two different events.
 * Look at @out->home: an uncore event's name is found too.
 */
int pmu_catalog_find_event(const struct pmu_catalog *catalog, const char *name,
			   struct pmu_catalog_event *out, struct error *error);

/* In any case. Returns 1 and the metric's index in @found, which may be NULL; 0; or an errno. */
int pmu_catalog_find_metric(const struct pmu_catalog *catalog, const char *name,
			    struct pmu_catalog_metric *out, unsigned *found, struct error *error);

/* What a catalog is written from. */
struct pmu_catalog_contents {
	struct pmu_catalog_about about;
	struct pmu_catalog_event *events;
	struct pmu_catalog_metric *metrics;
	unsigned n_events, n_metrics;
};

/* Gives the file's bytes, to be freed. A NULL string is written as an empty one. */
int pmu_catalog_write(const struct pmu_catalog_contents *contents, const struct pmu_core *core,
		      void **bytes, size_t *size, struct error *error);
