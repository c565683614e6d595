/* Loops whose counts are known: all of them in the lab, instructions and branches anywhere. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__

/* A pass is 10 instructions, 1 branch. */
static void plain(long passes)
{
	__asm__ volatile("1: .rept 8; nop; .endr; dec %0; jnz 1b" : "+r"(passes));
}

/* A pass is 4 instructions, 1 branch. */
static void divide(long passes)
{
	__asm__ volatile("1: xor %%edx, %%edx; div %0; dec %0; jnz 1b"
			 : "+c"(passes)
			 :
			 : "rax", "rdx");
}

/* A pass is 5 instructions, 1 branch, 1 cache miss. */
static void miss(long passes)
{
	static char line[64] __attribute__((aligned(64)));

	__asm__ volatile("1: clflush (%1); mfence; mov (%1), %%al; dec %0; jnz 1b"
			 : "+&r"(passes)
			 : "r"(line)
			 : "rax", "memory");
}

/* A pass is 4 instructions, 2 branches and, in the lab, 1 mispredict. */
static void mispredict(long passes)
{
	__asm__ volatile("1: lea 2f(%%rip), %%rax; jmp *%%rax; 2: dec %0; jnz 1b"
			 : "+r"(passes)
			 :
			 : "rax");
}

static const struct {
	const char *name;
	void (*run)(long passes);
} loops[] = {
	{ "plain", plain },
	{ "divide", divide },
	{ "miss", miss },
	{ "mispredict", mispredict },
};

int main(int argc, char **argv)
{
	char *rest = NULL;
	long passes = argc == 3 ? strtol(argv[2], &rest, 10) : 0;

	for (size_t i = 0; passes > 0 && !*rest && i < sizeof(loops) / sizeof(*loops); i++) {
		if (!strcmp(argv[1], loops[i].name)) {
			loops[i].run(passes);
			return 0;
		}
	}
	fputs("usage: known-work plain|divide|miss|mispredict ITERATIONS\n", stderr);
	return 2;
}

#else

int main(void)
{
	fputs("known-work: needs x86-64; its loops are written in that assembly language\n",
	      stderr);
	return 77;
}

#endif
