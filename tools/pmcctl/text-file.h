/* Users' text files, as Linux or Windows saves them. */
#pragma once

#include "base/error.h"

/* As file_load(), but UTF-16 comes back as UTF-8, and a byte-order mark is dropped. */
int text_file_load(const char *path, size_t limit, char **text, size_t *size, struct error *error);
