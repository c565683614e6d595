/*
 * Giving each run of a command the same input, through every readable descriptor that it inherits.
 *
 * A file is rewound. A pipe, socket or terminal cannot be, which matters only once a run has read
 * from it. inotify reports such reads. It cannot watch another user's pipe or terminal, as after
 * sudo; there pmcctl peeks at what is waiting, and compares how much each run read in all.
 */
#pragma once

#include <sys/types.h>

#include "base/base.h"

#define INPUT_HEAD_SIZE 4096

struct input {
	int fd;
	off_t offset; /* -1 for a stream, which has the rest */
	bool is_watched;
	int n_waiting;
	ssize_t head_size;
	char head[INPUT_HEAD_SIZE];
};

/* All zeros is an empty set. */
struct inputs {
	struct input *all;
	unsigned n, n_runs;
	bool has_watcher, used;
	int watcher;
	int64_t first_bytes_read;
};

enum inputs_state {
	INPUTS_SAME,
	INPUTS_USED,
	INPUTS_UNKNOWN,
};

void inputs_find(struct inputs *inputs);
bool inputs_need_bytes_read(const struct inputs *inputs);
void inputs_before_run(struct inputs *inputs);

/* Whether the run had the first run's input. @bytes_read is as in struct child. */
enum inputs_state inputs_after_run(struct inputs *inputs, int64_t bytes_read);

void inputs_free(struct inputs *inputs);
