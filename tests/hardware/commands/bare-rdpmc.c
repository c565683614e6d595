/* Reads counters 0 and 1 around a loop of ten instructions and one branch, with no library. */
#include <inttypes.h>
#include <stdio.h>

static uint64_t rdpmc(uint32_t counter)
{
	uint32_t low, high;

	__asm__ volatile("lfence; rdpmc; lfence" : "=a"(low), "=d"(high) : "c"(counter) : "memory");
	return (uint64_t)high << 32 | low;
}

/* The least of several, as another task may run in between. */
static __attribute__((noinline)) uint64_t count(uint32_t counter, long passes)
{
	uint64_t least = UINT64_MAX;

	for (int i = 0; i < 20; i++) {
		uint64_t before = rdpmc(counter), elapsed;
		long left = passes;

		__asm__ volatile("1: .rept 8; nop; .endr; dec %0; jnz 1b" : "+r"(left));
		elapsed = rdpmc(counter) - before;
		least = elapsed < least ? elapsed : least;
	}
	return least;
}

int main(void)
{
	printf("%" PRIu64 " %" PRIu64 "\n", count(0, 2000) - count(0, 1000),
	       count(1, 2000) - count(1, 1000));
	return 0;
}
