/* Reads a catalog. The bytes may hold anything, so each offset and string is checked before use. */
#include "pmu/catalog-format.h"

#include <stdio.h>

#include "pmu/modifiers.h"

#define ABOUT_SLOT 0
#define FIRST_EVENT_SLOT 1

/* Intel's uncore events all start so. They outnumber the cores' ten to one, and are not stored. */
#define UNCORE_PREFIX "unc_"

static int refuse(struct error *error, const char *why)
{
	return error_set(error, PMC_CAUSE_BAD_CATALOG,
			 "the catalog of event names %s; run `pmcctl catalog` to rebuild it", why);
}

static int refuse_damage(struct error *error)
{
	return refuse(error, "is damaged");
}

const char *pmu_catalog_key(const struct pmu_core *core, char key[PMU_CATALOG_KEY_SIZE])
{
	if (core->style == PMU_STYLE_KERNEL)
		snprintf(key, PMU_CATALOG_KEY_SIZE, "midr-%08x", core->midr);
	else
		snprintf(key, PMU_CATALOG_KEY_SIZE, "%s-%u-%X-%X-%x", core->vendor, core->family,
			 core->model, core->stepping, core->hybrid_id);
	for (char *at = key; (at = strpbrk(at, " ./\\"));)
		*at = '_';
	return key;
}

static bool read_slot(const struct pmu_catalog *catalog, unsigned number, struct catalog_slot *slot)
{
	const void *bytes =
		catalog->fetch(catalog->file, catalog_slot_offset(number), sizeof(*slot));

	if (!bytes)
		return false;
	memcpy(slot, bytes, sizeof(*slot));
	return slot->checksum == catalog_slot_checksum(catalog->edition, number, slot) &&
	       slot->offset <= catalog->size && slot->size <= catalog->size - slot->offset;
}

/* Copies the record's numbers, and points each of @strings, which ends with NULL, at its text. */
static bool read_record(const struct pmu_catalog *catalog, const struct catalog_slot *slot,
			void *numbers, size_t numbers_size, const char **const *strings)
{
	const char *at = catalog->fetch(catalog->file, slot->offset, slot->size), *end;

	if (!at || slot->size < numbers_size ||
	    slot->record_checksum != catalog_hash(0, at, slot->size))
		return false;
	end = at + slot->size;
	memcpy(numbers, at, numbers_size);
	for (at += numbers_size; *strings; strings++, at++) {
		**strings = at;
		at = memchr(at, '\0', end - at);
		if (!at)
			return false;
	}
	return true;
}

static bool read_about(struct pmu_catalog *catalog, const char **key)
{
	struct pmu_catalog_about *about = &catalog->about;
	const char **const strings[] = {
		key,
		&about->origin,
		&about->event_dir,
		&about->libpfm_pmu,
		&about->note,
		&about->inputs,
		NULL,
	};
	struct catalog_about_record record;
	struct catalog_slot slot;

	if (!read_slot(catalog, ABOUT_SLOT, &slot) ||
	    !read_record(catalog, &slot, &record, sizeof(record), strings) ||
	    record.source > PMU_SOURCE_NONE)
		return false;
	about->source = record.source;
	about->stamp = record.stamp;
	return true;
}

static const void *fetch_from_memory(void *bytes, size_t offset, size_t size)
{
	(void)size;
	return (const char *)bytes + offset;
}

int pmu_catalog_open(struct pmu_catalog *out, const void *bytes, size_t size,
		     const struct pmu_core *core, struct error *error)
{
	char key[PMU_CATALOG_KEY_SIZE];

	return pmu_catalog_open_file(out, fetch_from_memory, (void *)bytes, size,
				     pmu_catalog_key(core, key), error);
}

int pmu_catalog_open_file(struct pmu_catalog *out, pmu_catalog_fetch *fetch, void *file,
			  size_t size, const char *wanted, struct error *error)
{
	struct pmu_catalog catalog = { fetch, file, size };
	struct catalog_header header;
	const void *start = size < sizeof(header) ? NULL : fetch(file, 0, sizeof(header));
	const char *key;

	if (!start)
		return refuse(error, "is cut short");
	memcpy(&header, start, sizeof(header));
	if (memcmp(header.magic, CATALOG_MAGIC, sizeof(header.magic)) != 0)
		return refuse_damage(error);
	if (header.version != CATALOG_VERSION)
		return refuse(error, "is from another version of pmcd");
	if (header.checksum != catalog_header_checksum(&header))
		return refuse_damage(error);
	if (header.size != size)
		return header.size > size ? refuse(error, "is cut short") : refuse_damage(error);
	if (UINT64_C(1) + header.n_events + header.n_metrics >
	    (size - sizeof(header)) / sizeof(struct catalog_slot))
		return refuse_damage(error);

	catalog.edition = header.edition;
	catalog.n_events = header.n_events;
	catalog.n_metrics = header.n_metrics;
	if (!read_about(&catalog, &key))
		return refuse_damage(error);
	if (strcmp(key, wanted) != 0)
		return refuse(error, "is for another type of core");
	*out = catalog;
	return 0;
}

static bool read_event(const struct pmu_catalog *catalog, const struct catalog_slot *slot,
		       struct pmu_catalog_event *out)
{
	const char **const strings[] = { &out->name, &out->description, &out->source, NULL };
	struct catalog_event_record record;

	if (!read_record(catalog, slot, &record, sizeof(record), strings) ||
	    record.rank > PMU_SOURCE_NONE || record.home > PMU_HOME_PART)
		return false;
	out->event =
		(struct pmu_event){ record.config, record.extra, record.counters, record.flags };
	out->counters_without_smt = record.counters_without_smt;
	out->msr = record.msr;
	out->rank = record.rank;
	out->home = record.home;
	out->deprecated = record.deprecated;
	out->listed = record.listed;
	return true;
}

static bool read_metric(const struct pmu_catalog *catalog, const struct catalog_slot *slot,
			struct pmu_catalog_metric *out)
{
	const char **const strings[] = {
		&out->name,  &out->expression,  &out->threshold,  &out->groups, &out->unit,
		&out->brief, &out->description, &out->constraint, NULL,
	};
	struct catalog_metric_record record;

	if (!read_record(catalog, slot, &record, sizeof(record), strings))
		return false;
	out->scale = record.scale;
	return true;
}

/* The slots of the events, or of the metrics. */
struct section {
	const struct pmu_catalog *catalog;
	unsigned first_slot, n;
};

static struct section events_of(const struct pmu_catalog *catalog)
{
	return (struct section){ catalog, FIRST_EVENT_SLOT, catalog->n_events };
}

static struct section metrics_of(const struct pmu_catalog *catalog)
{
	return (struct section){ catalog, FIRST_EVENT_SLOT + catalog->n_events,
				 catalog->n_metrics };
}

static bool read_slot_of(struct section section, unsigned index, struct catalog_slot *slot)
{
	return index < section.n && read_slot(section.catalog, section.first_slot + index, slot) &&
	       (slot->first == CATALOG_CHAIN_END || slot->first < section.n) &&
	       (slot->next == CATALOG_CHAIN_END || (slot->next > index && slot->next < section.n));
}

int pmu_catalog_event(const struct pmu_catalog *catalog, unsigned index,
		      struct pmu_catalog_event *out, struct error *error)
{
	struct catalog_slot slot;

	return read_slot_of(events_of(catalog), index, &slot) && read_event(catalog, &slot, out)
		       ? 0
		       : refuse_damage(error);
}

int pmu_catalog_metric(const struct pmu_catalog *catalog, unsigned index,
		       struct pmu_catalog_metric *out, struct error *error)
{
	struct catalog_slot slot;

	return read_slot_of(metrics_of(catalog), index, &slot) && read_metric(catalog, &slot, out)
		       ? 0
		       : refuse_damage(error);
}

int pmu_catalog_verify(const struct pmu_catalog *catalog, struct error *error)
{
	struct pmu_catalog_metric metric;
	struct pmu_catalog_event event;
	int r = 0;

	for (unsigned i = 0; r == 0 && i < catalog->n_events; i++)
		r = pmu_catalog_event(catalog, i, &event, error);
	for (unsigned i = 0; r == 0 && i < catalog->n_metrics; i++)
		r = pmu_catalog_metric(catalog, i, &metric, error);
	return r;
}

/* A walk over the slots whose names hash as one name does. */
struct chain {
	struct section section;
	uint32_t name_hash, index, next;
	struct catalog_slot slot;
	bool damaged;
};

static struct chain chain_of(struct section section, const char *name)
{
	struct chain chain = { section, catalog_name_hash(name), .next = CATALOG_CHAIN_END };

	if (section.n > 0) {
		chain.damaged = !read_slot_of(section, chain.name_hash % section.n, &chain.slot);
		chain.next = chain.slot.first;
	}
	return chain;
}

static bool chain_advance(struct chain *chain)
{
	while (!chain->damaged && chain->next != CATALOG_CHAIN_END) {
		chain->index = chain->next;
		chain->damaged = !read_slot_of(chain->section, chain->index, &chain->slot);
		chain->next = chain->slot.next;
		if (!chain->damaged && chain->slot.name_hash == chain->name_hash)
			return true;
	}
	return false;
}

/* For names that are alike: whether they also agree on where the umask's name starts. */
static bool split_alike(const char *a, const char *b)
{
	for (; *a; a++, b++)
		if (*a != *b && text_fold(*a) == '-' && !(strchr(".:", *a) && strchr(".:", *b)))
			return false;
	return true;
}

#define NO_MATCH UINT32_MAX

/* Lower is better: this core's before others', then the better source, then the closer spelling. */
static unsigned match_quality(const char *name, const struct pmu_catalog_event *event)
{
	bool loose;

	if (!text_alike(name, event->name))
		return NO_MATCH;
	/* LIKWID's underscores hide where the umask's name starts. But "A:B:inv" is not A.B_INV. */
	loose = !split_alike(name, event->name);
	if (loose && pmu_last_modifier(name))
		return NO_MATCH;
	return event->home << 8 | event->rank << 1 | loose;
}

static int find_uncore_by_prefix(const char *name, struct pmu_catalog_event *out)
{
	if (text_alike_length(name, UNCORE_PREFIX) < strlen(UNCORE_PREFIX))
		return 0;
	*out = (struct pmu_catalog_event){ name, "", "", PMU_SOURCE_NONE, PMU_HOME_UNCORE };
	return 1;
}

int pmu_catalog_find_event(const struct pmu_catalog *catalog, const char *name,
			   struct pmu_catalog_event *out, struct error *error)
{
	struct chain chain = chain_of(events_of(catalog), name);
	struct pmu_catalog_event event;
	unsigned best = NO_MATCH;
	const char *rival = NULL;

	while (chain_advance(&chain)) {
		unsigned quality;

		if (!read_event(catalog, &chain.slot, &event))
			return refuse_damage(error);
		quality = match_quality(name, &event);
		if (quality < best) {
			*out = event;
			best = quality;
			rival = NULL;
		} else if (quality == best && best != NO_MATCH &&
			   (event.event.config != out->event.config ||
			    event.event.extra != out->event.extra)) {
			rival = event.name;
		}
	}
	if (chain.damaged)
		return refuse_damage(error);
	if (rival)
		return error_set(error, PMC_CAUSE_BAD_EVENT,
				 "%s has both '%s' and '%s', which differ; write one as "
				 "`pmcctl list` does, or give its raw code",
				 out->source, out->name, rival);
	return best != NO_MATCH ? 1 : find_uncore_by_prefix(name, out);
}

int pmu_catalog_find_metric(const struct pmu_catalog *catalog, const char *name,
			    struct pmu_catalog_metric *out, unsigned *found, struct error *error)
{
	struct chain chain = chain_of(metrics_of(catalog), name);
	struct pmu_catalog_metric metric;

	while (chain_advance(&chain)) {
		if (!read_metric(catalog, &chain.slot, &metric))
			return refuse_damage(error);
		if (!text_alike(name, metric.name) || !split_alike(name, metric.name))
			continue;
		*out = metric;
		if (found)
			*found = chain.index;
		return 1;
	}
	return chain.damaged ? refuse_damage(error) : 0;
}
