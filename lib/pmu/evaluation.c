/*
 * Terms to values. A term without a value passes its reason on to whatever depends on it, so the
 * result names the first thing that was lacking. Nothing here needs libm.
 */
#include <math.h>

#include "pmu/expression.h"

/* The magnitude below which a double converts to int64_t. */
#define INTEGER_LIMIT 0x1p63

static struct pmu_value no_value(enum pmu_lack lack)
{
	return (struct pmu_value){ NAN, lack };
}

static bool is_true(struct pmu_value value)
{
	return value.number < 0 || value.number > 0;
}

static struct pmu_value calculate(enum pmu_operation operation, double a, double b)
{
	switch (operation) {
	case PMU_TERM_NEGATE:
		return (struct pmu_value){ -a };
	case PMU_TERM_OR:
		return (struct pmu_value){ a != 0 || b != 0 };
	case PMU_TERM_XOR:
		return (struct pmu_value){ (a != 0) != (b != 0) };
	case PMU_TERM_AND:
		return (struct pmu_value){ a != 0 && b != 0 };
	case PMU_TERM_LESS:
		return (struct pmu_value){ a < b };
	case PMU_TERM_GREATER:
		return (struct pmu_value){ a > b };
	case PMU_TERM_ADD:
		return (struct pmu_value){ a + b };
	case PMU_TERM_SUBTRACT:
		return (struct pmu_value){ a - b };
	case PMU_TERM_MULTIPLY:
		return (struct pmu_value){ a * b };
	case PMU_TERM_DIVIDE:
		return b == 0 ? no_value(PMU_LACKS_DIVISOR) : (struct pmu_value){ a / b };
	case PMU_TERM_D_RATIO:
		return b == 0 ? (struct pmu_value){ 0, PMU_LACKS_DIVISOR }
			      : (struct pmu_value){ a / b };
	case PMU_TERM_REMAINDER:
		if (MAX(a, -a) >= INTEGER_LIMIT || MAX(b, -b) >= INTEGER_LIMIT)
			return no_value(PMU_LACKS_RANGE);
		return (int64_t)b == 0 ? no_value(PMU_LACKS_DIVISOR)
				       : (struct pmu_value){ (double)((int64_t)a % (int64_t)b) };
	case PMU_TERM_MIN:
		return (struct pmu_value){ MIN(a, b) };
	default:
		return (struct pmu_value){ MAX(a, b) };
	}
}

/* @value, which rests on @basis and so inherits its lack. */
static struct pmu_value resting_on(struct pmu_value value, struct pmu_value basis)
{
	if (!value.lack) {
		value.lack = basis.lack;
		value.subject = basis.subject;
	}
	return value;
}

/* One true operand settles '|', and one false operand settles '&', whatever the other lacks. */
static bool settles(enum pmu_operation operation, struct pmu_value value)
{
	return operation == PMU_TERM_OR ? is_true(value)
					: operation == PMU_TERM_AND && value.number == 0;
}

static struct pmu_value combine(enum pmu_operation operation, struct pmu_value a,
				struct pmu_value b)
{
	struct pmu_value result;

	if (settles(operation, a) || settles(operation, b))
		return resting_on((struct pmu_value){ operation == PMU_TERM_OR },
				  settles(operation, a) ? a : b);
	if (isnan(a.number) || isnan(b.number))
		return isnan(a.number) ? a : b;
	result = calculate(operation, a.number, b.number);
	if (isinf(result.number))
		return no_value(PMU_LACKS_RANGE);
	return resting_on(resting_on(result, a), b);
}

static struct pmu_value choose(struct pmu_value if_true, struct pmu_value condition,
			       struct pmu_value if_false)
{
	struct pmu_value chosen = is_true(condition) ? if_true : if_false;

	if (isnan(condition.number))
		return condition;
	/* "x if has_event(x) else NaN" lacks the event, more than it lacks a number. */
	if (chosen.lack == PMU_LACKS_NUMBER && condition.lack)
		chosen.lack = PMU_LACKS_NOTHING;
	return resting_on(chosen, condition);
}

void pmu_terms_evaluate(struct pmu_terms *terms, const double *inputs)
{
	struct pmu_term *all = terms->term;

	for (struct pmu_term *term = all; term < all + terms->n; term++) {
		const uint16_t *operand = term->operand;

		switch (term->operation) {
		case PMU_TERM_KNOWN:
			break;
		case PMU_TERM_INPUT:
			term->value =
				inputs && isfinite(inputs[operand[0]])
					? (struct pmu_value){ inputs[operand[0]] }
					: (struct pmu_value){ NAN, PMU_LACKS_COUNT, operand[0] };
			break;
		case PMU_TERM_NEGATE:
			term->value = combine(term->operation, all[operand[0]].value,
					      (struct pmu_value){ 0 });
			break;
		case PMU_TERM_IF:
			term->value = choose(all[operand[0]].value, all[operand[1]].value,
					     all[operand[2]].value);
			break;
		default:
			term->value = combine(term->operation, all[operand[0]].value,
					      all[operand[1]].value);
		}
	}
}

void pmu_terms_find_needed(const struct pmu_terms *terms, unsigned root, bool *needed)
{
	needed[root] = true;
	for (unsigned i = root + 1; i-- > 0;) {
		const struct pmu_term *term = &terms->term[i];
		const uint16_t *operand = term->operand;

		if (!needed[i] || !isnan(term->value.number) || term->operation <= PMU_TERM_INPUT)
			continue;
		if (term->operation == PMU_TERM_IF) {
			struct pmu_value condition = terms->term[operand[1]].value;

			needed[operand[0]] |= condition.number != 0;
			needed[operand[2]] |= !is_true(condition);
		} else {
			needed[operand[0]] = true;
		}
		if (term->operation != PMU_TERM_NEGATE)
			needed[operand[1]] = true;
	}
}
