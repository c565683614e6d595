#include "background.h"

#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

#include "sys/files.h"
#include "sys/host.h"

#define INTERRUPTION SIGURG
#define MS_NS 1000000

enum {
	LOOP_END,
	THREAD_END
};

static LIST_HEAD(, background) running;
static sd_event_source *source;
static int channel[2];
static bool closing;

static void *run(void *context)
{
	struct background *task = context;

	__atomic_store_n(&task->thread, gettid(), __ATOMIC_RELAXED);
	task->work(task);
	while (send(channel[THREAD_END], &context, sizeof(context), 0) < 0 && errno == EINTR)
		continue;
	return NULL;
}

static void finish_one(void)
{
	void *ended;

	if (recv(channel[LOOP_END], &ended, sizeof(ended), MSG_DONTWAIT) == sizeof(ended)) {
		struct background *task = ended;

		LIST_REMOVE(task, link);
		task->done(task);
	}
}

static int on_ended(sd_event_source *from, int fd, uint32_t events, void *context)
{
	(void)from, (void)fd, (void)events, (void)context;
	finish_one();
	return 0;
}

static void on_interruption(int number)
{
	(void)number;
}

int background_open(sd_event *loop, struct error *error)
{
	const struct sigaction action = { .sa_handler = on_interruption, .sa_flags = SA_RESTART };
	int r = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel) < 0
			? negative_errno()
			: sd_event_add_io(loop, &source, channel[LOOP_END], EPOLLIN, on_ended,
					  NULL);

	/* Ahead of a task's deadline, should a stalled daemon find both due. */
	if (r >= 0)
		r = sd_event_source_set_priority(source, SD_EVENT_PRIORITY_IMPORTANT);
	if (r < 0)
		return error_set(error, PMC_CAUSE_UNEXPECTED,
				 "cannot prepare for helper threads: %s; check the limits",
				 strerror(-r));
	sigaction(INTERRUPTION, &action, NULL);
	return 0;
}

int background_start(struct background *task)
{
	pthread_t thread;
	int r;

	task->thread = 0;
	r = pthread_create(&thread, NULL, run, task);
	if (r != 0)
		return failure_code(r);
	pthread_detach(thread);
	LIST_INSERT_HEAD(&running, task, link);
	return 0;
}

/* 0 until the thread has begun. */
static pid_t thread_of(const struct background *task)
{
	return __atomic_load_n(&task->thread, __ATOMIC_RELAXED);
}

void background_interrupt(const struct background *task)
{
	if (thread_of(task))
		tgkill(getpid(), thread_of(task), INTERRUPTION);
}

void background_wait(unsigned seconds)
{
	uint64_t now, deadline = host_now_ns() + seconds * SECOND_NS;

	while (!LIST_EMPTY(&running) && (now = host_now_ns()) < deadline) {
		struct pollfd ended = { channel[LOOP_END], POLLIN, 0 };

		poll(&ended, 1, (int)((deadline - now) / MS_NS) + 1);
		finish_one();
	}
}

void background_close(void)
{
	const struct background *task;
	struct cpus ours;

	__atomic_store_n(&closing, true, __ATOMIC_SEQ_CST);
	source = sd_event_source_disable_unref(source);
	LIST_FOREACH(task, &running, link)
		if (thread_of(task) && affinity_get(0, &ours) == 0)
			affinity_set(thread_of(task), &ours);
}

bool background_is_closing(void)
{
	return __atomic_load_n(&closing, __ATOMIC_SEQ_CST);
}
