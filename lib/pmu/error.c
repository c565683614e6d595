#include "pmu/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "pmu/text.h"

void error_format(struct error *error, const char *format, ...)
{
	char line[ERROR_TEXT_SIZE];
	va_list arguments;

	if (!error)
		return;
	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	text_escape(error->text, sizeof(error->text), line);
}
