#include "config.h"

#include <ini.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "sys/files.h"

#define HOUR 3600
#define LONGEST_LINE CPUS_TEXT_SIZE

struct choice {
	const char *word;
	uint32_t value;
};

struct key {
	const char *name;
	bool (*parse)(const struct key *key, struct config *config, const char *text,
		      uint32_t *out);
	size_t offset;
	const char *expected;
	const struct choice *choices;
};

static bool parse_choice(const struct key *key, struct config *config, const char *text,
			 uint32_t *out)
{
	(void)config;
	for (const struct choice *choice = key->choices; choice->word; choice++) {
		if (strcasecmp(text, choice->word) == 0) {
			*out = choice->value;
			return true;
		}
	}
	return false;
}

static bool parse_routes(const struct key *key, struct config *config, const char *text,
			 uint32_t *out)
{
	char copy[LONGEST_LINE], *cursor;
	uint32_t route;

	snprintf(copy, sizeof(copy), "%s", text);
	*out = 0;
	for (const char *word = strtok_r(copy, ", \t", &cursor); word;
	     word = strtok_r(NULL, ", \t", &cursor)) {
		if (!parse_choice(key, config, word, &route))
			return false;
		*out |= route;
	}
	return *out;
}

static bool parse_cpus(const struct key *key, struct config *config, const char *text,
		       uint32_t *out)
{
	*out = OFFER_LIST;
	return parse_choice(key, config, text, out) ||
	       (cpus_parse(&config->cpus, text, NULL) == 0 && cpus_count(&config->cpus) > 0);
}

static bool parse_time(const struct key *key, struct config *config, const char *text,
		       uint32_t *out)
{
	(void)key, (void)config;
	return text_to_seconds(text, out);
}

static bool parse_limit(const struct key *key, struct config *config, const char *text,
			uint32_t *out)
{
	uint64_t number;

	(void)key, (void)config;
	if (!text_to_number(text, &number) || number < 1 || number > 1000000)
		return false;
	*out = number;
	return true;
}

/* clang-format off */
static const struct choice
	routes[] = { { "msr", ROUTE_MSR }, { "broker", ROUTE_BROKER }, { 0 } },
	offers[] = { { "cpuset", OFFER_CPUSET }, { "all", OFFER_ALL }, { 0 } },
	audiences[] = { { "none", AUDIENCE_NONE }, { "root", AUDIENCE_ROOT }, { "all", AUDIENCE_ALL }, { 0 } },
	rdpmc_modes[] = { { "process", false }, { "machine", true }, { 0 } },
	booleans[] = { { "yes", true }, { "true", true }, { "on", true }, { "1", true },
		       { "no", false }, { "false", false }, { "off", false }, { "0", false }, { 0 } };

#define KEY(name, parser, expected, choices) { #name, parser, offsetof(struct config, name), expected, choices }
#define TIME(name) KEY(name, parse_time, "a time such as 90s, 10min, 2h or forever", NULL)
#define LIMIT(name) KEY(name, parse_limit, "a number from 1 to 1000000", NULL)

static const struct key keys[] = {
	KEY(routes, parse_routes, "msr, broker, or both", routes),
	{ "cpus", parse_cpus, offsetof(struct config, cpu_offer), "cpuset, all, or a list such as 2-7,9", offers },
	KEY(kernel_mode, parse_choice, "none, root or all", audiences),
	KEY(sibling_thread, parse_choice, "none, root or all", audiences),
	TIME(lease_time), TIME(max_lease_time), TIME(max_session_time),
	LIMIT(max_leases_per_user), LIMIT(max_connections_per_user), LIMIT(max_opens_per_second),
	KEY(pause_watchdog, parse_choice, "yes or no", booleans),
	{ "rdpmc", parse_choice, offsetof(struct config, rdpmc_for_all), "process or machine", rdpmc_modes },
};
/* clang-format on */

void config_set_defaults(struct config *config)
{
	*config = (struct config){
		.routes = ROUTE_MSR | ROUTE_BROKER,
		.cpu_offer = OFFER_CPUSET,
		.kernel_mode = AUDIENCE_ROOT,
		.sibling_thread = AUDIENCE_ROOT,
		.lease_time = HOUR,
		.max_lease_time = 24 * HOUR,
		.max_session_time = UINT32_MAX,
		.max_leases_per_user = 1024,
		.max_connections_per_user = 1024,
		.max_opens_per_second = 10000,
		.pause_watchdog = true,
	};
}

struct parser {
	struct config config;
	const char *name, *rest;
	unsigned line, failed_line, set_on_line[ARRAY_SIZE(keys)];
	struct error *error;
	char whole_line[LONGEST_LINE]; /* less its comment */
};

/* Evaluates to 0, which is how inih is told of a failure. */
#define reject(parser, format, ...)                                                       \
	(error_set((parser)->error, PMC_CAUSE_BAD_FILE, "%s:%u: " format, (parser)->name, \
		   (parser)->line, ##__VA_ARGS__),                                        \
	 (parser)->failed_line = (parser)->line, 0)

/*
 * Hands inih one line. Left to itself it would join an indented line to the one before, keep a
 * trailing "# comment" in the value, and cut a long list of CPUs short.
 */
static char *next_line(char *buffer, int size, void *context)
{
	struct parser *parser = context;
	const char *line = parser->rest + strspn(parser->rest, " \t");
	size_t length = strcspn(line, "#;\n"), whole = strcspn(line, "\n");
	size_t before_cr = strcspn(line, "\r\n");
	const char *after_section;

	if (!*parser->rest || parser->failed_line)
		return NULL;
	parser->line++;
	parser->rest = line + whole + (line[whole] == '\n');
	if (length >= LONGEST_LINE) {
		(void)reject(parser, "the line is longer than %d bytes; shorten it",
			     LONGEST_LINE - 1);
		return NULL;
	}
	if (before_cr + strspn(line + before_cr, "\r") < whole) {
		(void)reject(parser, "lines end in a bare CR; save the file with LF or CRLF");
		return NULL;
	}
	snprintf(parser->whole_line, LONGEST_LINE, "%.*s", (int)length, line);
	after_section = strchr(parser->whole_line, ']');
	if (after_section && after_section[1 + strspn(after_section + 1, TEXT_SPACES)]) {
		(void)reject(parser, "nothing may follow ']'; put it on a line of its own");
		return NULL;
	}
	snprintf(buffer, size, "%.*s\n", MIN((int)length, size - 3), line);
	return buffer;
}

static int set_key(void *context, const char *section, const char *name, const char *value)
{
	struct parser *parser = context;
	const struct key *key = keys;
	unsigned *set_on_line;

	if (value)
		value = text_trim(parser->whole_line + strcspn(parser->whole_line, "=:") + 1);
	if (*section && strcasecmp(section, "pmcd") != 0)
		return reject(parser, "unknown section [%s]; use [pmcd], or none", section);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (text_distance(name, keys[i].name) < text_distance(name, key->name))
			key = &keys[i];
	if (text_distance(name, key->name) > 0)
		return reject(parser,
			      "unknown key '%s'; the nearest is '%s', and pmcd.conf(5) lists all",
			      name, key->name);

	set_on_line = &parser->set_on_line[key - keys];
	if (*set_on_line)
		return reject(parser, "'%s' is already set on line %u; keep one", key->name,
			      *set_on_line);
	*set_on_line = parser->line;
	if (!key->parse(key, &parser->config, value ? value : "",
			(uint32_t *)((char *)&parser->config + key->offset)))
		return reject(parser, "%s cannot be '%.80s'; use %s", key->name, value ? value : "",
			      key->expected);
	return 1;
}

int config_parse(struct config *out, const char *name, const char *text, size_t size,
		 struct error *error)
{
	struct parser parser = { .name = name, .rest = text, .error = error };
	int bad_line;

	if (strlen(text) != size)
		return error_set(error, PMC_CAUSE_BAD_FILE,
				 "%s:1: this is UTF-16 or binary; save it as UTF-8", name);
	config_set_defaults(&parser.config);
	bad_line = ini_parse_stream(next_line, &parser, set_key, &parser);
	if (bad_line && (unsigned)bad_line != parser.failed_line)
		return error_set(error, PMC_CAUSE_BAD_FILE,
				 "%s:%d: expected 'key = value'; fix the line, or start it with #",
				 name, bad_line);
	if (parser.failed_line)
		return -EINVAL;
	*out = parser.config;
	return 0;
}

int config_load(struct config *out, const char *path, struct error *error)
{
	CLEANUP(freep) char *text = NULL;
	size_t size;
	int r = file_load(path, CONFIG_MAX_BYTES, &text, &size, error);

	return r < 0 ? r : config_parse(out, path, text, size, error);
}
