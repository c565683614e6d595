/*
 * Expressions in the dialect of perf's metrics. docs/metrics.md is the reference.
 *
 * The parser appends terms to a list in which each term comes after its operands, so one loop
 * evaluates them all. It does not know what a name means: it asks its caller for a term, and the
 * caller may answer by parsing another expression into the same list. That is how metrics use
 * metrics, each of which is parsed once however often it is named.
 */
#pragma once

#include "base/error.h"

#define PMU_EXPRESSION_MAX_BYTES 16384
#define PMU_EXPRESSION_MAX_TERMS 8192 /* with those of the metrics that it uses */
#define PMU_EXPRESSION_MAX_DEPTH 100  /* of brackets, signs, branches and metrics together */
#define PMU_EXPRESSION_NAME_SIZE 160

enum pmu_operation {
	PMU_TERM_KNOWN, /* its value was settled when it was parsed */
	PMU_TERM_INPUT, /* operand 0 is the caller's number for a count */
	PMU_TERM_NEGATE,
	PMU_TERM_OR,
	PMU_TERM_XOR,
	PMU_TERM_AND,
	PMU_TERM_LESS,
	PMU_TERM_GREATER,
	PMU_TERM_ADD,
	PMU_TERM_SUBTRACT,
	PMU_TERM_MULTIPLY,
	PMU_TERM_DIVIDE,
	PMU_TERM_REMAINDER,
	PMU_TERM_D_RATIO,
	PMU_TERM_MIN,
	PMU_TERM_MAX,
	PMU_TERM_IF, /* the operands are the value if true, the condition, and the value if false */
};

/* Why there is no value. */
enum pmu_lack {
	PMU_LACKS_NOTHING,
	PMU_LACKS_COUNT,    /* of an input */
	PMU_LACKS_CONSTANT, /* or another fact about the machine */
	PMU_LACKS_EVENT,    /* has_event() was false */
	PMU_LACKS_DIVISOR,
	PMU_LACKS_RANGE,  /* a result was too large */
	PMU_LACKS_NUMBER, /* the expression says NaN */
};

/*
 * d_ratio() of a zero divisor, and the branch after a false has_event(), have a number and a lack
 * too. They are stand-ins: arithmetic goes on with the number, as in perf, and the lack stays.
 */
struct pmu_value {
	double number;    /* NaN if there is none */
	uint16_t lack;    /* enum pmu_lack */
	uint16_t subject; /* the caller's number for the name that is lacking */
};

struct pmu_term {
	enum pmu_operation operation;
	uint16_t operand[3];
	struct pmu_value value;
};

struct pmu_terms {
	unsigned n, room, depth;
	struct pmu_term *term;
};

/* Where a name stands in an expression. */
enum pmu_name_use {
	PMU_USE_VALUE,        /* an event or a metric */
	PMU_USE_CONSTANT,     /* #name; the name keeps its '#' */
	PMU_USE_HAS_EVENT,    /* has_event(name) */
	PMU_USE_SOURCE_COUNT, /* source_count(name) or aggr_nr(name) */
	PMU_USE_CPUID,        /* strcmp_cpuid_str(name) */
};

/* @name is as perf's -e takes it: '/' for '@', and no backslashes. Returns a term, or an error. */
struct pmu_linker {
	int (*link)(void *context, enum pmu_name_use use, const char *name, struct error *error);
	void *context;
};

/* Returns the index of the term that is the expression's value, -EINVAL or -ENOMEM. */
int pmu_expression_parse(struct pmu_terms *terms, const char *text, const struct pmu_linker *linker,
			 struct error *error);

/* Returns the new term's index, -EINVAL or -ENOMEM. */
int pmu_terms_add(struct pmu_terms *terms, struct pmu_term term, struct error *error);

/* Reads a number without a sign, in any locale. Returns its length, which is 0 if there is none. */
size_t pmu_expression_number(const char *text, double *out);

/* Gives each term its value. An input is lacking if it is NaN, or if @inputs is NULL. */
void pmu_terms_evaluate(struct pmu_terms *terms, const double *inputs);

/*
 * After an evaluation without inputs: sets needed[i] for each term that the value of @root can
 * depend on. That leaves out the branches that constants rule out.
 */
void pmu_terms_find_needed(const struct pmu_terms *terms, unsigned root, bool *needed);
