#include "inputs.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "output.h"
#include "sys/files.h"

static bool is_at_end_of_file(int fd)
{
	struct stat file;

	return fstat(fd, &file) == 0 && S_ISREG(file.st_mode) &&
	       lseek(fd, 0, SEEK_CUR) >= file.st_size;
}

/*
 * A terminal is open both ways on all three standard descriptors, and is input only on the first.
 * A file that is open both ways and has nothing to read is output, which a rewind would overwrite.
 */
static bool is_inherited_input(int fd)
{
	int mode = fcntl(fd, F_GETFL), access = mode & O_ACCMODE;

	return fcntl(fd, F_GETFD) == 0 && !(mode & O_PATH) &&
	       (access == O_RDONLY || (access == O_RDWR && fd != STDOUT_FILENO &&
				       fd != STDERR_FILENO && !is_at_end_of_file(fd)));
}

/* From the background a command cannot read its terminal, and the shell's own reads would show. */
static bool is_out_of_reach(int fd)
{
	pid_t foreground = tcgetpgrp(fd);

	return foreground > 0 && foreground != getpgrp();
}

static void add_input(struct inputs *inputs, int fd)
{
	struct input input = { fd, lseek(fd, 0, SEEK_CUR) };

	if (input.offset < 0 && !inputs->has_watcher) {
		inputs->watcher = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
		inputs->has_watcher = inputs->watcher >= 0;
	}
	/* Not a socket: recv() does not show as a read. */
	input.is_watched =
		input.offset < 0 && inputs->has_watcher &&
		getsockname(fd, NULL, &(socklen_t){ 0 }) < 0 && errno == ENOTSOCK &&
		inotify_add_watch(inputs->watcher, CELL("/proc/self/fd/%d", fd), IN_ACCESS) >= 0;
	inputs->all = must_have(reallocarray(inputs->all, inputs->n + 1, sizeof(input)));
	inputs->all[inputs->n++] = input;
}

void inputs_find(struct inputs *inputs)
{
	CLEANUP(globfree) glob_t found = { 0 };

	if (is_inherited_input(STDIN_FILENO) && !is_out_of_reach(STDIN_FILENO))
		add_input(inputs, STDIN_FILENO);
	glob("/proc/self/fd/*", GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		int fd = (int)strtol(strrchr(found.gl_pathv[i], '/') + 1, NULL, 10);

		if (fd != STDIN_FILENO && is_inherited_input(fd) && !isatty(fd))
			add_input(inputs, fd);
	}
}

static bool is_unwatched_stream(const struct input *input)
{
	return input->offset < 0 && !input->is_watched;
}

bool inputs_need_bytes_read(const struct inputs *inputs)
{
	for (unsigned i = 0; i < inputs->n; i++)
		if (is_unwatched_stream(&inputs->all[i]))
			return true;
	return false;
}

/* Copies the first bytes that wait in a socket or pipe, and leaves them there. */
static ssize_t peek(int fd, char head[INPUT_HEAD_SIZE])
{
	ssize_t size = recv(fd, head, INPUT_HEAD_SIZE, MSG_PEEK | MSG_DONTWAIT);
	int ends[2];

	if (size >= 0 || pipe2(ends, O_CLOEXEC) < 0)
		return MAX(size, 0);
	size = tee(fd, ends[1], INPUT_HEAD_SIZE, SPLICE_F_NONBLOCK);
	if (size > 0)
		size = read(ends[0], head, size);
	close(ends[0]);
	close(ends[1]);
	return MAX(size, 0);
}

static void look_at_stream(struct input *input)
{
	if (ioctl(input->fd, FIONREAD, &input->n_waiting) < 0)
		input->n_waiting = 0;
	input->head_size = input->n_waiting ? peek(input->fd, input->head) : 0;
}

static bool take_reported_reads(const struct inputs *inputs)
{
	char events[4096];
	bool any = false;

	while (inputs->has_watcher && read(inputs->watcher, events, sizeof(events)) > 0)
		any = true;
	return any;
}

void inputs_before_run(struct inputs *inputs)
{
	for (struct input *input = inputs->all; input < inputs->all + inputs->n; input++)
		if (input->offset >= 0)
			lseek(input->fd, input->offset, SEEK_SET);
		else
			look_at_stream(input);
	/* A peek is reported too. */
	take_reported_reads(inputs);
}

static bool was_read(const struct input *before)
{
	struct input now = { before->fd };

	look_at_stream(&now);
	return now.n_waiting < before->n_waiting ||
	       memcmp(now.head, before->head, MIN(now.head_size, before->head_size)) != 0;
}

enum inputs_state inputs_after_run(struct inputs *inputs, int64_t bytes_read)
{
	bool is_first = inputs->n_runs++ == 0, unseen = false;

	inputs->used |= take_reported_reads(inputs);
	for (const struct input *input = inputs->all; input < inputs->all + inputs->n; input++) {
		inputs->used |= input->offset < 0 && was_read(input);
		/* Bytes may have come and gone while the stream looked empty. */
		unseen |= is_unwatched_stream(input) && input->n_waiting == 0;
	}
	if (is_first) {
		inputs->first_bytes_read = bytes_read;
		return INPUTS_SAME;
	}
	if (inputs->used)
		return INPUTS_USED;
	if (unseen && (bytes_read < 0 || inputs->first_bytes_read < 0))
		return INPUTS_UNKNOWN;
	return unseen && bytes_read != inputs->first_bytes_read ? INPUTS_USED : INPUTS_SAME;
}

void inputs_free(struct inputs *inputs)
{
	if (inputs->has_watcher)
		close(inputs->watcher);
	free(inputs->all);
	*inputs = (struct inputs){ 0 };
}
