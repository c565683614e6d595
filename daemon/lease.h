/*
 * A lease is one CPU's whole PMU, held by one user. It lasts while a connection holds it or, once
 * it is a standing lease, until it is released or expires.
 */
#pragma once

#include <systemd/sd-event.h>

#include "peer.h"
#include "proof.h"
#include "tally.h"
#include "users.h"
#include "watchdog.h"

/* The kernel marks no more robust futexes than this when the daemon dies. */
#define MAX_LEASES 2048

enum lease_state {
	LEASE_STARTING,
	LEASE_UNSETTLED, /* the daemon may not run on the CPU, so a client has to do the scrub */
	LEASE_COUNTING,
};

/* One connection's use of a lease. */
struct hold {
	LIST_ENTRY(hold) of_lease, of_client;
	struct lease *lease;
	struct client *client;
	bool created, observer, reads_slots;
	/* While the lease starts, the grant waits here. The call gets 0 or why the lease failed. */
	void (*answer)(struct hold *hold, int result, const struct error *error);
	uint8_t event_counter[WIRE_MAX_EVENTS];
	struct wire_fds fds;
};

LIST_HEAD(hold_list, hold);

/* The end of a dry run: 0, or why the lease would be refused. */
typedef void lease_checked(struct client *asker, int result, const struct error *error);

struct lease {
	uint64_t id;
	struct peer holder;
	struct user *user;
	const struct config *config;
	enum lease_state state;
	bool standing, wants_proof;
	struct pmu_proof proof;
	int64_t started, expires;
	struct hold_list holds;
	struct claim claim;
	struct tally tally;
	struct status_page status;
	struct machine_scrub *scrub;
	struct watchdog_job *watchdog_job;
	sd_event_source *timer;
	lease_checked *checked;
	struct client *asker;
	uint32_t session_seconds;
	char labels[][WIRE_LABEL_SIZE];
};

struct lease_order {
	const struct config *config;
	const struct peer *peer;
	struct user *user;
	const struct machine_cpu *hardware;
	const struct wire_request *request;
};

void leases_start(sd_event *loop);
void leases_stop(void);

struct lease *lease_on(unsigned cpu);
const struct cpus *leased_cpus(void);

/* The proof of the CPU's lease, or else a recent one. */
struct pmu_proof proof_of_cpu(unsigned cpu);

/* Why the lease that @uid last had on this CPU ended, or WIRE_END_NONE. @id may be 0 for any. */
enum wire_end lease_last_end(unsigned cpu, uid_t uid, uint64_t id);

/* Plans a lease, changing nothing. It may replace the CPU's own. */
int lease_prepare(struct lease **out, const struct lease_order *order, struct error *error);

/* Frees a lease that was prepared but not started. */
void lease_discardp(struct lease **lease);

/* A dry run of a prepared lease, which stays the caller's. Discarding it cancels @done. */
int lease_check(struct lease *lease, lease_checked *done, struct client *asker,
		struct error *error);

/* Takes over a prepared lease, and ends it if it fails. Its holds are answered after the scrub. */
int lease_start(struct lease *lease, struct error *error);

/* What lease-start.c needs of lease.c. Registering ends the lease that the CPU had. */
int lease_register(struct lease *lease, struct error *error);
void lease_set_timer(struct lease *lease, uint32_t seconds);
void lease_answer_holds(struct lease *lease, int result, const struct error *error);
void lease_fail(struct lease *lease, int result, const struct error *error);

/* Whether events on the SMT sibling have leaked into its counts. See sibling.h. */
bool lease_suffers_from_sibling(struct lease *lease);

/* These three end the lease if they fail. */
int lease_settle(struct lease *lease, struct error *error);
int lease_update(struct lease *lease, struct error *error);
int lease_reset_slots(struct lease *lease, struct error *error);

void lease_make_standing(struct lease *lease, uint32_t seconds);
void lease_end(struct lease *lease, enum wire_end reason);

/* Only the holder and root get the events and counts. */
void lease_export(const struct lease *lease, bool in_full, struct wire_lease *out);

struct hold *lease_hold_of(const struct lease *lease, const struct client *client);
struct hold *hold_new(struct lease *lease, struct client *client, struct hold_list *clients_holds);

/* Ends the lease if this was the last thing keeping it. */
void hold_drop(struct hold *hold);

/* The same, but a proved lease that ends is proved again. Fails with -ESTALE if a counter died. */
int hold_close(struct hold *hold, bool *proved, struct error *error);
