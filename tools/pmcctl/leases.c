#include "leases.h"

#include <time.h>

#include "sys/cpus.h"

int lease_next(struct connection *connection, unsigned from, struct wire_reply *reply,
	       struct error *error)
{
	int r = from < MAX_CPUS
			? connection_ask(connection, WIRE_NEXT_LEASE, 0, from, 0, reply, error)
			: -ESRCH;

	if (r == 0 && reply->lease.cpu < from)
		return error_set(error, PMC_CAUSE_BAD_REPLY,
				 "pmcd lists its leases out of order; restart it");
	return r == -ESRCH ? 0 : r < 0 ? r : 1;
}

int broker_clients_ask(struct connection *connection, int cpu, struct wire_clients *out,
		       struct error *error)
{
	struct wire_reply reply;
	int r = connection_ask(connection, WIRE_CLIENTS, cpu < 0 ? 0 : WIRE_ON_CPU, MAX(cpu, 0), 0,
			       &reply, error);

	*out = r == 0 ? reply.clients : (struct wire_clients){ .incomplete = true };
	return r < 0 && error->cause == PMC_CAUSE_OLD_DAEMON ? 0 : r;
}

void json_add_expiry(json_object *parent, int64_t expires)
{
	if (expires)
		json_add_number(parent, "expires", expires);
	else
		json_add_null(parent, "expires");
}

const char *expiry_text(int64_t expires, char buffer[CELL_SIZE])
{
	const time_t when = expires;
	const struct tm *local = expires ? localtime(&when) : NULL;

	return local && strftime(buffer, CELL_SIZE, "%F %T", local) ? buffer
								    : cell_format(buffer, "never");
}
