/* JSON through json-c, and tables through libsmartcols. Both end pmcctl if memory runs out. */
#pragma once

#include <json.h>
#include <stdio.h>

#include "base/base.h"

/* Each adds to the object @parent under @key, or with a NULL key to the array @parent. */
json_object *json_add_object(json_object *parent, const char *key);
json_object *json_add_array(json_object *parent, const char *key);
void json_add_null(json_object *parent, const char *key);
void json_add_text(json_object *parent, const char *key, const char *text); /* NULL gives null */
void json_add_bool(json_object *parent, const char *key, bool value);
void json_add_number(json_object *parent, const char *key, uint64_t value);
void json_add_real(json_object *parent, const char *key, double value);    /* NaN gives null */
void json_add_precise(json_object *parent, const char *key, double value); /* to 15 digits */
void json_add_hex(json_object *parent, const char *key, uint64_t value);   /* "0x10d1" */
void json_add_bits(json_object *parent, const char *key, uint64_t mask);   /* [0, 1, 4] */

/* Prints @root on one line, so that a repeating command gives JSON Lines, and frees it. */
void json_print(json_object *root, FILE *stream);

void json_freep(json_object **root);

struct libscols_table;

/* The titles end with NULL. One that starts with '>' is aligned right; with '~', cut to fit. */
struct libscols_table *table_new(const char *title, ...) __attribute__((sentinel));

/* One string for each column; NULL leaves a cell empty. */
void table_add_row(struct libscols_table *table, ...);

/* Prints the table and frees it. */
void table_print(struct libscols_table *table, FILE *stream);

void table_freep(struct libscols_table **table);

static inline const char *plural(uint64_t n)
{
	return n == 1 ? "" : "s";
}

/* Formats into a buffer that lasts to the end of the enclosing block, for a table's cell. */
#define CELL(...) cell_format((char[CELL_SIZE]){ "" }, __VA_ARGS__)
#define CELL_SIZE 192
const char *cell_format(char buffer[CELL_SIZE], const char *format, ...) PRINTF_LIKE(2);

/* Whether to draw on @stream: a terminal, and not a dumb one. */
bool stream_is_terminal(FILE *stream);

/* As above, and NO_COLOR is unset or empty. */
bool stream_takes_color(FILE *stream);

/* Returns @pointer, unless it is NULL. */
void *must_have(void *pointer) __attribute__((returns_nonnull));
