/* An undo record, as it is and with every checksum put right, so that the parser sees it all. */
#include "daemon/undo-record.h"
#include "fuzz.h"
#include "models.h"

#define CHECKSUM_SIZE sizeof(" #01234567\n")

static bool some_core_may_write(uint32_t msr)
{
	static const struct pmu_core cores[] = {
		{ PMU_STYLE_INTEL, .version = 5 },
		{ PMU_STYLE_INTEL, .version = 6 },
		{ PMU_STYLE_AMD, .version = 0 },
		{ PMU_STYLE_AMD, .version = 2 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cores); i++)
		if (model_may_write(&cores[i], msr))
			return true;
	return false;
}

static void check(const char *text, size_t size)
{
	char once[UNDO_MAX_BYTES], twice[UNDO_MAX_BYTES];
	struct undo_record record;
	int r = undo_record_parse(&record, text, size);

	require(r >= 0 || r == -EPROTONOSUPPORT);
	if (r < 0)
		return;
	require(record.n_fields <= PMU_MAX_SETTINGS && record.rdpmc_before <= 2);
	require(!record.status_msr || some_core_may_write(record.status_msr));
	for (unsigned i = 0; i < record.n_fields; i++) {
		const struct undo_field *field = &record.fields[i];

		require(some_core_may_write(field->ours.msr));
		require(!field->ours.counter_msr || some_core_may_write(field->ours.counter_msr));
		require(!((field->before | field->ours.value) & ~field->ours.mask));
	}
	undo_record_format(&record, once);
	require(undo_record_parse(&record, once, strlen(once)) == 0);
	undo_record_format(&record, twice);
	require(strcmp(once, twice) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char sealed[UNDO_MAX_BYTES];
	size_t used = 0;

	check((const char *)data, size);
	for (size_t at = 0; at < size && used + CHECKSUM_SIZE < sizeof(sealed); at++) {
		size_t start = used;

		while (at < size && data[at] != '\n' && used + CHECKSUM_SIZE < sizeof(sealed))
			sealed[used++] = (char)data[at++];
		used += sprintf(sealed + used, " #%08x\n",
				undo_checksum(sealed + start, used - start));
	}
	check(sealed, used);
	return 0;
}
