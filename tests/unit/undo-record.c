#include "undo-record.h"

#include "sys/files.h"
#include "unit.h"

static const struct undo_record sample = {
	.has_watchdog = true,
	.watchdog_removed = true,
	.has_metrics = true,
	.has_rdpmc = true,
	.rdpmc_before = 1,
	.status_msr = 0x390,
	.status_bits = 0x1000800000003,
	.n_fields = 5,
	.fields = { { { 0x1a6, 0, UINT64_MAX, 0x10001 }, 0x8000 },
		    { { 0x186, 0xc1, UINT64_MAX, 0x41012a }, 0x1300c4 },
		    { { 0x1905, 0x1904, UINT64_MAX, 0x4110d1 }, 0 },
		    { { 0xc0010202, 0xc0010203, UINT64_MAX, 0x100411ea0 }, 0 },
		    { { 0x38d, 0x30c, 0xf000, 0x2000 }, 0 } },
};

static const char *text_of(const struct undo_record *record, char text[UNDO_MAX_BYTES])
{
	undo_record_format(record, text);
	return text;
}

static int parse_line(struct undo_record *record, const char *line)
{
	char text[256];

	return undo_record_parse(record, text,
				 snprintf(text, sizeof(text), "%s #%08x\n", line,
					  undo_checksum(line, strlen(line))));
}

TEST(first_releases_record_keeps_its_meaning)
{
	char read[UNDO_MAX_BYTES], expected[UNDO_MAX_BYTES];
	CLEANUP(freep) char *text = NULL;
	struct undo_record record;
	size_t size;

	assert_int_equal(file_load(SAMPLES "/1/undo", UNDO_MAX_BYTES, &text, &size, NULL), 0);
	assert_int_equal(undo_record_parse(&record, text, size), 0);
	assert_string_equal(text_of(&record, read), text_of(&sample, expected));
	assert_memory_equal(record.fields, sample.fields, sample.n_fields * sizeof(*sample.fields));
}

TEST(record_only_grows_and_the_largest_fits)
{
	struct undo_record record = { .has_watchdog = true }, read;
	char first[UNDO_MAX_BYTES], later[UNDO_MAX_BYTES];

	text_of(&record, first);
	while (record.n_fields < PMU_MAX_SETTINGS)
		record.fields[record.n_fields++] =
			(struct undo_field){ { 0xc001020a, 0xc001020b, UINT64_MAX, UINT64_MAX },
					     UINT64_MAX };
	record.has_rdpmc = true;
	assert_memory_equal(text_of(&record, later), first, strlen(first));
	assert_int_equal(undo_record_parse(&read, later, strlen(later)), 0);
	assert_true(read.n_fields == PMU_MAX_SETTINGS && read.has_rdpmc);
}

TEST(record_torn_anywhere_gives_its_whole_lines)
{
	char text[UNDO_MAX_BYTES], read[UNDO_MAX_BYTES];
	size_t header = strcspn(text_of(&sample, text), "\n") + 1, whole = header;

	for (size_t size = header; size < strlen(text); size++) {
		struct undo_record record;
		int n_unsound = undo_record_parse(&record, text, size);

		whole = text[size] == '\n' ? size + 1 : whole;
		assert_int_equal(n_unsound, size > whole);
		assert_int_equal(strlen(text_of(&record, read)), whole);
		assert_memory_equal(read, text, whole);
	}
}

TEST(no_flipped_bit_changes_what_a_line_says)
{
	char text[UNDO_MAX_BYTES], damaged[UNDO_MAX_BYTES], read[UNDO_MAX_BYTES];
	size_t size = strlen(text_of(&sample, text));

	for (size_t bit = 0; bit < 8 * size; bit++) {
		struct undo_record record;

		memcpy(damaged, text, size);
		damaged[bit / 8] ^= (char)BIT(bit % 8);
		assert_in_range(undo_record_parse(&record, damaged, size), 0, 2);
		text_of(&record, read);
		for (char *rest = read; *rest;) {
			const char *line = strsep(&rest, "\n");

			assert_contains(text, line);
		}
	}
}

TEST(only_the_pmus_registers_are_accepted)
{
	static const char *const lines[] = {
		"field c0000082 ff 0 1 0",
		"field 186 ff 0 1 c0000082",
		"field 100000186 ff 0 1 c1",
		"field c1 ff 0 1 c1",
		"field 38d f 10 2 309",
		"field 38d f 0 12 309",
		"field 186 ff 0 1",
		"field 186 ff 0 1 c1 0",
		"status 1a0 1",
		"rdpmc 3",
		"reboot",
	};
	struct undo_record record;

	assert_int_equal(parse_line(&record, "field 186 ff 0 1 c1"), 0);
	FOR_EACH_ROW(line, lines) {
		assert_int_equal(parse_line(&record, *line), 1);
		assert_true(!record.n_fields && !record.status_msr && !record.has_rdpmc);
	}
	assert_int_equal(parse_line(&record, "pmcd-undo ffff"), -EPROTONOSUPPORT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(first_releases_record_keeps_its_meaning),
		cmocka_unit_test(record_only_grows_and_the_largest_fits),
		cmocka_unit_test(record_torn_anywhere_gives_its_whole_lines),
		cmocka_unit_test(no_flipped_bit_changes_what_a_line_says),
		cmocka_unit_test(only_the_pmus_registers_are_accepted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
