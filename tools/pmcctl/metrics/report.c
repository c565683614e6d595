#include "report.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

#define LINE_WIDTH 80

void metric_add_json_flag(json_object *entry, enum flag flag)
{
	if (flag == FLAG_UNKNOWN)
		json_add_null(entry, "flagged");
	else
		json_add_bool(entry, "flagged", flag == FLAG_RAISED);
}

json_object *metric_add_json(json_object *metrics, const struct metric *metric)
{
	const struct metric_result *result = &metric->result;
	json_object *entry = json_add_object(metrics, NULL);

	json_add_text(entry, "name", metric->definition.name);
	json_add_precise(entry, "value", result->value);
	json_add_text(entry, "reason", result->reason[0] ? result->reason : NULL);
	json_add_precise(entry, "scale", metric->definition.scale);
	json_add_text(entry, "unit", metric->definition.unit);
	metric_add_json_flag(entry, metric->flag);
	return entry;
}

const char *metric_value_text(const struct metric *metric, char buffer[CELL_SIZE])
{
	double value = metric->result.value * metric->definition.scale, size = fabs(value);

	if (isnan(value))
		return cell_format(buffer, "-");
	if (metric->definition.unit[0] == '%')
		return cell_format(buffer, "%.2f", value);
	/* A small rate must not read as zero. */
	if (size > 0 && size < 0.1)
		return cell_format(buffer, "%.3g", value);
	return cell_format(buffer, "%.*f", size < 1000 ? 3 : 0, value);
}

struct libscols_table *metric_table_new(void)
{
	return table_new("METRIC", ">VALUE", "", "", NULL);
}

void metric_table_add(struct libscols_table *table, const struct metric_set *set, const char *core)
{
	FOR_EACH_METRIC(metric, set) {
		const struct metric_result *result = &metric->result;
		char value[CELL_SIZE], remark[METRIC_REASON_SIZE] = "";
		const char *const remarks[] = {
			result->reason,
			metric->flag == FLAG_RAISED ? "past its threshold" : "",
			result->estimated ? "from multiplexed counts" : "",
			result->spoiled ? "spoiled" : "",
		};

		if (!metric->shown)
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(remarks); i++)
			text_append(remark, sizeof(remark), "%s%s",
				    remark[0] && remarks[i][0] ? ", " : "", remarks[i]);
		table_add_row(table,
			      core ? CELL("%s (%s)", metric->definition.name, core)
				   : metric->definition.name,
			      metric_value_text(metric, value),
			      isnan(result->value) ? "" : metric->definition.unit, remark);
	}
}

void print_wrapped(FILE *stream, const char *indent, const char *text)
{
	size_t column = 0;

	for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
		size_t length = strcspn(text, " ");

		if (column > 0 && column + 1 + length > LINE_WIDTH) {
			fputc('\n', stream);
			column = 0;
		}
		column += fprintf(stream, "%s%.*s", column ? " " : indent, (int)length, text);
		text += length;
	}
	if (column > 0)
		fputc('\n', stream);
}
