/* The daemon's side of a lease's status page; sys/status-page.h has the layout. */
#pragma once

#include "sys/wire.h"

struct status_page {
	int fd; /* sealed against writing, for clients; or -1 */
	struct status_entry *entry;
};

int status_page_open(struct status_page *page, struct error *error);

/* Clients that have it mapped go on seeing its last word. */
void status_page_close(struct status_page *page);

uint64_t status_page_word(const struct status_page *page);

/* Adds 1 to STATUS_EPOCH or STATUS_RESETS. */
void status_page_advance(struct status_page *page, uint64_t field);
void status_page_end(struct status_page *page, enum wire_end reason);
