/* Strict readers and writers for the small pieces of text that users type. */
#pragma once

#include "base/base.h"

#define TEXT_SPACES " \t\r\n\v\f"

/* Decimal, or hex after 0x. A sign, a space, a tail or an overflow makes it false. */
bool text_to_number(const char *text, uint64_t *out);

/* As above, but hex with or without 0x. */
bool text_to_hex(const char *text, uint64_t *out);

/* "90", "90s", "5 min", "2h" or "1d", in any case, above 0. "forever" gives UINT32_MAX. */
bool text_to_seconds(const char *text, uint32_t *out);

#define TEXT_COUNT_SIZE 28

/* "1,234,567", in any locale. Returns @buffer. */
const char *text_from_count(uint64_t count, char buffer[TEXT_COUNT_SIZE]);

/* Cuts the white space off both ends, in place. */
char *text_trim(char *text);

/* Appends to the string in @buffer, as much as fits. */
void text_append(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3);

/* Appends the set bits of @mask as "0-3", with @separator between the runs. */
void text_append_ranges(char *buffer, size_t size, uint64_t mask, char separator);

/* Copies @text with every byte outside printable ASCII written as \xNN. */
void text_escape(char *buffer, size_t size, const char *text);

/* Lower case in any locale, with "-" for each of the ways to punctuate a name: "_", "." and ":". */
static inline char text_fold(char letter)
{
	if (letter >= 'A' && letter <= 'Z')
		return (char)(letter - 'A' + 'a');
	if (letter == '_' || letter == '.' || letter == ':')
		return '-';
	return letter;
}

/* How far two names agree, and whether they do to the end, once folded. */
size_t text_alike_length(const char *a, const char *b);
bool text_alike(const char *a, const char *b);

/* The edits that turn one name into the other, blind to case and to the kind of punctuation. */
unsigned text_distance(const char *a, const char *b);
