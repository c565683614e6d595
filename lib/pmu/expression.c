/*
 * Text to terms, by precedence climbing. It accepts what perf's grammar accepts, with the same
 * precedence. Where perf skips a character that it does not know, this refuses it.
 */
#include "pmu/expression.h"

#include <locale.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

#define DIGITS "0123456789"
#define WORD_LETTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_."

struct parser {
	struct pmu_terms *terms;
	const struct pmu_linker *linker;
	const char *text, *at;
	struct error *error;
};

/* All group to the left. A higher rank binds tighter. */
static const struct infix {
	char sign;
	unsigned rank;
	enum pmu_operation operation;
} infixes[] = {
	{ '|', 1, PMU_TERM_OR },        { '^', 2, PMU_TERM_XOR },      { '&', 3, PMU_TERM_AND },
	{ '<', 4, PMU_TERM_LESS },      { '>', 4, PMU_TERM_GREATER },  { '+', 5, PMU_TERM_ADD },
	{ '-', 5, PMU_TERM_SUBTRACT },  { '*', 6, PMU_TERM_MULTIPLY }, { '/', 6, PMU_TERM_DIVIDE },
	{ '%', 6, PMU_TERM_REMAINDER },
};

/* A function takes two values, or else one name. */
static const struct function {
	const char *name;
	enum pmu_operation of_values;
	enum pmu_name_use of_name;
} functions[] = {
	{ "min", .of_values = PMU_TERM_MIN },
	{ "max", .of_values = PMU_TERM_MAX },
	{ "d_ratio", .of_values = PMU_TERM_D_RATIO },
	{ "has_event", .of_name = PMU_USE_HAS_EVENT },
	{ "source_count", .of_name = PMU_USE_SOURCE_COUNT },
	{ "aggr_nr", .of_name = PMU_USE_SOURCE_COUNT },
	{ "strcmp_cpuid_str", .of_name = PMU_USE_CPUID },
};

int pmu_terms_add(struct pmu_terms *terms, struct pmu_term term, struct error *error)
{
	if (terms->n == PMU_EXPRESSION_MAX_TERMS)
		return error_set(error, PMC_CAUSE_BAD_METRIC,
				 "it has more than %d terms, with the metrics that it uses; "
				 "simplify it",
				 PMU_EXPRESSION_MAX_TERMS);
	if (terms->n == terms->room) {
		unsigned room = MAX(8, 2 * terms->room);
		struct pmu_term *more = realloc(terms->term, room * sizeof(*more));

		if (!more)
			return error_no_memory(error);
		terms->term = more;
		terms->room = room;
	}
	terms->term[terms->n] = term;
	return (int)terms->n++;
}

size_t pmu_expression_number(const char *text, double *out)
{
	size_t length = strspn(text, DIGITS), digits = length;
	char copy[64] = "";
	locale_t plain;

	if (text[length] == '.') {
		digits += strspn(text + length + 1, DIGITS);
		length = digits + 1;
	}
	if (digits && (text[length] == 'e' || text[length] == 'E')) {
		size_t start = length + 1 + (text[length + 1] == '-' || text[length + 1] == '+');
		size_t exponent = strspn(text + start, DIGITS);

		length = exponent ? start + exponent : length;
	}
	if (!digits || length >= sizeof(copy))
		return 0;
	/* The program around the library may have chosen a locale with a decimal comma. */
	plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
	if (!plain)
		return 0;
	*out = strtod_l(memcpy(copy, text, length), NULL, plain);
	freelocale(plain);
	return length;
}

static char peek(struct parser *parser)
{
	parser->at += strspn(parser->at, TEXT_SPACES);
	return *parser->at;
}

static int expected(struct parser *parser, const char *what)
{
	if (!peek(parser))
		return error_set(parser->error, PMC_CAUSE_BAD_METRIC,
				 "it ends where %s should follow; complete the expression", what);
	return error_set(parser->error, PMC_CAUSE_BAD_METRIC,
			 "%s should stand at character %td, before '%.20s'; correct the expression",
			 what, parser->at - parser->text + 1, parser->at);
}

static int take_sign(struct parser *parser, char sign)
{
	if (peek(parser) != sign)
		return expected(parser, (char[]){ '\'', sign, '\'', '\0' });
	parser->at++;
	return 0;
}

static size_t name_length(const char *text)
{
	size_t length = 0;

	if (*text == '#')
		return 1 + strspn(text + 1, WORD_LETTERS "-");
	for (;; length++) {
		length += strspn(text + length, WORD_LETTERS ":@?");
		if (text[length] == '\\' && text[length + 1] && strchr("-,=", text[length + 1]))
			length++;
		/* Linux's tables leave some terms unescaped, and perf's build mends them. */
		else if (text[length] != '=' || !memchr(text, '@', length))
			return length;
	}
}

static bool take_word(struct parser *parser, const char *word)
{
	size_t length = strlen(word);

	if (peek(parser) != *word || name_length(parser->at) != length ||
	    memcmp(parser->at, word, length) != 0)
		return false;
	parser->at += length;
	return true;
}

static int add_term(struct parser *parser, enum pmu_operation operation, int first, int second,
		    int third)
{
	if (first < 0 || second < 0 || third < 0)
		return MIN(first, MIN(second, third));
	return pmu_terms_add(parser->terms,
			     (struct pmu_term){ operation, { first, second, third } },
			     parser->error);
}

static int add_known(struct parser *parser, double number, enum pmu_lack lack)
{
	return pmu_terms_add(parser->terms,
			     (struct pmu_term){ PMU_TERM_KNOWN, .value = { number, lack } },
			     parser->error);
}

static int parse_name(struct parser *parser, enum pmu_name_use use, const char *what)
{
	char name[PMU_EXPRESSION_NAME_SIZE], *out = name;
	size_t length = peek(parser) ? name_length(parser->at) : 0;

	if (length <= (*parser->at == '#') || (*parser->at == '#') != (use == PMU_USE_CONSTANT))
		return expected(parser, what);
	if (length >= sizeof(name))
		return error_set(parser->error, PMC_CAUSE_BAD_METRIC,
				 "the name '%.20s...' is longer than %zu characters; shorten it",
				 parser->at, sizeof(name) - 1);
	for (; length > 0; length--, parser->at++)
		if (*parser->at != '\\')
			*out++ = (char)(*parser->at == '@' ? '/' : *parser->at);
	*out = '\0';
	return parser->linker->link(parser->linker->context, use, name, parser->error);
}

static int parse_choice(struct parser *parser);

/* Parses one level further in, within the limit that keeps the stack small. */
static int descend(struct parser *parser, int (*parse)(struct parser *parser))
{
	int r;

	if (parser->terms->depth == PMU_EXPRESSION_MAX_DEPTH)
		return error_set(parser->error, PMC_CAUSE_BAD_METRIC,
				 "it is nested more than %d deep, with the metrics that it uses; "
				 "simplify it",
				 PMU_EXPRESSION_MAX_DEPTH);
	parser->terms->depth++;
	r = parse(parser);
	parser->terms->depth--;
	return r;
}

static int parse_between(struct parser *parser, char opening, int (*parse)(struct parser *parser))
{
	int r = take_sign(parser, opening);

	return r < 0 ? r : descend(parser, parse);
}

static int close_bracket(struct parser *parser, int term)
{
	int r = term < 0 ? term : take_sign(parser, ')');

	return r < 0 ? r : term;
}

static int parse_call(struct parser *parser, const struct function *function)
{
	int first, second;

	if (function->of_name) {
		first = take_sign(parser, '(');
		return first < 0 ? first
				 : close_bracket(parser,
						 parse_name(parser, function->of_name, "a name"));
	}
	first = parse_between(parser, '(', parse_choice);
	second = first < 0 ? first : parse_between(parser, ',', parse_choice);
	return add_term(parser, function->of_values, first, close_bracket(parser, second), 0);
}

static int parse_operand(struct parser *parser)
{
	char first = peek(parser);
	const char *start = parser->at;
	double number;
	size_t length = pmu_expression_number(start, &number);

	if (first == '(')
		return close_bracket(parser, parse_between(parser, '(', parse_choice));
	if (first == '-')
		return add_term(parser, PMU_TERM_NEGATE, parse_between(parser, '-', parse_operand),
				0, 0);
	/* A name may start with a digit. The longer reading wins. */
	if (length && length >= name_length(start)) {
		if (!isfinite(number))
			return expected(parser, "a smaller number");
		parser->at += length;
		return add_known(parser, number, PMU_LACKS_NOTHING);
	}
	if (take_word(parser, "NaN"))
		return add_known(parser, NAN, PMU_LACKS_NUMBER);
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (take_word(parser, functions[i].name))
			return parse_call(parser, &functions[i]);
	if (take_word(parser, "if") || take_word(parser, "else")) {
		parser->at = start;
		return expected(parser, "a value");
	}
	return parse_name(parser, first == '#' ? PMU_USE_CONSTANT : PMU_USE_VALUE, "a value");
}

static const struct infix *next_infix(struct parser *parser, unsigned lowest_rank)
{
	char sign = peek(parser);

	for (size_t i = 0; i < ARRAY_SIZE(infixes); i++)
		if (infixes[i].sign == sign && infixes[i].rank >= lowest_rank)
			return &infixes[i];
	return NULL;
}

static int parse_infixes(struct parser *parser, unsigned lowest_rank)
{
	const struct infix *infix;
	int left = parse_operand(parser);

	while (left >= 0 && (infix = next_infix(parser, lowest_rank))) {
		parser->at++;
		left = add_term(parser, infix->operation, left,
				parse_infixes(parser, infix->rank + 1), 0);
	}
	return left;
}

/* A if CONDITION else B, where B may be another choice. */
static int parse_choice(struct parser *parser)
{
	int condition, if_true = parse_infixes(parser, 0);

	if (if_true < 0 || !take_word(parser, "if"))
		return if_true;
	condition = parse_infixes(parser, 0);
	if (condition < 0)
		return condition;
	if (!take_word(parser, "else"))
		return expected(parser, "'else'");
	return add_term(parser, PMU_TERM_IF, if_true, condition, descend(parser, parse_choice));
}

int pmu_expression_parse(struct pmu_terms *terms, const char *text, const struct pmu_linker *linker,
			 struct error *error)
{
	struct parser parser = { terms, linker, text, text, error };
	int root;

	if (strnlen(text, PMU_EXPRESSION_MAX_BYTES + 1) > PMU_EXPRESSION_MAX_BYTES)
		return error_set(error, PMC_CAUSE_BAD_METRIC,
				 "it is longer than %d bytes; split it into several metrics",
				 PMU_EXPRESSION_MAX_BYTES);
	root = descend(&parser, parse_choice);
	return root >= 0 && peek(&parser) ? expected(&parser, "an operator") : root;
}
