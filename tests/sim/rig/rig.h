/* A simulated machine and a pmcd-sim on it, in a private folder. Each helper fails the test. */
#pragma once

#include <limits.h>
#include <unistd.h>

#include "machine/state.h"
#include "sys/host.h"
#include "sys/wire.h"
#include "unit.h"

#define ROOT 0
#define ALICE 61001
#define BOB 61002

/* Only a broken test waits this long. */
#define PATIENCE_MS 30000

#define RIG_TEST(name) cmocka_unit_test_teardown(name, rig_teardown)

#define WAIT_UNTIL(condition)                                                             \
	for (uint64_t since_ = host_now_ns(); !(condition); usleep(500))                  \
	require(host_now_ns() - since_ < PATIENCE_MS * UINT64_C(1000000), "never so: %s", \
		#condition)

/* daemon.c */

extern pid_t rig_pid;

/* The machine's clock is stopped, and a peer that claims no other uid is ALICE. */
void rig_boot(const char *model, unsigned n_cpus);
void rig_configure(const char *text);

/* Boots four CPUs, and starts the daemon with that configuration. */
void rig_setup(const char *model, const char *config);
int rig_teardown(void **state);

/* A file in the folder. The text lasts until the next call. */
const char *rig_path(const char *name);
void rig_write_file(const char *name, const char *text, size_t size);

/* Returns false if the daemon ended before it was ready. */
bool rig_try_start(void);
void rig_start(void);
void rig_reload(const char *config);

/* Requires a clean exit, which a sanitizer's finding is not. */
void rig_stop(void);
void rig_kill(void);

/* Stops the daemon in its tracks, and lets it go on. */
void rig_freeze(void);
void rig_thaw(void);

/* Announces hotplug, and waits for the round that checks the guards and retries undos. */
void rig_patrol(int socket);

/* Runs another pmcd-sim to its end with these arguments added. Returns its exit status, or -1. */
int rig_run(const char *first, const char *second);

bool rig_logged(const char *text);
unsigned rig_count_descriptors(void);

/* calls.c. A call returns its reply's status, or -ECONNRESET if the daemon hung up. */

extern struct wire_reply reply;
extern unsigned n_reply_fds;

int connect_as(uid_t uid);
void send_request(int socket, const struct wire_request *request);
int await_reply(int socket, const struct wire_request *request);
int call(int socket, const struct wire_request *request);
int ask(int socket, enum wire_type type, uint32_t flags, unsigned cpu);
int commit(int socket, unsigned n_leases, uint32_t seconds);

/* @events is a list as for pmc_open(), top-down items included. */
struct wire_request lease_request(unsigned cpu, const char *events, uint32_t flags);
int take(int socket, unsigned cpu, const char *events, uint32_t flags);

/* Returns once the daemon has dealt with all that reached it before. */
void synchronize(int socket);

#define assert_refused(result, code, cause)          \
	do {                                         \
		assert_int_equal(result, code);      \
		assert_contains(reply.error, cause); \
	} while (0)

/* baseline.c */

/* Takes the machine as it is now for the state that it must return to. */
void baseline_take(void);

/* Both give NULL, or the first thing that is not as it was. */
const char *baseline_cpu_difference(unsigned number);
const char *baseline_difference(void);

#define assert_restored() require(!baseline_difference(), "changed: %s", baseline_difference())

/* Runs the workload for as many rounds of ticks, of which USER_TICKS are in user mode. */
#define USER_TICKS (SIM_KERNEL_TICK - 1)
void run_rounds(unsigned cpu, uint64_t rounds);
uint64_t count_in_rounds(unsigned cpu, const char *event, uint64_t rounds);
