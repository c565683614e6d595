#include "undo-record.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define LONGEST_LINE 160
#define MAX_NUMBERS 5
#define CHECKSUM_DIGITS 8

uint32_t undo_checksum(const char *text, size_t length)
{
	uint32_t hash = 0x811c9dc5;

	for (size_t i = 0; i < length; i++)
		hash = (hash ^ (unsigned char)text[i]) * 0x01000193;
	return hash;
}

static void add_line(char *text, const char *keyword, const uint64_t *numbers, unsigned n)
{
	size_t start = strlen(text);

	text_append(text, UNDO_MAX_BYTES, "%s", keyword);
	for (unsigned i = 0; i < n; i++)
		text_append(text, UNDO_MAX_BYTES, " %" PRIx64, numbers[i]);
	text_append(text, UNDO_MAX_BYTES, " #%08x\n",
		    undo_checksum(text + start, strlen(text) - start));
}

void undo_record_format(const struct undo_record *record, char text[UNDO_MAX_BYTES])
{
	text[0] = '\0';
	add_line(text, "pmcd-undo", (uint64_t[]){ UNDO_VERSION }, 1);
	if (record->has_watchdog)
		add_line(text, "watchdog", (uint64_t[]){ record->watchdog_removed }, 1);
	for (unsigned i = 0; i < record->n_fields; i++) {
		const struct undo_field *field = &record->fields[i];

		add_line(text, "field",
			 (uint64_t[]){ field->ours.msr, field->ours.mask, field->before,
				       field->ours.value, field->ours.counter_msr },
			 5);
	}
	if (record->has_metrics)
		add_line(text, "metrics", NULL, 0);
	if (record->status_msr)
		add_line(text, "status", (uint64_t[]){ record->status_msr, record->status_bits },
			 2);
	if (record->has_rdpmc)
		add_line(text, "rdpmc", (uint64_t[]){ record->rdpmc_before }, 1);
}

enum role {
	CONTROL,
	COUNTER,
	STATUS
};

static bool has_role(uint64_t msr, enum role role)
{
	/* clang-format off */
	static const struct {
		enum role role;
		uint32_t first, last, step;
	} ranges[] = {
		{ CONTROL, MSR_PERFEVTSEL(0), MSR_PERFEVTSEL(9), 1 },
		{ CONTROL, MSR_V6_PERFEVTSEL(0), MSR_V6_PERFEVTSEL(15), 4 },
		{ CONTROL, MSR_FIXED_CTR_CTRL, MSR_FIXED_CTR_CTRL, 1 },
		{ CONTROL, MSR_OFFCORE_RSP_0, MSR_OFFCORE_RSP_1, 1 },
		{ CONTROL, MSR_LOAD_LATENCY, MSR_FRONTEND, 1 },
		{ CONTROL, MSR_AMD_LEGACY_SELECT(0), MSR_AMD_LEGACY_SELECT(3), 1 },
		{ CONTROL, MSR_AMD_SELECT(0), MSR_AMD_SELECT(5), 2 },
		{ COUNTER, 0, 0, 1 },
		{ COUNTER, MSR_PMC(0), MSR_PMC(9), 1 },
		{ COUNTER, MSR_V6_PMC(0), MSR_V6_PMC(15), 4 },
		{ COUNTER, MSR_FIXED_CTR(0), MSR_FIXED_CTR(6), 1 },
		{ COUNTER, MSR_V6_FIXED_CTR(0), MSR_V6_FIXED_CTR(6), 4 },
		{ COUNTER, MSR_AMD_LEGACY_COUNTER(0), MSR_AMD_LEGACY_COUNTER(3), 1 },
		{ COUNTER, MSR_AMD_COUNTER(0), MSR_AMD_COUNTER(5), 2 },
		{ STATUS, MSR_GLOBAL_OVF_CTRL, MSR_GLOBAL_OVF_CTRL, 1 },
		{ STATUS, MSR_AMD_GLOBAL_STATUS_CLEAR, MSR_AMD_GLOBAL_STATUS_CLEAR, 1 },
	};
	/* clang-format on */

	for (size_t i = 0; i < ARRAY_SIZE(ranges); i++)
		if (ranges[i].role == role && msr >= ranges[i].first && msr <= ranges[i].last &&
		    (msr - ranges[i].first) % ranges[i].step == 0)
			return true;
	return false;
}

static bool take_field(struct undo_record *record, const uint64_t *number)
{
	uint64_t msr = number[0], mask = number[1], before = number[2], ours = number[3],
		 counter = number[4];

	if (record->n_fields == ARRAY_SIZE(record->fields) || !has_role(msr, CONTROL) ||
	    !has_role(counter, COUNTER) || (before | ours) & ~mask)
		return false;
	record->fields[record->n_fields++] =
		(struct undo_field){ { msr, counter, mask, ours }, before };
	return true;
}

/* Returns 1 for a sound line, 0 for another, or -EPROTONOSUPPORT. */
static int take_entry(struct undo_record *record, const char *keyword, const uint64_t *number,
		      unsigned n)
{
	if (strcmp(keyword, "pmcd-undo") == 0 && n == 1)
		return number[0] == UNDO_VERSION ? 1 : -EPROTONOSUPPORT;
	if (strcmp(keyword, "field") == 0 && n == 5)
		return take_field(record, number);

	if (strcmp(keyword, "watchdog") == 0 && n == 1) {
		record->has_watchdog = true;
		record->watchdog_removed = number[0];
	} else if (strcmp(keyword, "metrics") == 0 && n == 0) {
		record->has_metrics = true;
	} else if (strcmp(keyword, "status") == 0 && n == 2 && has_role(number[0], STATUS)) {
		record->status_msr = number[0];
		record->status_bits = number[1];
	} else if (strcmp(keyword, "rdpmc") == 0 && n == 1 && number[0] <= 2) {
		record->has_rdpmc = true;
		record->rdpmc_before = number[0];
	} else {
		return 0;
	}
	return 1;
}

static int take_line(struct undo_record *record, const char *start, size_t length)
{
	char line[LONGEST_LINE], *rest = line, *keyword, *mark;
	uint64_t numbers[MAX_NUMBERS], stated;
	unsigned n = 0;

	if (length >= sizeof(line) || memchr(start, '\0', length))
		return 0;
	memcpy(line, start, length);
	line[length] = '\0';
	mark = strstr(line, " #");
	if (!mark || strlen(mark + 2) != CHECKSUM_DIGITS || !text_to_hex(mark + 2, &stated) ||
	    stated != undo_checksum(line, mark - line))
		return 0;

	*mark = '\0';
	keyword = strsep(&rest, " ");
	while (rest)
		if (n == MAX_NUMBERS || !text_to_hex(strsep(&rest, " "), &numbers[n++]))
			return 0;
	return take_entry(record, keyword, numbers, n);
}

int undo_record_parse(struct undo_record *record, const char *text, size_t size)
{
	int n_unsound = 0;

	*record = (struct undo_record){ 0 };
	for (size_t at = 0; at < size;) {
		const char *newline = memchr(text + at, '\n', size - at);
		size_t length = newline ? (size_t)(newline - text) - at : size - at;
		int r = take_line(record, text + at, length);

		if (r < 0)
			return r;
		n_unsound += r == 0;
		at += length + 1;
	}
	return n_unsound;
}
