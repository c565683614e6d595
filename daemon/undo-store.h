/* The folder of undo records: one for each leased CPU, and one for machine-wide settings. */
#pragma once

#include "sys/cpus.h"
#include "undo-record.h"

#define UNDO_MACHINE MAX_CPUS

/* Takes the folder's lock, so that one daemon never undoes another's work. Fails with -EBUSY. */
int undo_store_open(const char *runtime_directory, struct error *error);
void undo_store_close(void);

/* Whether the file system has space for another record. */
bool undo_store_has_room(void);

/* @owner is a CPU or UNDO_MACHINE. Appends what the record has gained since it was last saved. */
int undo_store_save(unsigned owner, const struct undo_record *record);

/* Drops the lines that were added since the record was @earlier, once they have been undone. */
int undo_store_shrink(unsigned owner, const struct undo_record *earlier);

/* As undo_record_parse(), or -ENOENT. */
int undo_store_load(unsigned owner, struct undo_record *record);
int undo_store_remove(unsigned owner);

/* The CPUs that have a record. */
int undo_store_list(struct cpus *out);
