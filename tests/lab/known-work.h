/* Loops whose counts are known: all of them in the lab, instructions and branches anywhere. */
#pragma once

/* A pass is 10 instructions, 1 branch. */
static inline void work_plain(long passes)
{
	__asm__ volatile("1: .rept 8; nop; .endr; dec %0; jnz 1b" : "+r"(passes));
}

/* A pass is 4 instructions, 1 branch. */
static inline void work_divide(long passes)
{
	__asm__ volatile("1: xor %%edx, %%edx; div %0; dec %0; jnz 1b"
			 : "+c"(passes)
			 :
			 : "rax", "rdx");
}

/* A pass is 5 instructions, 1 branch, 1 cache miss. */
static inline void work_miss(long passes)
{
	static char line[64] __attribute__((aligned(64)));

	__asm__ volatile("1: clflush (%1); mfence; mov (%1), %%al; dec %0; jnz 1b"
			 : "+&r"(passes)
			 : "r"(line)
			 : "rax", "memory");
}

/* A pass is 3 instructions, 1 branch and, in the lab, 1 walk of the page tables. */
static inline void work_walk(long passes)
{
	__asm__ volatile("1: prefetcht2 (%%rsp); dec %0; jnz 1b" : "+r"(passes));
}

/* A pass is 4 instructions, 2 branches and, in the lab, 1 mispredict. */
static inline void work_mispredict(long passes)
{
	__asm__ volatile("1: lea 2f(%%rip), %%rax; jmp *%%rax; 2: dec %0; jnz 1b"
			 : "+r"(passes)
			 :
			 : "rax");
}
