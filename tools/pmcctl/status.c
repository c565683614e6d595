#include <pwd.h>

#include "base/text.h"
#include "command.h"
#include "leases.h"
#include "verdict.h"

static const char *user_name(uid_t uid, char buffer[CELL_SIZE])
{
	const struct passwd *user = getpwuid(uid);

	if (!user)
		return NULL;
	text_escape(buffer, CELL_SIZE, user->pw_name);
	return buffer;
}

static void add_lease(json_object *leases, struct libscols_table *table,
		      const struct wire_reply *reply)
{
	const struct wire_lease *lease = &reply->lease;
	bool standing = reply->header.flags & WIRE_STANDING;
	char name[CELL_SIZE], expiry[CELL_SIZE], events[WIRE_MAX_EVENTS * WIRE_LABEL_SIZE] = "";
	const char *user = user_name(lease->uid, name);
	json_object *entry = json_add_object(leases, NULL), *labels;

	json_add_number(entry, "cpu", lease->cpu);
	json_add_number(entry, "uid", lease->uid);
	json_add_text(entry, "user", user);
	json_add_bool(entry, "standing", standing);
	if (standing)
		json_add_null(entry, "pid");
	else
		json_add_number(entry, "pid", lease->pid);
	json_add_number(entry, "sessions", lease->n_sessions);
	json_add_number(entry, "started", lease->started);
	json_add_expiry(entry, lease->expires);
	labels = json_add_array(entry, "events");
	for (unsigned i = 0; i < lease->n_requested; i++) {
		json_add_text(labels, NULL, lease->labels[i]);
		text_append(events, sizeof(events), "%s%s", i ? " " : "", lease->labels[i]);
	}
	table_add_row(table, CELL("%u", lease->cpu), user ? user : CELL("%u", lease->uid),
		      standing ? "standing" : CELL("pid %u", lease->pid),
		      CELL("%u", lease->n_sessions), expiry_text(lease->expires, expiry),
		      events[0] ? events : "-");
}

static void add_broker_clients(json_object *root, const struct wire_clients *clients)
{
	json_object *list = json_add_array(root, "broker_clients");

	for (const struct wire_client *at = clients->client; at < clients->client + clients->n;
	     at++) {
		json_object *entry = json_add_object(list, NULL);
		char name[CELL_SIZE];

		json_add_number(entry, "pid", at->pid);
		json_add_number(entry, "uid", at->uid);
		json_add_text(entry, "user", user_name(at->uid, name));
	}
	json_add_bool(root, "broker_clients_complete", !clients->incomplete);
}

static void print_broker_clients(const struct wire_clients *clients)
{
	struct libscols_table *table;

	if (clients->n == 0)
		return;
	table = table_new(">PID", "USER", NULL);
	for (const struct wire_client *at = clients->client; at < clients->client + clients->n;
	     at++) {
		char name[CELL_SIZE];
		const char *user = user_name(at->uid, name);

		table_add_row(table, CELL("%u", at->pid), user ? user : CELL("%u", at->uid));
	}
	printf("\nThese count through the broker%s:\n",
	       clients->incomplete ? ", among others" : "");
	table_print(table, stdout);
}

static int run(const struct arguments *arguments, struct error *error)
{
	CLEANUP(connection_close) struct connection connection = CONNECTION_INIT;
	CLEANUP(json_freep) json_object *root = json_object_new_object();
	CLEANUP(table_freep) struct libscols_table *table = NULL;
	json_object *leases = json_add_array(root, "leases");
	struct wire_clients clients;
	struct wire_reply reply;
	bool simulated;
	int r;

	table = table_new(">CPU", "USER", "HELD BY", ">SESSIONS", "EXPIRES", "~EVENTS", NULL);
	for (unsigned from = 0; (r = lease_next(&connection, from, &reply, error)) > 0;
	     from = reply.lease.cpu + 1)
		add_lease(leases, table, &reply);
	if (r == 0)
		r = broker_clients_ask(&connection, -1, &clients, error);
	if (r < 0)
		return r;

	simulated = reply.header.flags & WIRE_SIMULATED;
	if (option_given(arguments, OPTION_JSON)) {
		add_broker_clients(root, &clients);
		json_add_bool(root, "simulated", simulated);
		json_print(TAKE_PTR(root), stdout);
		return 0;
	}
	if (json_object_array_length(leases) == 0)
		puts("No CPU is leased.");
	else
		table_print(TAKE_PTR(table), stdout);
	print_broker_clients(&clients);
	print_origin(stdout, "", simulated, 0);
	return 0;
}

const struct command command_status = {
	.name = "status",
	.summary = "show who holds which CPU",
	.usage = "",
	.description = "Lists every lease, and the processes that count through the broker.\n"
		       "Only its holder and root see a lease's events.\n",
	.examples = "  pmcctl status\n"
		    "  pmcctl status --json | jq '.leases[] | {cpu, uid, expires}'\n",
	.run = run,
};
