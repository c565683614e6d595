/*
 * Where the daemon runs. It keeps off the leased CPUs, so as not to disturb their counts. That can
 * leave it only CPUs that real-time tasks hold, and it would never run again. So it keeps putting
 * off a timer, and a thread that sleeps on the timer gives it all its CPUs back if that expires.
 */
#include <pthread.h>
#include <sys/timerfd.h>

#include "machine.h"
#include "sys/files.h"
#include "sys/host.h"

/* The patrol comes once a second. */
#define STARVED_SECONDS 2

/* How long the daemon then keeps all its CPUs, so that each lease does not starve it anew. */
#define RESPITE_NS (60 * SECOND_NS)

static struct cpus at_start;
static int timer = -1;
static bool confined;
static uint64_t respite_until_ns;

static void *rescue_when_starved(void *unused)
{
	uint64_t expiries;

	while (read(timer, &expiries, sizeof(expiries)) > 0) {
		__atomic_store_n(&respite_until_ns, host_now_ns() + RESPITE_NS, __ATOMIC_RELAXED);
		affinity_set(getpid(), &at_start);
	}
	return unused;
}

static bool start_rescuer(void)
{
	pthread_t rescuer;

	if (timer >= 0)
		return true;
	timer = affinity_get(0, &at_start) < 0 ? -1 : timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (timer >= 0 && pthread_create(&rescuer, NULL, rescue_when_starved, NULL) == 0)
		return pthread_detach(rescuer) == 0;
	closep(&timer);
	return false;
}

void machine_note_alive(void)
{
	const struct itimerspec alarm = { .it_value.tv_sec = confined ? STARVED_SECONDS : 0 };

	if (timer >= 0)
		timerfd_settime(timer, 0, &alarm, NULL);
}

void machine_avoid(const struct cpus *leased)
{
	struct cpus rest;

	if (!start_rescuer())
		return;
	rest = cpus_without(&at_start, leased);
	confined = cpus_count(&rest) < cpus_count(&at_start) &&
		   host_now_ns() > __atomic_load_n(&respite_until_ns, __ATOMIC_RELAXED);
	machine_note_alive();
	if (!confined || affinity_set(0, &rest) < 0)
		affinity_set(0, &at_start);
}
