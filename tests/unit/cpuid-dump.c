#include <ctype.h>

#include "base/text.h"
#include "unit.h"

#define DUMP_SIZE 8192
#define LEAF_0 "0x00000000 0x00: eax=0x00000001 ebx=0x756e6547 ecx=0x6c65746e edx=0x49656e69\n"

static void print_dump(char text[DUMP_SIZE], const char *model, const char *line_end)
{
	for (unsigned cpu = 0; cpu < 2; cpu++) {
		struct cpuid_leaves leaves;

		assert_true(model_leaves(model, cpu, &leaves));
		text_append(text, DUMP_SIZE, "CPU %u:%s", cpu, line_end);
		for (enum cpuid_slot slot = 0; slot < CPUID_SLOTS; slot++) {
			const struct cpuid_registers *value = &leaves.slot[slot];

			if (cpuid_has(&leaves, slot))
				text_append(text, DUMP_SIZE,
					    "   0x%08x 0x%02x: eax=0x%08x ebx=0x%08x ecx=0x%08x "
					    "edx=0x%08x%s",
					    cpuid_addresses[slot].leaf,
					    cpuid_addresses[slot].subleaf, value->eax, value->ebx,
					    value->ecx, value->edx, line_end);
		}
	}
}

static void assert_reads_as(const char *text, const char *model)
{
	struct cpuid_dump dump;
	struct error error;

	require(cpuid_dump_parse(&dump, "dump", text, strlen(text), &error) == 0, "%s", error.text);
	assert_int_equal(dump.n_cpus, 2);
	for (unsigned cpu = 0; cpu < 2; cpu++) {
		struct cpuid_leaves leaves;

		assert_true(model_leaves(model, cpu, &leaves));
		assert_int_equal(dump.cpus[cpu].cpu, cpu);
		assert_memory_equal(&dump.cpus[cpu].leaves, &leaves, sizeof(leaves));
	}
	cpuid_dump_free(&dump);
}

TEST(saved_in_any_way)
{
	static const char *const line_ends[] = { "\n", "\r\n", " \t\n\n", "\n# a note\n" };

	for (const char *const *model = model_names; *model; model++) {
		FOR_EACH_ROW(line_end, line_ends) {
			char text[DUMP_SIZE] = "\xef\xbb\xbf";

			print_dump(text, *model, *line_end);
			assert_reads_as(text + 3, *model);
			assert_reads_as(text, *model);
			for (char *letter = text + 3; *letter; letter++)
				*letter = (char)(isupper(*letter) ? tolower(*letter)
								  : toupper(*letter));
			assert_reads_as(text_trim(text), *model);
		}
	}
}

/* The brand is only a label, and dumps often leave it out. */
static void assert_same_pmu(const struct cpuid_dump_cpu *read, const char *model, size_t size)
{
	struct cpuid_leaves leaves;
	struct pmu_core got, whole;

	assert_true(model_leaves(model, read->cpu, &leaves));
	pmu_core_decode(&whole, &leaves);
	pmu_core_decode(&got, &read->leaves);
	require(got.style == whole.style && got.uarch == whole.uarch && got.kind == whole.kind &&
			got.version == whole.version && got.counters == whole.counters &&
			got.unusable == whole.unusable && got.gp_width == whole.gp_width &&
			got.architectural == whole.architectural &&
			got.config_bits == whole.config_bits && got.model == whole.model,
		"%s cut to %zu bytes describes another PMU", model, size);
}

TEST(cut_at_every_byte)
{
	for (const char *const *model = model_names; *model; model++) {
		char text[DUMP_SIZE] = "";
		unsigned lines = 1;

		print_dump(text, *model, "\n");
		for (size_t size = 1; text[size]; size++) {
			struct cpuid_dump dump;
			struct error error;
			char place[32];

			if (cpuid_dump_parse(&dump, "dump", text, size, &error) == 0) {
				for (unsigned i = 0; i < dump.n_cpus; i++)
					assert_same_pmu(&dump.cpus[i], *model, size);
				cpuid_dump_free(&dump);
			} else {
				snprintf(place, sizeof(place), "dump:%u: ", lines);
				assert_contains(error.text, place);
			}
			lines += text[size - 1] == '\n';
		}
	}
}

TEST(refusals_name_the_line)
{
	static const char *const rows[][2] = {
		{ "", "holds no CPU" },
		{ LEAF_0, "dump:1: a leaf comes before" },
		{ "CPU 0:\n" LEAF_0, "dump:2: CPU 0 lacks leaf 0x1" },
		{ "\n\nCPU x:\n", "dump:3: 'x' is not a CPU number" },
		{ "CPU 8192:\n", "dump:1: CPU numbers end at 8191" },
		{ "CPU 0:\n   vendor_id = \"GenuineIntel\"\n", "`cpuid -r`" },
		{ "CPU 0:\n0x0 0x0: eax=0x100000000 ebx=0x00000000 ecx=0x00000000 edx=0x00000000\n",
		  "dump:2: expected" },
		{ "CPU 0:\n" LEAF_0
		  "0x0 0x0: eax=0x00000002 ebx=0x00000000 ecx=0x00000000 edx=0x00000000\n",
		  "dump:3: leaf 0 appears twice" },
	};
	char twice[DUMP_SIZE] = "", long_line[4096];
	struct cpuid_dump dump;
	struct error error;

	FOR_EACH_ROW(row, rows) {
		assert_int_equal(
			cpuid_dump_parse(&dump, "dump", (*row)[0], strlen((*row)[0]), &error),
			-EINVAL);
		assert_contains(error.text, (*row)[1]);
	}
	print_dump(twice, "zen2", "\n");
	print_dump(twice, "zen2", "\n");
	assert_int_equal(cpuid_dump_parse(&dump, "dump", twice, strlen(twice), &error), -EINVAL);
	assert_contains(error.text, "CPU 0 appears twice");
	assert_int_equal(cpuid_dump_parse(&dump, "dump",
					  "\xff\xfe"
					  "C\0P\0U\0",
					  8, &error),
			 -EINVAL);
	assert_contains(error.text, "UTF-16");
	memset(long_line, 'x', sizeof(long_line));
	assert_int_equal(cpuid_dump_parse(&dump, "dump", long_line, sizeof(long_line), &error),
			 -EINVAL);
	assert_contains(error.text, "longer than");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(saved_in_any_way),
		cmocka_unit_test(cut_at_every_byte),
		cmocka_unit_test(refusals_name_the_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
