/*
 * A benchmark's get_cycles() where user mode may not read the cycle register, as on riscv64.
 * It is a thread's work and not a clock: it stops while the thread sleeps.
 */
#include <err.h>
#include <inttypes.h>
#include <pmcclient.h>
#include <string.h>

static char from[1 << 16], to[1 << 16];

static int64_t get_cycles(void)
{
	int64_t now = pmc_cycles();

	if (now < 0)
		errx(1, "%s", pmc_error());
	return now;
}

int main(void)
{
	for (size_t size = 1 << 8; size <= sizeof(from); size <<= 4) {
		int64_t least = INT64_MAX;

		for (int run = 0; run < 20; run++) {
			int64_t start = get_cycles(), spent;

			memcpy(to, from, size);
			__asm__ volatile("" : : "r"(from), "r"(to) : "memory"); /* keeps the copy */
			spent = get_cycles() - start;
			least = spent < least ? spent : least;
		}
		printf("%zu bytes: %" PRId64 " cycles\n", size, least);
	}
	return 0;
}
