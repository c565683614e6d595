#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define LONGEST_COMPARED 160

static bool has_hex_prefix(const char *text)
{
	return text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
}

static bool read_digits(const char *text, const char *digits, int base, uint64_t *out)
{
	uint64_t value;

	if (!*text || text[strspn(text, digits)])
		return false;
	errno = 0;
	value = strtoull(text, NULL, base);
	if (errno != 0)
		return false;
	*out = value;
	return true;
}

bool text_to_hex(const char *text, uint64_t *out)
{
	return read_digits(text + (has_hex_prefix(text) ? 2 : 0), "0123456789abcdefABCDEF", 16,
			   out);
}

bool text_to_number(const char *text, uint64_t *out)
{
	return has_hex_prefix(text) ? text_to_hex(text, out)
				    : read_digits(text, "0123456789", 10, out);
}

bool text_to_seconds(const char *text, uint32_t *out)
{
	static const struct {
		const char *name;
		uint32_t seconds;
	} units[] = {
		{ "", 1 },         { "s", 1 },       { "sec", 1 },      { "second", 1 },
		{ "seconds", 1 },  { "m", 60 },      { "min", 60 },     { "minute", 60 },
		{ "minutes", 60 }, { "h", 3600 },    { "hour", 3600 },  { "hours", 3600 },
		{ "d", 86400 },    { "day", 86400 }, { "days", 86400 },
	};
	size_t digits = strspn(text, "0123456789");
	const char *unit = text + digits + strspn(text + digits, " \t");
	uint64_t number = digits <= 10 ? strtoull(text, NULL, 10) : 0;

	if (strcasecmp(text, "forever") == 0) {
		*out = UINT32_MAX;
		return true;
	}
	for (size_t i = 0; digits > 0 && number > 0 && i < ARRAY_SIZE(units); i++) {
		if (strcasecmp(unit, units[i].name) == 0 &&
		    number * units[i].seconds < UINT32_MAX) {
			*out = number * units[i].seconds;
			return true;
		}
	}
	return false;
}

const char *text_from_count(uint64_t count, char buffer[TEXT_COUNT_SIZE])
{
	char digits[21], *out = buffer;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i > 0 && (length - i) % 3 == 0)
			*out++ = ',';
		*out++ = digits[i];
	}
	*out = '\0';
	return buffer;
}

char *text_trim(char *text)
{
	size_t length;

	text += strspn(text, TEXT_SPACES);
	length = strlen(text);
	while (length > 0 && strchr(TEXT_SPACES, text[length - 1]))
		text[--length] = '\0';
	return text;
}

void text_append(char *buffer, size_t size, const char *format, ...)
{
	size_t used = strlen(buffer);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(buffer + used, size - used, format, arguments);
	va_end(arguments);
}

void text_append_ranges(char *buffer, size_t size, uint64_t mask, char separator)
{
	for (unsigned first = next_bit(mask, 0); first < 64;) {
		unsigned end = next_bit(~mask, first);

		text_append(buffer, size, "%u", first);
		if (end - first > 1)
			text_append(buffer, size, "-%u", end - 1);
		first = next_bit(mask, end);
		if (first < 64)
			text_append(buffer, size, "%c", separator);
	}
}

void text_escape(char *buffer, size_t size, const char *text)
{
	size_t used = 0;

	for (; *text; text++) {
		unsigned char byte = *text;
		bool printable = byte >= ' ' && byte <= '~';

		if (used + (printable ? 1 : 4) >= size)
			break;
		if (printable)
			buffer[used++] = *text;
		else
			used += snprintf(buffer + used, size - used, "\\x%02x", byte);
	}
	buffer[used] = '\0';
}

size_t text_alike_length(const char *a, const char *b)
{
	size_t length = 0;

	while (a[length] && text_fold(a[length]) == text_fold(b[length]))
		length++;
	return length;
}

bool text_alike(const char *a, const char *b)
{
	size_t length = text_alike_length(a, b);

	return !a[length] && !b[length];
}

unsigned text_distance(const char *a, const char *b)
{
	size_t a_length = strnlen(a, LONGEST_COMPARED), b_length = strnlen(b, LONGEST_COMPARED);
	unsigned row[LONGEST_COMPARED + 1];

	for (unsigned j = 0; j <= LONGEST_COMPARED; j++)
		row[j] = j;
	for (unsigned i = 1; i <= a_length; i++) {
		unsigned diagonal = row[0];

		row[0] = i;
		for (unsigned j = 1; j <= b_length; j++) {
			unsigned replace = diagonal + (text_fold(a[i - 1]) != text_fold(b[j - 1]));
			unsigned insert_or_delete = MIN(row[j], row[j - 1]) + 1;

			diagonal = row[j];
			row[j] = MIN(replace, insert_or_delete);
		}
	}
	return row[b_length];
}
