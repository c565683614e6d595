/*
 * A message, read as a request and on through the plan for every core, and then as a reply. The
 * first byte is the number of events that the reply answers. Unless its top bit is set, the
 * message is padded with zeros to the size of its type, so that short inputs get past that check.
 */
#include "sys/wire.h"
#include "fuzz.h"
#include "sys/cpus.h"

#define KEEP_SIZE 0x80

/* The copy has exactly @padded bytes, so that a sanitizer sees any read past them. */
static void *pad(const uint8_t *data, size_t size, size_t padded)
{
	void *copy = calloc(1, MAX(padded, 1));

	require(copy);
	return memcpy(copy, data, MIN(size, padded));
}

static void require_labels(const char (*labels)[WIRE_LABEL_SIZE], unsigned n)
{
	for (unsigned i = 0; i < n; i++) {
		require(memchr(labels[i], '\0', WIRE_LABEL_SIZE));
		if (labels[i][0])
			require_line(labels[i]);
	}
}

static void take_request(const struct wire_request *request, size_t size)
{
	struct error error;

	if (wire_request_check(request, size, &error) < 0) {
		require_line(error.text);
		return;
	}
	require(request->cpu < MAX_CPUS);
	if (request->header.type == WIRE_LEASE)
		require_labels(request->labels, request->n_events);
	for (unsigned core = 0; fuzz_core(core); core++)
		fuzz_plan(fuzz_core(core), request->events, request->n_events, &error);
}

static void take_lease(const struct wire_lease *lease)
{
	require(lease->n_counters <= WIRE_MAX_COUNTERS && lease->n_requested <= WIRE_MAX_EVENTS);
	require_labels(lease->labels, lease->n_requested);
	for (unsigned i = 0; i < lease->n_counters; i++)
		require(lease->counters[i].number < 64 && lease->counters[i].width <= 64);
}

static void take_reply(const struct wire_reply *reply, size_t size,
		       const struct wire_request *request)
{
	struct cpuid_leaves leaves;
	struct pmu_core core;
	struct error error;

	if (wire_reply_check(reply, size, request, &error) < 0) {
		require_line(error.text);
	} else if (reply->header.status) {
		require(reply->header.status < 0 && memchr(reply->error, '\0', WIRE_ERROR_SIZE));
	} else if (request->header.type == WIRE_DESCRIBE) {
		take_lease(&reply->cpu.lease);
		memcpy(&leaves, reply->cpu.leaves, sizeof(leaves));
		pmu_core_decode(&core, &leaves);
		pmu_core_set_metrics(&core, reply->cpu.metrics_levels);
		fuzz_plan(&core, NULL, 0, &error);
	} else if (request->header.type == WIRE_GROUP) {
		require(reply->group.leader < request->n_events);
	} else if (request->header.type == WIRE_CLIENTS) {
		require(reply->clients.n <= WIRE_MAX_CLIENTS);
	} else if (size == sizeof(reply->header) + sizeof(reply->lease)) {
		take_lease(&reply->lease);
		for (unsigned i = 0; request->header.type == WIRE_LEASE && i < request->n_events;
		     i++)
			require(reply->lease.event_counter[i] < reply->lease.n_counters);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct wire_request asked;
	struct wire_header header = { 0 };
	size_t request_size, reply_size;
	uint8_t first;
	void *message;

	if (size-- == 0)
		return 0;
	first = *data++;
	memcpy(&header, data, MIN(size, sizeof(header)));
	request_size = first & KEEP_SIZE ? size : wire_request_size(&header);
	reply_size = first & KEEP_SIZE ? size : wire_reply_size(&header);

	message = pad(data, size, request_size);
	take_request(message, request_size);
	free(message);

	asked.header = wire_header(wire_request_size(&header) ? header.type : WIRE_READ, 0);
	asked.n_events = first % (WIRE_MAX_EVENTS + 1);
	message = pad(data, size, reply_size);
	take_reply(message, reply_size, &asked);
	free(message);
	return 0;
}
