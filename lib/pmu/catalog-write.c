/* Writes a catalog in two passes over the contents: one to measure the file, and one to fill it. */
#include "pmu/catalog-format.h"

struct writer {
	unsigned char *bytes; /* NULL while measuring */
	size_t used;
	unsigned n_slots;
};

static struct catalog_slot *slot_at(const struct writer *writer, unsigned number)
{
	return (struct catalog_slot *)(writer->bytes + catalog_slot_offset(number));
}

static void put(struct writer *writer, const void *bytes, size_t size)
{
	if (writer->bytes)
		memcpy(writer->bytes + writer->used, bytes, size);
	writer->used += size;
}

static void put_record(struct writer *writer, const void *numbers, size_t numbers_size,
		       const char *const *strings, size_t n_strings)
{
	size_t start = writer->used;

	put(writer, numbers, numbers_size);
	for (size_t i = 0; i < n_strings; i++)
		put(writer, strings[i] ? strings[i] : "", strings[i] ? strlen(strings[i]) + 1 : 1);
	if (writer->bytes)
		*slot_at(writer, writer->n_slots) = (struct catalog_slot){
			.offset = start,
			.size = writer->used - start,
			.record_checksum =
				catalog_hash(0, writer->bytes + start, writer->used - start),
			.first = CATALOG_CHAIN_END,
			.next = CATALOG_CHAIN_END,
		};
	writer->n_slots++;
}

static void put_about(struct writer *writer, const struct pmu_catalog_about *about, const char *key)
{
	const struct catalog_about_record record = { about->stamp, about->source };
	const char *const strings[] = {
		key, about->origin, about->event_dir, about->libpfm_pmu, about->note, about->inputs,
	};

	put_record(writer, &record, sizeof(record), strings, ARRAY_SIZE(strings));
}

static void put_event(struct writer *writer, const struct pmu_catalog_event *event)
{
	const char *const strings[] = { event->name, event->description, event->source };
	const struct catalog_event_record record = {
		.config = event->event.config,
		.extra = event->event.extra,
		.counters = event->event.counters,
		.counters_without_smt = event->counters_without_smt,
		.msr = event->msr,
		.flags = event->event.flags,
		.rank = event->rank,
		.home = event->home,
		.deprecated = event->deprecated,
		.listed = event->listed,
	};

	put_record(writer, &record, sizeof(record), strings, ARRAY_SIZE(strings));
}

static void put_metric(struct writer *writer, const struct pmu_catalog_metric *metric)
{
	const struct catalog_metric_record record = { metric->scale };
	const char *const strings[] = {
		metric->name, metric->expression, metric->threshold,   metric->groups,
		metric->unit, metric->brief,      metric->description, metric->constraint,
	};

	put_record(writer, &record, sizeof(record), strings, ARRAY_SIZE(strings));
}

static void put_records(struct writer *writer, const struct pmu_catalog_contents *contents,
			const char *key)
{
	writer->n_slots = 0;
	writer->used = catalog_slot_offset((size_t)1 + contents->n_events + contents->n_metrics);
	put_about(writer, &contents->about, key);
	for (unsigned i = 0; i < contents->n_events; i++)
		put_event(writer, &contents->events[i]);
	for (unsigned i = 0; i < contents->n_metrics; i++)
		put_metric(writer, &contents->metrics[i]);
}

/* From the last to the first, so that each chain runs in the order of the tables. */
static void link_section(struct writer *writer, unsigned first_slot, unsigned n, size_t name_at)
{
	struct catalog_slot *slots = slot_at(writer, first_slot);

	for (unsigned i = n; i-- > 0;) {
		const char *name = (const char *)writer->bytes + slots[i].offset + name_at;
		struct catalog_slot *head;

		slots[i].name_hash = catalog_name_hash(name);
		head = &slots[slots[i].name_hash % n];
		slots[i].next = head->first;
		head->first = i;
	}
}

static void seal(struct writer *writer, const struct pmu_catalog_contents *contents)
{
	struct catalog_header header = {
		.version = CATALOG_VERSION,
		.size = writer->used,
		.n_events = contents->n_events,
		.n_metrics = contents->n_metrics,
		.edition = catalog_hash(0, writer->bytes, writer->used),
	};

	memcpy(header.magic, CATALOG_MAGIC, sizeof(header.magic));
	header.checksum = catalog_header_checksum(&header);
	memcpy(writer->bytes, &header, sizeof(header));
	for (unsigned i = 0; i < writer->n_slots; i++)
		slot_at(writer, i)->checksum =
			catalog_slot_checksum(header.edition, i, slot_at(writer, i));
}

int pmu_catalog_write(const struct pmu_catalog_contents *contents, const struct pmu_core *core,
		      void **bytes, size_t *size, struct error *error)
{
	char key[PMU_CATALOG_KEY_SIZE];
	struct writer writer = { 0 };

	put_records(&writer, contents, pmu_catalog_key(core, key));
	if (writer.used > PMU_CATALOG_MAX_BYTES)
		return error_set(error, PMC_CAUSE_BAD_FILE,
				 "the tables make a catalog larger than the limit of %u MiB; check "
				 "that they are the right ones",
				 PMU_CATALOG_MAX_BYTES >> 20);
	writer.bytes = calloc(1, writer.used);
	if (!writer.bytes)
		return error_no_memory(error);
	put_records(&writer, contents, key);
	link_section(&writer, 1, contents->n_events, sizeof(struct catalog_event_record));
	link_section(&writer, 1 + contents->n_events, contents->n_metrics,
		     sizeof(struct catalog_metric_record));
	seal(&writer, contents);
	*bytes = writer.bytes;
	*size = writer.used;
	return 0;
}
