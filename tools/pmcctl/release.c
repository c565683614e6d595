#include "command.h"
#include "leases.h"

/* With both --uid and --cpu, the leases that match both. */
static int find_leases_of_user(struct cpus *out, struct connection *connection,
			       const struct arguments *arguments, struct error *error)
{
	struct wire_reply reply;
	int r;

	*out = (struct cpus){ 0 };
	for (unsigned from = 0; (r = lease_next(connection, from, &reply, error)) > 0;
	     from = reply.lease.cpu + 1)
		if (reply.lease.uid == arguments->uid)
			cpus_add(out, reply.lease.cpu);
	if (option_given(arguments, OPTION_CPU))
		*out = cpus_and(out, &arguments->cpus);
	return r;
}

/* Takes out of @cpus those that have no lease, which is no failure: scripts release twice. */
static int release_all(struct connection *connection, struct cpus *cpus, uint32_t flags,
		       struct error *error)
{
	struct wire_reply reply;

	FOR_EACH_CPU(cpu, cpus) {
		int r = connection_ask(connection, WIRE_RELEASE, flags, cpu, 0, &reply, error);

		if (r == -ESRCH)
			cpus_remove(cpus, cpu);
		else if (r < 0)
			return r;
	}
	return 0;
}

static int run(const struct arguments *arguments, struct error *error)
{
	CLEANUP(connection_close) struct connection connection = CONNECTION_INIT;
	struct cpus cpus = arguments->cpus;
	char list[CPUS_TEXT_SIZE];
	int r = 0;

	if (option_given(arguments, OPTION_UID))
		r = find_leases_of_user(&cpus, &connection, arguments, error);
	else if (!option_given(arguments, OPTION_CPU))
		r = error_set(error, PMC_CAUSE_BAD_ARGUMENT,
			      "nothing is named to release; give --cpu or --uid");
	if (r == 0)
		r = release_all(&connection, &cpus, WIRE_CHECK_ONLY, error);
	if (r == 0)
		r = release_all(&connection, &cpus, 0, error);
	if (r < 0)
		return r;

	if (option_given(arguments, OPTION_JSON)) {
		json_object *root = json_object_new_object();
		json_object *released = json_add_array(root, "released");

		FOR_EACH_CPU(cpu, &cpus)
			json_add_number(released, NULL, cpu);
		json_print(root, stdout);
	} else if (cpus_count(&cpus) == 0) {
		puts("There was no lease to release.");
	} else {
		printf("Released CPU%s %s.\n", plural(cpus_count(&cpus)),
		       cpus_format(&cpus, list, sizeof(list)));
	}
	return 0;
}

const struct command command_release = {
	.name = "release",
	.summary = "end leases, and put the registers back",
	.usage = "--cpu CPUS | --uid USER",
	.description = "Ends your leases, or as root anyone's, and spoils the regions of programs\n"
		       "that still use them. If one may not be ended, none is. A CPU without a\n"
		       "lease is not an error.\n",
	.examples = "  pmcctl release --cpu 3\n"
		    "  pmcctl release --uid \"$SLURM_JOB_UID\"\n",
	.options = BIT(OPTION_CPU) | BIT(OPTION_UID),
	.run = run,
};
