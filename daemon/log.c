#include "log.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "base/text.h"
#include "machine.h"

#define LINE_SIZE 2048

static void emit(int priority, const struct log_subject *subject, const char *format,
		 va_list arguments)
{
	char raw[LINE_SIZE] = "", line[LINE_SIZE];
	size_t used;

	if (machine_is_simulated())
		text_append(raw, sizeof(raw), "(simulated) ");
	if (subject)
		text_append(raw, sizeof(raw), "%s: uid %u, pid %d: ", subject->outcome,
			    subject->uid, subject->pid);
	used = strlen(raw);
	vsnprintf(raw + used, sizeof(raw) - used, format, arguments);
	text_escape(line, sizeof(line), raw);

	/* A terminal session can inherit JOURNAL_STREAM, but only a service has both. */
	if (!getenv("JOURNAL_STREAM") || !getenv("NOTIFY_SOCKET"))
		fprintf(stderr, "pmcd: %s\n", line);
	else if (!subject)
		sd_journal_print(priority, "%s", line);
	else
		sd_journal_send("MESSAGE=%s", line, "PRIORITY=%d", priority, "PMCD_OUTCOME=%s",
				subject->outcome, "PMCD_UID=%u", subject->uid, "PMCD_PID=%d",
				subject->pid, subject->cpu < 0 ? NULL : "PMCD_CPU=%d", subject->cpu,
				NULL);
}

void log_message(int priority, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	emit(priority, NULL, format, arguments);
	va_end(arguments);
}

void log_outcome(struct log_subject subject, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	emit(LOG_INFO, &subject, format, arguments);
	va_end(arguments);
}
