/* Small macros that every part of the project uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define BIT(n) (UINT64_C(1) << (n))
#define BITS(high, low) ((UINT64_MAX >> (63 - (high))) & (UINT64_MAX << (low)))
#define FIELD_GET(mask, value) (((value) & (mask)) >> __builtin_ctzll(mask))
#define FIELD_PUT(mask, field) (((uint64_t)(field) << __builtin_ctzll(mask)) & (mask))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define FOR_EACH_BIT(bit, mask) \
	for (unsigned(bit) = next_bit(mask, 0); (bit) < 64; (bit) = next_bit(mask, (bit) + 1))

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define CLEANUP(function) __attribute__((cleanup(function)))
#define TAKE_PTR(pointer)                               \
	({                                              \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL;                       \
		taken_;                                 \
	})

static inline unsigned next_bit(uint64_t mask, unsigned from)
{
	return from < 64 && mask >> from ? from + __builtin_ctzll(mask >> from) : 64;
}

static inline unsigned count_bits(uint64_t mask)
{
	return __builtin_popcountll(mask);
}

static inline uint64_t low_bits(unsigned n)
{
	return n >= 64 ? UINT64_MAX : BIT(n) - 1;
}

static inline void freep(void *pointer)
{
	free(*(void **)pointer);
}
