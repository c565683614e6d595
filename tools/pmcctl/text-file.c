#include "text-file.h"

#include <iconv.h>
#include <string.h>

#include "output.h"
#include "sys/files.h"

#define UTF8_MARK "\xef\xbb\xbf"

/* iconv takes the byte order from the mark. */
static bool from_utf16(char **text, size_t *size)
{
	size_t room = 2 * *size, left = room;
	char *in = *text, *utf8 = must_have(calloc(room + 1, 1)), *out = utf8;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	bool opened = (intptr_t)converter != -1;
	bool converted = opened && iconv(converter, &in, size, &out, &left) != (size_t)-1;

	if (opened)
		iconv_close(converter);
	free(*text);
	*text = utf8;
	*size = room - left;
	return converted;
}

int text_file_load(const char *path, size_t limit, char **text, size_t *size, struct error *error)
{
	CLEANUP(freep) char *loaded = NULL;
	int r = file_load(path, limit, &loaded, size, error);
	bool is_utf16;

	if (r != 0)
		return r;
	is_utf16 = strncmp(loaded, "\xff\xfe", 2) == 0 || strncmp(loaded, "\xfe\xff", 2) == 0;
	if ((is_utf16 && !from_utf16(&loaded, size)) || strlen(loaded) != *size)
		return error_set(error, PMC_CAUSE_BAD_FILE,
				 "%s is not text in UTF-8, or in UTF-16 with a byte-order mark; "
				 "save it as plain text in UTF-8",
				 path);
	if (strncmp(loaded, UTF8_MARK, strlen(UTF8_MARK)) == 0) {
		*size -= strlen(UTF8_MARK);
		memmove(loaded, loaded + strlen(UTF8_MARK), *size + 1);
	}
	*text = TAKE_PTR(loaded);
	return 0;
}
