/* The parent's side of a trial. */
#pragma once

#include "trial.h"

/* Runs a trial, serving its requests, and undoes them. Returns its wait status. */
int supervise(void (*run)(void));

/* Whether the watchdog, its mask and the other registers are, or soon come to be, as at first. */
void machine_remember(void);
bool machine_is_restored(void);

/* The sysfs rdpmc setting. */
const char *rdpmc_path(void);
