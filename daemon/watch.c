#include "watch.h"

#include "attribution.h"
#include "sys/files.h"
#include "sys/host.h"

/* Each record is work for every watch of its CPU. Two commands there spoil each other anyway. */
#define MAX_WATCHES_PER_CPU 16

struct watch {
	LIST_ENTRY(watch) link;
	struct watched_cpu *cpu;
	struct client *client;
	uint64_t lease;
	struct attribution attribution;
	bool has_read;
	struct wire_watch at_last_read;
};

struct watched_cpu {
	unsigned number, n_watches;
	struct records *records;
	sd_event_source *source;
	LIST_HEAD(, watch) watches;
};

static struct watched_cpu *watched[MAX_CPUS];

static void close_if_unwatched(struct watched_cpu *cpu)
{
	if (cpu->n_watches > 0)
		return;
	watched[cpu->number] = NULL;
	sd_event_source_disable_unref(cpu->source);
	records_close(cpu->records);
	free(cpu);
}

static void watch_free(struct watch *watch)
{
	watch->client->watch = NULL;
	watch->cpu->n_watches--;
	LIST_REMOVE(watch, link);
	attribution_free(&watch->attribution);
	free(watch);
}

void watch_drop(struct client *client)
{
	struct watched_cpu *cpu = client->watch ? client->watch->cpu : NULL;

	if (!cpu)
		return;
	watch_free(client->watch);
	close_if_unwatched(cpu);
}

static void share_record(void *context, const struct cpu_record *record)
{
	struct watched_cpu *cpu = context;
	struct watch *watch;

	LIST_FOREACH(watch, &cpu->watches, link)
		attribution_add(&watch->attribution, record);
}

/* Also ends the watches whose lease has ended. */
static void drain(struct watched_cpu *cpu)
{
	const struct lease *lease = lease_on(cpu->number);

	for (struct watch *next, *watch = LIST_FIRST(&cpu->watches); watch; watch = next) {
		next = LIST_NEXT(watch, link);
		if (!lease || lease->id != watch->lease)
			watch_free(watch);
	}
	records_drain(cpu->records, share_record, cpu);
}

static int on_records(sd_event_source *source, int fd, uint32_t events, void *cpu)
{
	(void)source, (void)fd, (void)events;
	drain(cpu);
	close_if_unwatched(cpu);
	return 0;
}

static int open_records(struct watched_cpu *cpu, sd_event *loop, struct error *error)
{
	int fd = records_open(&cpu->records, cpu->number, error);

	if (fd < 0)
		return fd;
	if (sd_event_add_io(loop, &cpu->source, fd, EPOLLIN, on_records, cpu) < 0)
		return error_no_memory(error);
	return 0;
}

static int add_watch(struct watched_cpu *cpu, struct client *client, uint64_t lease, pid_t command,
		     struct error *error)
{
	int r = cpu->records ? 0
			     : open_records(cpu, sd_event_source_get_event(client->source), error);
	struct watch *watch;

	if (r < 0)
		return r;
	drain(cpu);
	if (cpu->n_watches >= MAX_WATCHES_PER_CPU)
		return error_set(error, PMC_CAUSE_USER_LIMIT,
				 "%d commands are being counted on CPU %u; run one at a time",
				 MAX_WATCHES_PER_CPU, cpu->number);
	watch = malloc(sizeof(*watch));
	if (!watch)
		return error_no_memory(error);
	*watch = (struct watch){ .cpu = cpu,
				 .client = client,
				 .lease = lease,
				 .at_last_read.flags = WIRE_WATCH_INCOMPLETE };
	LIST_INSERT_HEAD(&cpu->watches, watch, link);
	cpu->n_watches++;
	client->watch = watch;
	if (attribution_start(&watch->attribution, command, host_now_ns(),
			      records_is_kernel_thread) == 0)
		return 0;
	watch_free(watch);
	return error_no_memory(error);
}

/* The client does without them if the command is not one that it may observe. */
static void open_clocks(struct exchange *exchange, const struct peer_thread *command)
{
	struct wire_fds *fds = &exchange->fds;

	fds->n = WIRE_WATCH_FDS;
	fds->fd[WIRE_FD_ANY_CPU] = records_clock_open(command->id, -1);
	fds->fd[WIRE_FD_THIS_CPU] = records_clock_open(command->id, (int)exchange->request->cpu);
	if (fds->fd[WIRE_FD_ANY_CPU] < 0 || fds->fd[WIRE_FD_THIS_CPU] < 0 ||
	    peer_thread_check(command, &exchange->client->peer, NULL) < 0)
		wire_fds_close(fds);
}

int watch_begin(struct exchange *exchange, const struct lease *lease)
{
	CLEANUP(peer_thread_close) struct peer_thread command = { .directory = -1 };
	struct client *client = exchange->client;
	struct error *error = &exchange->error;
	unsigned number = exchange->request->cpu;
	int r = user_charge_open(client->user, client->config, error);

	if (r == 0)
		r = peer_child_find(&command, &client->peer, (pid_t)exchange->request->thread,
				    error);
	if (r < 0)
		return r;
	watch_drop(client);
	open_clocks(exchange, &command);
	if (!watched[number] && !(watched[number] = calloc(1, sizeof(*watched[number]))))
		return error_no_memory(error);
	watched[number]->number = number;
	r = add_watch(watched[number], client, lease->id, command.id, error);
	close_if_unwatched(watched[number]);
	return r;
}

static struct watch *watch_on(const struct client *client, const struct lease *lease)
{
	return client->watch && client->watch->lease == lease->id ? client->watch : NULL;
}

/* Returns a time up to which the watch has had every record. */
static uint64_t catch_up(struct watch *watch)
{
	uint64_t now = host_now_ns();

	records_drain(watch->cpu->records, share_record, watch->cpu);
	return now;
}

void watch_before_read(struct client *client, const struct lease *lease)
{
	struct watch *watch = watch_on(client, lease);

	if (watch && !watch->has_read)
		attribution_clear(&watch->attribution, catch_up(watch));
}

void watch_after_read(struct client *client, const struct lease *lease)
{
	struct watch *watch = watch_on(client, lease);

	if (!watch)
		return;
	if (watch->has_read)
		watch->at_last_read = attribution_sum(&watch->attribution, catch_up(watch));
	watch->has_read = true;
}

int watch_end(struct exchange *exchange, const struct lease *lease)
{
	const struct watch *watch = watch_on(exchange->client, lease);

	if (!watch)
		return error_set(&exchange->error, PMC_CAUSE_BAD_ARGUMENT,
				 "this connection has no watch on CPU %u; begin one first",
				 exchange->request->cpu);
	exchange->reply.watch = watch->at_last_read;
	watch_drop(exchange->client);
	return 0;
}
