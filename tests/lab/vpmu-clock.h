/*
 * Slows the machine's clocks by the factor in VPMU_SLOWDOWN. A timer tick in a KVM guest takes so
 * long to emulate that, on a loaded host, ticks at the real rate leave no time for anything else.
 */
#ifndef VPMU_CLOCK_H
#define VPMU_CLOCK_H

#include "sysemu/accel-ops.h"
#include "sysemu/cpu-timers.h"
#include "sysemu/sysemu.h"

static int slowdown;

static int64_t slow_clock(void)
{
	return cpu_get_clock() / slowdown;
}

static int64_t slow_ticks(void)
{
	return cpu_get_ticks() / slowdown;
}

static void replace_clocks(Notifier *notifier, void *unused)
{
	AccelOpsClass *tcg = ACCEL_OPS_CLASS(object_class_by_name(ACCEL_OPS_NAME("tcg")));

	tcg->get_virtual_clock = slow_clock;
	tcg->get_elapsed_ticks = slow_ticks;
}

static void __attribute__((constructor)) choose_slowdown(void)
{
	static Notifier before_start = { .notify = replace_clocks };

	slowdown = atoi(getenv("VPMU_SLOWDOWN") ?: "1");
	if (slowdown > 1)
		qemu_add_machine_init_done_notifier(&before_start);
}

#endif
