/* pmcd.conf. systemd/pmcd.conf lists the keys; they keep their meaning in every release. */
#pragma once

#include "sys/cpus.h"

#define CONFIG_MAX_BYTES (64u << 10)

#define ROUTE_MSR BIT(0)
#define ROUTE_BROKER BIT(1)

enum audience {
	AUDIENCE_NONE,
	AUDIENCE_ROOT,
	AUDIENCE_ALL
};
enum cpu_offer {
	OFFER_CPUSET,
	OFFER_ALL,
	OFFER_LIST
};

struct config {
	uint32_t routes;
	uint32_t cpu_offer;                                    /* enum cpu_offer */
	struct cpus cpus;                                      /* with OFFER_LIST */
	uint32_t kernel_mode, sibling_thread;                  /* enum audience */
	uint32_t lease_time, max_lease_time, max_session_time; /* seconds; UINT32_MAX is forever */
	uint32_t max_leases_per_user, max_connections_per_user, max_opens_per_second;
	uint32_t pause_watchdog, rdpmc_for_all;
};

void config_set_defaults(struct config *config);

/* Both leave @out untouched on failure, and name the file and the line. */
int config_parse(struct config *out, const char *name, const char *text, size_t size,
		 struct error *error);
int config_load(struct config *out, const char *path, struct error *error);
