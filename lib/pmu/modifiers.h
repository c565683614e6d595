/* The settings that follow an event's name or code, in every tool's spelling. */
#pragma once

#include "pmu/event.h"

/* Each "set" mask records what was given, so that a contradiction is refused. */
struct pmu_modifiers {
	uint64_t config, config_set;
	uint64_t flags, flags_set;
	uint64_t extra, extra_set;
	uint64_t counters;
};

/* Adds one lower-case modifier. Returns 0, -ENOENT if @word is none, or -EINVAL for a bad value. */
int pmu_modifiers_add(struct pmu_modifiers *modifiers, const char *word, struct error *error);

/* The word after the last colon of a lower-case name, if it could be a modifier; or NULL. */
const char *pmu_last_modifier(const char *name);

/* Sets the bits of the select under @mask to those of @config. Returns 0 or -EINVAL. */
int pmu_modifiers_set_config(struct pmu_modifiers *modifiers, uint64_t mask, uint64_t config,
			     struct error *error);

/* Lays the modifiers over @event. Returns 0 or -EINVAL. */
int pmu_modifiers_apply(const struct pmu_modifiers *modifiers, struct pmu_event *event,
			struct error *error);
