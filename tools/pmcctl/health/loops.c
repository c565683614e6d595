#include "loops.h"

#include <stddef.h>

/* clang-format off */
#if defined(__x86_64__)

static void add(uint64_t passes)
{
	__asm__ volatile("1: .rept 8; add %0, %%rax; .endr; dec %0; jnz 1b"
			 : "+r"(passes) : : "rax", "cc");
}

static void divide(uint64_t passes)
{
	uint64_t dividend = UINT64_MAX;

	__asm__ volatile("1: xor %%edx, %%edx; div %2; dec %0; jnz 1b"
			 : "+&r"(passes), "+&a"(dividend) : "r"(UINT64_C(1)) : "rdx", "cc");
}

static void miss(uint64_t passes)
{
	/* Alone on its page, where no other access sets a prefetcher off. */
	static char page[4096] __attribute__((aligned(4096)));

	page[2048] = 1;
	__asm__ volatile("1: clflush (%1); mfence; mov (%1), %%al; dec %0; jnz 1b"
			 : "+&r"(passes) : "r"(page + 2048) : "rax", "cc", "memory");
}

static void lock(uint64_t passes)
{
	static uint64_t word;

	__asm__ volatile("1: lock incq %1; dec %0; jnz 1b" : "+r"(passes), "+m"(word) : : "cc");
}

static void mispredict(uint64_t passes)
{
	/* It goes on from run to run, or a predictor would learn the sequence. */
	static uint64_t random = 1;

	__asm__ volatile("1: imul %2, %1; inc %1\n"
			 "lea 2f(%%rip), %%rax; lea 3f(%%rip), %%rdx\n"
			 "test %1, %1; cmovs %%rdx, %%rax; jmp *%%rax\n"
			 "2: nop\n"
			 "3: dec %0; jnz 1b"
			 : "+&r"(passes), "+&r"(random) : "r"(UINT64_C(6364136223846793005))
			 : "rax", "rdx", "cc");
}

#define X86_ONLY(function) function

#elif defined(__aarch64__)

static void add(uint64_t passes)
{
	__asm__ volatile("1: .rept 8\n add x9, x9, %0\n .endr\n subs %0, %0, #1\n b.ne 1b"
			 : "+r"(passes) : : "x9", "cc");
}

#elif defined(__riscv)

static void add(uint64_t passes)
{
	__asm__ volatile("1: .rept 8\n add t0, t0, %0\n .endr\n addi %0, %0, -1\n bnez %0, 1b"
			 : "+r"(passes) : : "t0");
}

#else

#define add NULL

#endif
/* clang-format on */

#ifndef X86_ONLY
#define X86_ONLY(function) NULL
#endif

const struct loop loop_add = { "add", add };
const struct loop loop_divide = { "divide", X86_ONLY(divide) };
const struct loop loop_miss = { "miss", X86_ONLY(miss) };
const struct loop loop_lock = { "lock", X86_ONLY(lock) };
const struct loop loop_mispredict = { "mispredict", X86_ONLY(mispredict) };
