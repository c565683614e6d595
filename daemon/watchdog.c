#include "watchdog.h"

#include <string.h>

#include "background.h"
#include "sys/host.h"

#define PATIENCE_NS (HOG_PATIENCE_SECONDS * SECOND_NS)
#define AWAIT_NS SECOND_NS

/* While another job is known to be stuck, a new one gets only this long to show that it is not. */
#define SHORT_PATIENCE_NS (SECOND_NS / 4)

enum job_kind {
	JOB_LOOK,
	JOB_PAUSE,
	JOB_PUT_BACK,
	JOB_RESTART,
	JOB_AWAIT,
};

struct watchdog_job {
	struct background task;
	TAILQ_ENTRY(watchdog_job) link;
	struct watchdog_request request;
	enum job_kind kind;
	unsigned cpu;
	bool running;
	uint64_t asked_ns;
	sd_event_source *deadline;
	int result;
	struct machine_watchdog seen;
};

static TAILQ_HEAD(, watchdog_job) jobs = TAILQ_HEAD_INITIALIZER(jobs);
static sd_event *loop;
static uint64_t last_change_ns;

void watchdog_start(sd_event *event_loop)
{
	loop = event_loop;
}

static void work(struct background *task)
{
	struct watchdog_job *job = (struct watchdog_job *)task;

	if (job->kind == JOB_PAUSE || job->kind == JOB_PUT_BACK) {
		job->result = machine_watchdog_change(
			job->cpu, job->kind == JOB_PAUSE ? WATCHDOG_REMOVE : WATCHDOG_ADD);
		return;
	}
	job->result = machine_watchdog_get(job->cpu, &job->seen);
	if (job->kind == JOB_RESTART && job->result == 0 && job->seen.on && job->seen.covers_cpu)
		job->result = machine_watchdog_change(job->cpu, WATCHDOG_RESTART);
}

/* The oldest job that must end before this one may run. */
static const struct watchdog_job *obstacle(const struct watchdog_job *job)
{
	const struct watchdog_job *earlier;

	TAILQ_FOREACH(earlier, &jobs, link)
	{
		bool resumes = earlier->kind == JOB_PUT_BACK || earlier->kind == JOB_RESTART;

		if (earlier == job)
			break;
		if (job->kind == JOB_AWAIT ? resumes : earlier->kind != JOB_AWAIT)
			if (earlier->cpu == job->cpu || job->cpu == WATCHDOG_ANY_CPU)
				return earlier;
	}
	return NULL;
}

/* Takes the job from whoever asked for it. Frees it, unless its thread still has it. */
static struct watchdog_request detach(struct watchdog_job *job)
{
	struct watchdog_request request = job->request;

	if (request.handle)
		*request.handle = NULL;
	job->request = (struct watchdog_request){ 0 };
	job->deadline = sd_event_source_disable_unref(job->deadline);
	if (!job->running) {
		TAILQ_REMOVE(&jobs, job, link);
		free(job);
	}
	return request;
}

static void report(struct watchdog_job *job, int result)
{
	struct machine_watchdog seen = result == 0 ? job->seen : (struct machine_watchdog){ 0 };
	struct watchdog_request request = detach(job);

	if (request.done)
		request.done(request.context, request.cpu, result, seen);
}

static int run(struct watchdog_job *job)
{
	int r = background_start(&job->task);

	job->running = r == 0;
	return r;
}

static struct watchdog_job *first_ready(void)
{
	struct watchdog_job *job;

	TAILQ_FOREACH(job, &jobs, link)
	if (!job->running && !obstacle(job))
		break;
	return job;
}

/* A report can add and remove jobs, so the search starts afresh each time. */
static void advance(void)
{
	for (struct watchdog_job *job; (job = first_ready());) {
		int r = job->kind == JOB_AWAIT ? 0 : run(job);

		if (!job->running)
			report(job, r);
	}
}

static void on_worked(struct background *task)
{
	struct watchdog_job *job = (struct watchdog_job *)task;

	if (job->kind == JOB_PAUSE || job->kind == JOB_PUT_BACK)
		last_change_ns = host_now_ns();
	job->running = false;
	report(job, job->result);
	advance();
}

/* A long queue that moves is no reason to give up, so this counts from the last change too. */
static uint64_t stuck_from_ns(const struct watchdog_job *job)
{
	const struct watchdog_job *oldest = TAILQ_EMPTY(&jobs) ? job : TAILQ_FIRST(&jobs);

	return MAX(MAX(oldest->asked_ns, last_change_ns) + PATIENCE_NS,
		   job->asked_ns + SHORT_PATIENCE_NS);
}

static uint64_t due_ns(const struct watchdog_job *job)
{
	const struct watchdog_job *resume;

	if (job->kind != JOB_AWAIT)
		return stuck_from_ns(job);
	resume = obstacle(job);
	return resume ? MIN(resume->asked_ns + AWAIT_NS, stuck_from_ns(resume)) : 0;
}

static int on_deadline(sd_event_source *source, uint64_t now, void *context)
{
	struct watchdog_job *job = context;

	(void)now;
	if (due_ns(job) > host_now_ns()) {
		sd_event_source_set_time(source, due_ns(job) / 1000 + 1);
		return sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
	}
	report(job, -ETIMEDOUT);
	return 0;
}

static int submit(struct watchdog_request request, enum job_kind kind)
{
	const struct watchdog_job wanted = { { work, on_worked },
					     .request = request,
					     .kind = kind,
					     .cpu = request.cpu,
					     .asked_ns = host_now_ns() };
	struct watchdog_job *job;
	int r = 0;

	if (kind == JOB_AWAIT && due_ns(&wanted) <= wanted.asked_ns)
		return -ENOENT;
	job = malloc(sizeof(*job));
	if (!job)
		return -ENOMEM;
	*job = wanted;
	TAILQ_INSERT_TAIL(&jobs, job, link);
	if (kind != JOB_PUT_BACK && kind != JOB_RESTART)
		r = sd_event_add_time(loop, &job->deadline, CLOCK_MONOTONIC, due_ns(job) / 1000 + 1,
				      1000, on_deadline, job);
	if (r >= 0 && !obstacle(job))
		r = run(job);
	if (r < 0) {
		detach(job);
		return r;
	}
	if (request.handle)
		*request.handle = job;
	return 0;
}

int watchdog_look(struct watchdog_request request)
{
	return submit(request, JOB_LOOK);
}

int watchdog_pause(struct watchdog_request request)
{
	return submit(request, JOB_PAUSE);
}

int watchdog_resume(struct watchdog_request request, bool removed)
{
	return submit(request, removed ? JOB_PUT_BACK : JOB_RESTART);
}

int watchdog_await(struct watchdog_request request)
{
	return submit(request, JOB_AWAIT);
}

void watchdog_forget(struct watchdog_job **handle)
{
	if (*handle)
		detach(*handle);
}

int watchdog_explain(unsigned cpu, int result, struct error *error)
{
	if (result != -ETIMEDOUT)
		return error_set(
			error, PMC_CAUSE_UNEXPECTED,
			"pmcd cannot pause the watchdog for CPU %u: %s; see `pmcctl doctor`", cpu,
			strerror(-result));
	return error_set_as(
		error, -ENODEV, PMC_CAUSE_CPU_HOGGED,
		"CPU %u cannot be leased now: a real-time task that never sleeps holds up "
		"changes to the NMI watchdog; use the broker route, or have root take "
		"that task's CPU out of kernel.watchdog_cpumask before it starts",
		cpu);
}
