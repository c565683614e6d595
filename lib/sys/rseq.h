/* The restartable-sequences area that libc registers for each thread. */
#pragma once

#include "base/base.h"

/* The start of the kernel's struct rseq. */
struct rseq_area {
	uint32_t cpu_id_start, cpu_id;
	uint64_t critical_section;
};

/* Weak, for a libc that does not register rseq. */
extern const ptrdiff_t __rseq_offset __attribute__((weak, visibility("default")));
extern const unsigned __rseq_size __attribute__((weak, visibility("default")));

static inline void *thread_pointer(void)
{
#ifdef __x86_64__
	void *pointer;

	__asm__("mov %%fs:0, %0" : "=r"(pointer));
	return pointer;
#else
	return __builtin_thread_pointer();
#endif
}

/* The calling thread's area, or NULL if libc registered none. */
static inline volatile struct rseq_area *rseq_of_thread(void)
{
	volatile struct rseq_area *area;

	if (!&__rseq_size || __rseq_size == 0)
		return NULL;
	area = (struct rseq_area *)((char *)thread_pointer() + __rseq_offset);
	return (int32_t)area->cpu_id < 0 ? NULL : area;
}
