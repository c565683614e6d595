#include "output.h"

#include <inttypes.h>
#include <libsmartcols.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "command.h"

void *must_have(void *pointer)
{
	if (!pointer) {
		fputs("pmcctl: out of memory; free some and retry\n", stderr);
		exit(EXIT_UNEXPECTED);
	}
	return pointer;
}

static json_object *add(json_object *parent, const char *key, json_object *value)
{
	int r = key ? json_object_object_add(must_have(parent), key, value)
		    : json_object_array_add(must_have(parent), value);

	must_have(r == 0 ? parent : NULL);
	return value;
}

json_object *json_add_object(json_object *parent, const char *key)
{
	return add(parent, key, must_have(json_object_new_object()));
}

json_object *json_add_array(json_object *parent, const char *key)
{
	return add(parent, key, must_have(json_object_new_array()));
}

void json_add_null(json_object *parent, const char *key)
{
	add(parent, key, NULL);
}

void json_add_text(json_object *parent, const char *key, const char *text)
{
	add(parent, key, text ? must_have(json_object_new_string(text)) : NULL);
}

void json_add_bool(json_object *parent, const char *key, bool value)
{
	add(parent, key, must_have(json_object_new_boolean(value)));
}

void json_add_number(json_object *parent, const char *key, uint64_t value)
{
	add(parent, key, must_have(json_object_new_uint64(value)));
}

void json_add_real(json_object *parent, const char *key, double value)
{
	const char *text = CELL(value == trunc(value) ? "%.0f" : "%.9g", value);

	add(parent, key, isfinite(value) ? must_have(json_object_new_double_s(value, text)) : NULL);
}

void json_add_precise(json_object *parent, const char *key, double value)
{
	const char *text = CELL("%.15g", value);

	add(parent, key, isfinite(value) ? must_have(json_object_new_double_s(value, text)) : NULL);
}

void json_add_hex(json_object *parent, const char *key, uint64_t value)
{
	json_add_text(parent, key, CELL("0x%" PRIx64, value));
}

void json_add_bits(json_object *parent, const char *key, uint64_t mask)
{
	json_object *array = json_add_array(parent, key);

	FOR_EACH_BIT(bit, mask)
		json_add_number(array, NULL, bit);
}

void json_print(json_object *root, FILE *stream)
{
	const char *text = json_object_to_json_string_ext(
		root, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);

	fprintf(stream, "%s\n", (const char *)must_have((void *)text));
	json_object_put(root);
}

void json_freep(json_object **root)
{
	json_object_put(TAKE_PTR(*root));
}

struct libscols_table *table_new(const char *title, ...)
{
	struct libscols_table *table = must_have(scols_new_table());
	va_list titles;

	va_start(titles, title);
	for (; title; title = va_arg(titles, const char *)) {
		int flags = title[0] == '>' ? SCOLS_FL_RIGHT : title[0] == '~' ? SCOLS_FL_TRUNC : 0;

		must_have(scols_table_new_column(table, title + (flags != 0), 0, flags));
	}
	va_end(titles);
	scols_table_set_column_separator(table, "  ");
	return table;
}

void table_add_row(struct libscols_table *table, ...)
{
	struct libscols_line *line = must_have(scols_table_new_line(table, NULL));
	va_list cells;

	va_start(cells, table);
	for (size_t i = 0; i < scols_table_get_ncols(table); i++)
		must_have(scols_line_set_data(line, i, va_arg(cells, const char *)) == 0 ? line
											 : NULL);
	va_end(cells);
}

void table_print(struct libscols_table *table, FILE *stream)
{
	scols_table_set_stream(table, stream);
	if (stream != stdout)
		scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_print_table(table);
	scols_unref_table(table);
}

void table_freep(struct libscols_table **table)
{
	scols_unref_table(TAKE_PTR(*table));
}

const char *cell_format(char buffer[CELL_SIZE], const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(buffer, CELL_SIZE, format, arguments);
	va_end(arguments);
	return buffer;
}

bool stream_is_terminal(FILE *stream)
{
	const char *terminal = getenv("TERM");

	return isatty(fileno(stream)) && !(terminal && strcmp(terminal, "dumb") == 0);
}

bool stream_takes_color(FILE *stream)
{
	const char *no_color = getenv("NO_COLOR");

	return stream_is_terminal(stream) && !(no_color && *no_color);
}
