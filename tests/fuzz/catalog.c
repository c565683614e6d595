/*
 * A catalog's bytes, as they are and with their checksums made right, so that the input reaches
 * what lies behind those. Its names then go through the grammar.
 */
#include "fuzz.h"
#include "pmu/catalog-format.h"
#include "pmu/lookup.h"

static void seal(unsigned char *bytes, size_t size)
{
	struct catalog_header header;
	struct catalog_slot slot;
	uint64_t n_slots;

	if (size < sizeof(header))
		return;
	memcpy(&header, bytes, sizeof(header));
	memcpy(header.magic, CATALOG_MAGIC, sizeof(header.magic));
	header.version = CATALOG_VERSION;
	header.size = size;
	header.checksum = catalog_header_checksum(&header);
	memcpy(bytes, &header, sizeof(header));
	n_slots = UINT64_C(1) + header.n_events + header.n_metrics;
	for (unsigned i = 0; i < n_slots && catalog_slot_offset(i + 1) <= size; i++) {
		memcpy(&slot, bytes + catalog_slot_offset(i), sizeof(slot));
		if (slot.offset <= size && slot.size <= size - slot.offset)
			slot.record_checksum = catalog_hash(0, bytes + slot.offset, slot.size);
		slot.checksum = catalog_slot_checksum(header.edition, i, &slot);
		memcpy(bytes + catalog_slot_offset(i), &slot, sizeof(slot));
	}
}

static int find(void *lookup, const char *name, struct pmu_event *event, struct error *error)
{
	struct pmu_catalog_event found;

	return pmu_lookup_name(lookup, name, &found, event, error);
}

static void use_name(const struct pmu_catalog *catalog, const char *name, bool verified)
{
	struct pmu_lookup lookup = { catalog, fuzz_core(0), "ask" };
	const struct pmu_vocabulary vocabulary = { find, &lookup, lookup.core };
	struct pmu_event event;
	struct pmu_item item;
	struct error error;

	if (pmu_item_parse(&item, name, &vocabulary, &error) < 0) {
		require_line(error.text);
		require(!verified || error.cause != PMC_CAUSE_BAD_CATALOG);
	} else if (!pmu_item_is_topdown(&item) &&
		   pmu_item_resolve(&item, lookup.core, &event, &error) == 0) {
		fuzz_plan(lookup.core, &event, 1, &error);
	}
}

static void read_all(const unsigned char *bytes, size_t size)
{
	struct pmu_catalog_metric metric;
	struct pmu_catalog_event event;
	struct pmu_catalog catalog;
	struct error error;
	bool verified;

	if (pmu_catalog_open(&catalog, bytes, size, fuzz_core(0), &error) < 0) {
		require_line(error.text);
		return;
	}
	verified = pmu_catalog_verify(&catalog, &error) == 0;
	use_name(&catalog, "absent.name", verified);
	for (unsigned i = 0; i < catalog.n_events; i++) {
		if (pmu_catalog_event(&catalog, i, &event, &error) == 0)
			use_name(&catalog, event.name, verified);
		else
			require(!verified);
	}
	for (unsigned i = 0; i < catalog.n_metrics; i++)
		if (pmu_catalog_metric(&catalog, i, &metric, &error) < 0 ||
		    pmu_catalog_find_metric(&catalog, metric.name, &metric, NULL, &error) < 0)
			require(!verified);
		else
			require(strlen(metric.constraint) < size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) unsigned char *copy = malloc(MAX(size, 1));

	require(copy);
	memcpy(copy, data, size);
	read_all(copy, size);
	seal(copy, size);
	read_all(copy, size);
	return 0;
}
