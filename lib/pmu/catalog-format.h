/*
 * The layout of a catalog, for its reader and its writer. Any change takes a new version number.
 *
 *   header | a slot for "about", each event and each metric | the records that the slots point to
 *
 * A record is a struct of numbers, then its strings, each ending in NUL. The slots of a section are
 * also its hash table: slot i starts the chain of the names that hash to i. A slot has a checksum
 * of itself and its place, and one of its record, so nothing that a look-up relies on goes
 * unchecked, and it reads no record but those of its own name.
 */
#pragma once

#include <string.h>

#include "base/text.h"
#include "pmu/catalog.h"

#define CATALOG_MAGIC "pmcd-cat"
#define CATALOG_VERSION 1
#define CATALOG_CHAIN_END UINT32_MAX

struct catalog_header {
	char magic[8];
	uint32_t version; /* in the writer's byte order, so the other order is another version */
	uint32_t size;
	uint32_t n_events, n_metrics;
	uint64_t edition; /* a hash of the records, so that parts of two catalogs never pass as one
			   */
	uint64_t checksum;
};

struct catalog_slot {
	uint32_t offset, size;
	uint64_t record_checksum;
	uint32_t first, next; /* indexes in the section; a chain only ever goes up */
	uint32_t name_hash;
	uint32_t checksum;
};

/* Then the core's key, origin, event_dir, libpfm_pmu, note and inputs. */
struct catalog_about_record {
	uint64_t stamp, source;
};

/* Then name, description and source. */
struct catalog_event_record {
	uint64_t config, extra, counters, counters_without_smt;
	uint32_t msr;
	uint8_t flags, rank, home;
	uint8_t deprecated : 1, listed : 1, unused : 6;
};

/* Then name, expression, threshold, groups, unit, brief, description and constraint. */
struct catalog_metric_record {
	double scale;
};

static inline uint64_t catalog_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

/* It detects accidents, not forgery: the reader checks bounds whatever the checksums say. */
static inline uint64_t catalog_hash(uint64_t hash, const void *bytes, size_t size)
{
	const unsigned char *at = bytes;
	uint64_t word;

	hash = catalog_mix(hash, size + 1);
	for (; size >= sizeof(word); at += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		hash = catalog_mix(hash, word);
	}
	for (; size > 0; size--)
		hash = catalog_mix(hash, *at++);
	return hash;
}

static inline uint64_t catalog_header_checksum(const struct catalog_header *header)
{
	return catalog_hash(0, header, offsetof(struct catalog_header, checksum));
}

static inline uint32_t catalog_slot_checksum(uint64_t edition, unsigned number,
					     const struct catalog_slot *slot)
{
	return catalog_hash(catalog_mix(edition, number), slot,
			    offsetof(struct catalog_slot, checksum));
}

static inline size_t catalog_slot_offset(size_t number)
{
	return sizeof(struct catalog_header) + number * sizeof(struct catalog_slot);
}

/* Every spelling of a name has the same hash. Modulo the section's slots, it is the name's chain.
 */
static inline uint32_t catalog_name_hash(const char *name)
{
	uint64_t hash = 0;

	for (; *name; name++)
		hash = catalog_mix(hash, (unsigned char)text_fold(*name));
	return hash;
}
