/* Reads the text that `cpuid -r` prints. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "pmu/cpuid.h"

#define UTF8_BOM "\xef\xbb\xbf"
#define LONGEST_LINE 255
#define REMEDY "; save the output of `cpuid -r` again"

struct reader {
	struct cpuid_dump dump;
	const char *name;
	unsigned line;
	uint32_t seen_slots;
	uint8_t seen_cpus[CPUID_DUMP_MAX_CPUS / 8];
	struct error *error;
};

#define reject(reader, format, ...)                                                             \
	error_set((reader)->error, PMC_CAUSE_BAD_FILE, "%s:%u: " format REMEDY, (reader)->name, \
		  (reader)->line, ##__VA_ARGS__)

/* Leaves come in order, so a record that reaches the extended ones has lost no basic leaf. */
static int finish_cpu(struct reader *reader)
{
	const struct cpuid_dump_cpu *cpu;
	uint32_t seen = reader->seen_slots;

	if (reader->dump.n_cpus == 0)
		return 0;
	cpu = &reader->dump.cpus[reader->dump.n_cpus - 1];
	for (enum cpuid_slot slot = 0; slot < CPUID_SLOTS; slot++) {
		bool essential = slot == CPUID_VENDOR || slot == CPUID_SIGNATURE;
		bool cut_off = !(seen >> slot) && slot != CPUID_EXTENDED &&
			       (slot < CPUID_BRAND_0 || slot > CPUID_BRAND_2);
		/* AMD has nothing to go by but the extended leaves. */
		bool unread = slot == CPUID_EXTENDED && !(seen >> slot) &&
			      !cpuid_get(&cpu->leaves, CPUID_PERFMON).eax;

		if (!(seen & BIT(slot)) && cpuid_has(&cpu->leaves, slot) &&
		    (essential || cut_off || unread))
			return reject(reader, "CPU %u lacks leaf %#x, so the dump is cut short",
				      cpu->cpu, cpuid_addresses[slot].leaf);
	}
	return 0;
}

static int start_cpu(struct reader *reader, uint64_t number)
{
	struct cpuid_dump *dump = &reader->dump;
	int r = finish_cpu(reader);

	if (r < 0)
		return r;
	if (number >= CPUID_DUMP_MAX_CPUS)
		return reject(reader, "CPU numbers end at %u", CPUID_DUMP_MAX_CPUS - 1);
	if (reader->seen_cpus[number / 8] & BIT(number % 8))
		return reject(reader, "CPU %u appears twice", (unsigned)number);
	reader->seen_cpus[number / 8] |= BIT(number % 8);

	if (dump->n_cpus == 0 || count_bits(dump->n_cpus) == 1) {
		void *grown = reallocarray(dump->cpus, 2 * dump->n_cpus + 1, sizeof(*dump->cpus));

		if (!grown)
			return error_no_memory(reader->error);
		dump->cpus = grown;
	}
	dump->cpus[dump->n_cpus++] = (struct cpuid_dump_cpu){ .cpu = number };
	reader->seen_slots = 0;
	return 0;
}

static int read_heading(struct reader *reader, char *after_cpu)
{
	char *colon = strchr(after_cpu, ':');
	uint64_t number = 0;

	if (!colon || colon[1])
		return reject(reader, "expected 'CPU N:'");
	*colon = '\0';
	after_cpu = text_trim(after_cpu);
	if (*after_cpu && !text_to_number(after_cpu, &number))
		return reject(reader, "'%s' is not a CPU number", after_cpu);
	return start_cpu(reader, number);
}

static bool read_word(char **cursor, const char *label, size_t least_digits, uint32_t *out)
{
	const char *word = strtok_r(NULL, TEXT_SPACES ":=", cursor);
	uint64_t value;

	if (label) {
		if (!word || strcasecmp(word, label) != 0)
			return false;
		word = strtok_r(NULL, TEXT_SPACES ":=", cursor);
	}
	if (!word || strncasecmp(word, "0x", 2) != 0 || strlen(word) < 2 + least_digits ||
	    !text_to_hex(word, &value) || value > UINT32_MAX)
		return false;
	*out = value;
	return true;
}

static int read_leaf(struct reader *reader, char *cursor)
{
	struct cpuid_address address;
	struct cpuid_registers value;

	/* Registers have all eight digits, so that a line cut in the middle of one shows. */
	if (!read_word(&cursor, NULL, 1, &address.leaf) ||
	    !read_word(&cursor, NULL, 1, &address.subleaf) ||
	    !read_word(&cursor, "eax", 8, &value.eax) ||
	    !read_word(&cursor, "ebx", 8, &value.ebx) ||
	    !read_word(&cursor, "ecx", 8, &value.ecx) ||
	    !read_word(&cursor, "edx", 8, &value.edx) || strtok_r(NULL, TEXT_SPACES, &cursor))
		return reject(reader, "expected 'CPU N:' or '0xLEAF 0xSUBLEAF: eax=0x........ "
				      "ebx=0x........ ecx=0x........ edx=0x........'");
	if (reader->dump.n_cpus == 0)
		return reject(reader, "a leaf comes before the first 'CPU N:' line");

	for (enum cpuid_slot slot = 0; slot < CPUID_SLOTS; slot++) {
		struct cpuid_registers *kept =
			&reader->dump.cpus[reader->dump.n_cpus - 1].leaves.slot[slot];

		if (memcmp(&address, &cpuid_addresses[slot], sizeof(address)) != 0)
			continue;
		if (reader->seen_slots & BIT(slot) && memcmp(kept, &value, sizeof(value)) != 0)
			return reject(reader, "leaf %#x appears twice for one CPU", address.leaf);
		reader->seen_slots |= BIT(slot);
		*kept = value;
	}
	return 0;
}

static int read_line(struct reader *reader, const char *start, size_t length)
{
	char buffer[LONGEST_LINE + 1], *line;

	if (memchr(start, '\0', length))
		return reject(reader, "this is UTF-16 or binary, not plain text");
	if (length > LONGEST_LINE)
		return reject(reader, "the line is longer than %d bytes", LONGEST_LINE);
	memcpy(buffer, start, length);
	buffer[length] = '\0';
	line = text_trim(buffer);
	if (!*line || *line == '#')
		return 0;
	return strncasecmp(line, "CPU", 3) == 0 ? read_heading(reader, line + 3)
						: read_leaf(reader, line);
}

int cpuid_dump_parse(struct cpuid_dump *out, const char *name, const char *text, size_t size,
		     struct error *error)
{
	struct reader reader = { .name = name, .error = error };
	size_t at = size >= 3 && memcmp(text, UTF8_BOM, 3) == 0 ? 3 : 0;
	int r = 0;

	while (r == 0 && at < size) {
		const char *newline = memchr(text + at, '\n', size - at);
		size_t length = newline ? (size_t)(newline - text) - at : size - at;

		reader.line++;
		r = read_line(&reader, text + at, length);
		at += length + 1;
	}
	if (r == 0)
		r = finish_cpu(&reader);
	if (r == 0 && reader.dump.n_cpus == 0)
		r = error_set(error, PMC_CAUSE_BAD_FILE, "%s holds no CPU" REMEDY, name);
	if (r < 0)
		cpuid_dump_free(&reader.dump);
	else
		*out = reader.dump;
	return r;
}

void cpuid_dump_free(struct cpuid_dump *dump)
{
	free(dump->cpus);
	*dump = (struct cpuid_dump){ 0 };
}
