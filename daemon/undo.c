#include "undo.h"

#include <string.h>

#include "background.h"
#include "log.h"
#include "watchdog.h"

#define RDPMC_FOR_ALL 2

/* The CPUs whose undo has failed, and those where it waits for the watchdog. */
static struct cpus outstanding, finishing;
static int registers_result[MAX_CPUS];
static void (*on_finish)(void);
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

static void conclude(unsigned cpu, int result)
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

static void on_resumed(void *context, unsigned cpu, int result, struct machine_watchdog seen)
{
	(void)context, (void)seen;
	cpus_remove(&finishing, cpu);
	conclude(cpu, registers_result[cpu] < 0 ? registers_result[cpu] : result);
	if (on_finish)
		on_finish();
}

void undo_on_finish(void (*callback)(void))
{
	on_finish = callback;
}

void undo_finish(unsigned cpu, const struct undo_record *record, int registers)
{
	int r = watchdog_resume((struct watchdog_request){ cpu, on_resumed },
				record->watchdog_removed);

	registers_result[cpu] = registers;
	if (r < 0)
		conclude(cpu, r);
	else
		cpus_add(&finishing, cpu);
}

static void replay(unsigned cpu)
{
	struct undo_record record;
	int r = undo_store_load(cpu, &record);

	if (r < 0) {
		conclude(cpu, r == -ENOENT ? 0 : r);
		return;
	}
	if (r > 0)
		log_message(LOG_WARNING,
			    "CPU %u's undo record has %d damaged line%s; replaying the rest", cpu,
			    r, r == 1 ? "" : "s");
	r = 0;
	if (record.n_fields > 0 || record.has_metrics) {
		int handle = machine_msr_open(
			cpu, record.n_fields ? record.fields[0].ours.msr : MSR_PERF_METRICS, NULL);

		r = handle < 0 ? handle : undo_registers(&record, handle);
		if (handle >= 0)
			machine_msr_close(handle);
	}
	undo_finish(cpu, &record, r);
}

void undo_retry_cpu(unsigned cpu)
{
	if (cpus_has(&outstanding, cpu) && !cpus_has(&finishing, cpu))
		replay(cpu);
}

int undo_check_restored(unsigned cpu, struct error *error)
{
	if (cpus_has(&outstanding, cpu) || cpus_has(&finishing, cpu))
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
			undo_retry_cpu(cpu);
	if (rdpmc_state == RDPMC_OUTSTANDING)
		undo_rdpmc_for_all();
}

bool undo_outstanding(void)
{
	return cpus_count(&outstanding) || cpus_count(&finishing) ||
	       rdpmc_state == RDPMC_OUTSTANDING;
}

int undo_recover(struct error *error)
{
	struct cpus recorded;
	int r = undo_store_list(&recorded);

	if (r < 0)
		return error_set(error, PMC_CAUSE_UNEXPECTED,
				 "cannot list the undo records: %s; check /run", strerror(-r));
	FOR_EACH_CPU(cpu, &recorded)
		replay(cpu);
	background_wait(HOG_PATIENCE_SECONDS);
	FOR_EACH_CPU(cpu, &recorded) {
		if (cpus_has(&finishing, cpu))
			log_message(LOG_WARNING,
				    "a real-time task holds up the restart of CPU %u's watchdog; "
				    "a running pmcd finishes it when that task lets go",
				    cpu);
		else if (!cpus_has(&outstanding, cpu))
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
