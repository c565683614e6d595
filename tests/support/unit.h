/* What the cmocka tests share. Each helper fails the test if it cannot do its job. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "models.h"
#include "pmu/placement.h"
#include "random.h"

/* cmocka's failures do not say that they never return, which misleads the analyser. */
#define require(condition, ...)                \
	do {                                   \
		if (!(condition)) {            \
			fail_msg(__VA_ARGS__); \
			abort();               \
		}                              \
	} while (0)

#define assert_contains(text, part) require(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)

#define FOR_EACH_ROW(row, table)                                                                 \
	for (const __typeof__((table)[0]) *(row) = (table); (row) < (table) + ARRAY_SIZE(table); \
	     (row)++)

#define TEST(name) static void name(void **state __attribute__((unused)))

struct event_list {
	unsigned n;
	struct pmu_event event[PMU_MAX_EVENTS];
};

/* A name from model_names, with "/e" after it for a hybrid's E-core. */
struct pmu_core core_of(const char *model);

struct event_list events_of(const struct pmu_core *core, const char *list);

/* Any model's P-core or E-core. */
struct pmu_core random_core(struct random *random);
