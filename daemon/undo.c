#include "undo.h"

#include <string.h>

#include "log.h"
#include "machine.h"

#define RDPMC_FOR_ALL 2

static struct cpus outstanding;
static enum {
	RDPMC_UNTOUCHED,
	RDPMC_OURS,
	RDPMC_OUTSTANDING
} rdpmc_state;
static bool rdpmc_was_off;

/* Sets @foreign if the field is now someone else's. */
static int undo_field(const struct undo_field *field, int handle, bool *foreign)
{
	const struct pmu_setting *ours = &field->ours;
	uint64_t now;
	int r = machine_msr_read(handle, ours->msr, &now);

	if (r < 0)
		return r;
	if ((now & ours->mask) != ours->value && (now & ours->mask) != field->before) {
		*foreign = true;
		return 0;
	}
	if ((now & ours->mask) != field->before)
		r = machine_msr_write(handle, ours->msr, (now & ~ours->mask) | field->before);
	/* Leave no counts for the next process that has rdpmc. */
	if (r == 0 && ours->counter_msr)
		r = machine_msr_write(handle, ours->counter_msr, 0);
	return r;
}

int undo_registers(const struct undo_record *record, int handle)
{
	bool any_foreign = false, slots_foreign = false;
	int result = 0;

	/* Backwards, so that an event stops before its second register or its merge partner. */
	for (unsigned i = record->n_fields; i-- > 0;) {
		const struct undo_field *field = &record->fields[i];
		bool foreign = false;
		int r = undo_field(field, handle, &foreign);

		result = result ? result : r;
		any_foreign |= foreign;
		slots_foreign |= foreign && field->ours.mask == FIXED_NIBBLE(3);
	}
	if (result == 0 && record->has_metrics && !slots_foreign)
		result = machine_msr_write(handle, MSR_PERF_METRICS, 0);
	if (result == 0 && record->status_msr && !any_foreign)
		result = machine_msr_write(handle, record->status_msr, record->status_bits);
	return result;
}

int undo_watchdog(const struct undo_record *record, unsigned cpu)
{
	struct machine_watchdog watchdog;
	int r;

	if (record->watchdog_removed)
		return machine_watchdog_change(cpu, WATCHDOG_ADD);
	/* It may have been switched on during the lease, and found no counter. */
	r = machine_watchdog_get(cpu, &watchdog);
	if (r == 0 && watchdog.on && watchdog.covers_cpu)
		r = machine_watchdog_change(cpu, WATCHDOG_RESTART);
	return r;
}

void undo_finish(unsigned cpu, int result)
{
	if (result == 0)
		result = undo_store_remove(cpu);
	if (result == 0) {
		cpus_remove(&outstanding, cpu);
		return;
	}
	if (!cpus_has(&outstanding, cpu))
		log_message(LOG_WARNING,
			    "CPU %u is not fully restored: %s; its undo record is kept for a retry",
			    cpu, result == -ENXIO ? "it is offline" : strerror(-result));
	cpus_add(&outstanding, cpu);
}

static int replay(unsigned cpu)
{
	struct undo_record record;
	int r = undo_store_load(cpu, &record), watchdog;

	if (r < 0)
		return r == -ENOENT ? 0 : r;
	if (r > 0)
		log_message(LOG_WARNING,
			    "CPU %u's undo record has %d damaged line%s; replaying the rest", cpu,
			    r, r == 1 ? "" : "s");
	r = 0;
	if (record.n_fields > 0 || record.has_metrics) {
		int handle = machine_msr_open(cpu, NULL);

		r = handle < 0 ? handle : undo_registers(&record, handle);
		if (handle >= 0)
			machine_msr_close(handle);
	}
	watchdog = undo_watchdog(&record, cpu);
	return r < 0 ? r : watchdog;
}

int undo_retry_cpu(unsigned cpu, struct error *error)
{
	if (cpus_has(&outstanding, cpu))
		undo_finish(cpu, replay(cpu));
	if (cpus_has(&outstanding, cpu))
		return error_set(error, PMC_CAUSE_NOT_READY,
				 "CPU %u is not yet restored from its last lease; "
				 "see `journalctl -u " PMCD_UNIT "`, or choose another CPU",
				 cpu);
	return 0;
}

static int restore_rdpmc(void)
{
	struct undo_record record;
	int r = undo_store_load(UNDO_MACHINE, &record);

	if (r < 0)
		return r == -ENOENT ? 0 : r;
	r = record.has_rdpmc ? machine_rdpmc_get() : 0;
	if (r == RDPMC_FOR_ALL)
		r = machine_rdpmc_set((int)record.rdpmc_before);
	return r < 0 ? r : undo_store_remove(UNDO_MACHINE);
}

void undo_rdpmc_for_all(void)
{
	int r = rdpmc_state == RDPMC_UNTOUCHED ? 0 : restore_rdpmc();

	if (r < 0 && rdpmc_state == RDPMC_OURS)
		log_message(LOG_WARNING, "cannot restore the rdpmc setting: %s; it will be retried",
			    strerror(-r));
	rdpmc_state = r < 0 ? RDPMC_OUTSTANDING : RDPMC_UNTOUCHED;
}

int undo_set_rdpmc_for_all(struct error *error)
{
	int r;

	if (rdpmc_state == RDPMC_OUTSTANDING)
		undo_rdpmc_for_all();
	if (rdpmc_state == RDPMC_OURS)
		return 0;
	r = rdpmc_state == RDPMC_OUTSTANDING ? -EBUSY : machine_rdpmc_get();
	if (r >= 0 && r != RDPMC_FOR_ALL) {
		rdpmc_state = RDPMC_OURS;
		rdpmc_was_off = r == 0;
		r = undo_store_save(UNDO_MACHINE,
				    &(struct undo_record){ .has_rdpmc = true, .rdpmc_before = r });
		if (r == 0)
			r = machine_rdpmc_set(RDPMC_FOR_ALL);
		if (r < 0)
			undo_rdpmc_for_all();
	}
	if (r < 0)
		return error_set(error, PMC_CAUSE_UNEXPECTED,
				 "cannot turn rdpmc on for the machine: %s; "
				 "have root set rdpmc = process in pmcd.conf",
				 strerror(-r));
	return 0;
}

bool undo_turns_rdpmc_off(void)
{
	return rdpmc_state != RDPMC_UNTOUCHED && rdpmc_was_off;
}

void undo_retry(void)
{
	FOR_EACH_CPU(cpu, &outstanding)
		if (machine_check_online(cpu, NULL) == 0)
			undo_retry_cpu(cpu, NULL);
	if (rdpmc_state == RDPMC_OUTSTANDING)
		undo_rdpmc_for_all();
}

bool undo_outstanding(void)
{
	return cpus_next(&outstanding, 0) < MAX_CPUS || rdpmc_state == RDPMC_OUTSTANDING;
}

int undo_recover(struct error *error)
{
	struct cpus recorded;
	int r = undo_store_list(&recorded);

	if (r < 0)
		return error_set(error, PMC_CAUSE_UNEXPECTED,
				 "cannot list the undo records: %s; check /run", strerror(-r));
	FOR_EACH_CPU(cpu, &recorded) {
		undo_finish(cpu, replay(cpu));
		if (!cpus_has(&outstanding, cpu))
			log_message(LOG_NOTICE, "restored CPU %u from its undo record", cpu);
		else if (machine_check_online(cpu, NULL) == 0)
			r = -EIO;
	}
	rdpmc_state = RDPMC_OURS;
	undo_rdpmc_for_all();
	if (r < 0 || rdpmc_state == RDPMC_OUTSTANDING)
		return error_set(error, PMC_CAUSE_UNEXPECTED,
				 "not everything could be restored; run `pmcd --restore` again");
	return 0;
}
