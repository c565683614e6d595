/* pmcd: options, start-up, reload and shutdown. */
#include <fcntl.h>
#include <getopt.h>
#include <libgen.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <systemd/sd-daemon.h>

#include "background.h"
#include "broker.h"
#include "log.h"
#include "server.h"
#include "sys/files.h"

#define EXIT_BAD_INPUT 2
#define TABLE_SIZE 65536

struct options {
	enum {
		SERVE,
		CHECK_CONFIG,
		RESTORE,
		DONE
	} action;
	const char *config_path; /* NULL for the default, which need not exist */
	const char *socket_path;
};

static const char help[] =
	"Usage: pmcd [OPTION...]\n\n"
	"Leases CPUs' performance counters to members of the group 'pmc'.\n"
	"Start it with `systemctl start " PMCD_UNIT "`.\n\n"
	"  --config FILE          read FILE, not " PMCD_CONFIG "\n"
	"  --check-config [FILE]  check the configuration, and exit\n"
	"  --restore              undo what a killed pmcd left behind, and exit\n"
	"  --socket PATH          listen there, not on " WIRE_SOCKET "\n"
	"  --version, --help\n";

static struct config config;

/* In a cluster such as -xy, getopt has not yet passed the word that holds the unknown letter. */
static int reject_option(int found, const char *last_word, struct error *error)
{
	const char letter[] = { '-', (char)optopt, '\0' };
	bool is_short = found == '?' && optopt && strncmp(last_word, "--", 2) != 0;

	return error_set(error, PMC_CAUSE_BAD_ARGUMENT, "option '%s' %s; see `pmcd --help`",
			 is_short ? letter : last_word,
			 found == ':' ? "needs a value" : "is unknown");
}

static int parse_options(struct options *options, int argc, char **argv, struct error *error)
{
	static const struct option known[] = {
		{ "config", required_argument, NULL, 'c' },
		{ "check-config", optional_argument, NULL, 'k' },
		{ "restore", no_argument, NULL, 'r' },
		{ "socket", required_argument, NULL, 's' },
		{ "version", no_argument, NULL, 'V' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};

	for (int found; (found = getopt_long(argc, argv, ":c:h", known, NULL)) != -1;) {
		switch (found) {
		case 'c':
			options->config_path = optarg;
			break;
		case 'k':
			options->action = CHECK_CONFIG;
			options->config_path = optarg ? optarg : options->config_path;
			break;
		case 'r':
			options->action = RESTORE;
			break;
		case 's':
			options->socket_path = optarg;
			break;
		case 'V':
		case 'h':
			fputs(found == 'h' ? help : "pmcd " PMCD_VERSION "\n", stdout);
			options->action = DONE;
			return 0;
		default:
			return reject_option(found, argv[optind - 1], error);
		}
	}
	if (options->action == CHECK_CONFIG && optind == argc - 1)
		options->config_path = argv[optind++];
	if (optind < argc)
		return error_set(error, PMC_CAUSE_BAD_ARGUMENT,
				 "'%s' is not expected; see `pmcd --help`", argv[optind]);
	return 0;
}

/* The simulator keeps away from the real daemon's files. */
static int load_config(const struct options *options, struct error *error)
{
	if (options->config_path)
		return config_load(&config, options->config_path, error);
	if (!machine_is_simulated() && (access(PMCD_CONFIG, F_OK) == 0 || errno != ENOENT))
		return config_load(&config, PMCD_CONFIG, error);
	config_set_defaults(&config);
	return 0;
}

static int take_over(const struct options *options, sd_event *loop, struct error *error)
{
	const char *socket = machine_is_simulated() ? options->socket_path : WIRE_SOCKET;
	CLEANUP(freep) char *path = NULL;
	int r;

	if (!socket)
		return error_set(error, PMC_CAUSE_BAD_ARGUMENT,
				 "the simulator needs a socket of its own; give --socket PATH");
	path = strdup(socket);
	r = path ? machine_start(error) : error_no_memory(error);
	if (r == 0)
		r = background_open(loop, error);
	watchdog_start(loop);
	return r < 0 ? r : undo_store_open(dirname(path), error);
}

static int on_reload(sd_event_source *source, const struct signalfd_siginfo *signal, void *options)
{
	struct error error;

	(void)source, (void)signal;
	sd_notify(false, "RELOADING=1");
	if (load_config(options, &error) < 0)
		log_message(LOG_ERR, "%s; the old configuration stays", error.text);
	else
		log_message(LOG_NOTICE, "reloaded the configuration; it applies to new requests");
	sd_notify(false, "READY=1");
	return 0;
}

/*
 * Not sd_event_set_watchdog(), which tends to notify just as a request wakes the loop. systemd then
 * runs on a leased CPU that its command has just left idle, ahead of the read, and spoils the
 * count.
 */
static int on_heartbeat(sd_event_source *source, uint64_t now, void *context)
{
	uint64_t limit_us;

	(void)now, (void)context;
	if (sd_watchdog_enabled(false, &limit_us) <= 0)
		return 0;
	sd_notify(false, "WATCHDOG=1");
	sd_event_source_set_priority(source, SD_EVENT_PRIORITY_IMPORTANT);
	sd_event_source_set_time_relative(source, limit_us / 3);
	return sd_event_source_set_enabled(source, SD_EVENT_ONESHOT);
}

static int start_heartbeat(sd_event *loop)
{
	if (sd_watchdog_enabled(false, NULL) <= 0)
		return 0;
	return sd_event_add_time(loop, NULL, CLOCK_MONOTONIC, 0, 1, on_heartbeat, NULL);
}

static int make_loop(sd_event **loop, struct options *options, struct error *error)
{
	sigset_t handled;
	int r;

	sigemptyset(&handled);
	sigaddset(&handled, SIGTERM);
	sigaddset(&handled, SIGINT);
	sigaddset(&handled, SIGHUP);
	sigaddset(&handled, SIGCHLD);
	sigprocmask(SIG_BLOCK, &handled, NULL);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGCHLD, SIG_DFL);

	r = sd_event_default(loop);
	if (r >= 0)
		r = sd_event_add_signal(*loop, NULL, SIGTERM, NULL, NULL);
	if (r >= 0)
		r = sd_event_add_signal(*loop, NULL, SIGINT, NULL, NULL);
	if (r >= 0)
		r = sd_event_add_signal(*loop, NULL, SIGHUP, on_reload, options);
	if (r >= 0)
		r = start_heartbeat(*loop);
	if (r < 0)
		return error_set(error, PMC_CAUSE_UNEXPECTED,
				 "cannot start the event loop: %s; check the limits", strerror(-r));
	return 0;
}

/* The kernel grows the table of a process with threads only after waiting for every CPU. */
static void make_room_for_descriptors(void)
{
	struct rlimit limit;
	int highest;

	if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	highest = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, MIN(limit.rlim_max, TABLE_SIZE) - 1);
	closep(&highest);
}

static int serve(struct options *options, struct error *error)
{
	CLEANUP(sd_event_unrefp) sd_event *loop = NULL;
	int r = make_loop(&loop, options, error);

	if (r == 0)
		r = take_over(options, loop, error);
	if (r < 0)
		return r;
	make_room_for_descriptors();
	/* Before the configuration: a mistake in that must not leave a crash's registers behind. */
	r = undo_recover(error);
	/* With records that are not even known, a new lease would be written over one. */
	if (r < 0 && !undo_outstanding())
		return r;
	if (r < 0)
		log_message(LOG_WARNING, "not everything could be restored; pmcd will keep trying");

	r = load_config(options, error);
	if (r == 0)
		r = broker_start(error);
	if (r == 0)
		r = server_start(loop, options->socket_path ? options->socket_path : WIRE_SOCKET,
				 &config, error);
	if (r == 0)
		r = machine_drop_privileges(config.routes & ROUTE_MSR || undo_outstanding(), error);
	if (r == 0) {
		machine_prepare_to_serve();
		leases_start(loop);
		sd_notify(false, "READY=1");
		r = sd_event_loop(loop);
		if (r < 0)
			error_set(error, PMC_CAUSE_UNEXPECTED,
				  "the event loop failed: %s; restart pmcd", strerror(-r));
		sd_notify(false, "STOPPING=1");
		leases_stop();
	}
	server_stop();
	broker_stop();
	background_wait(HOG_PATIENCE_SECONDS);
	return r;
}

static int restore(struct options *options, struct error *error)
{
	CLEANUP(sd_event_unrefp) sd_event *loop = NULL;
	int r = make_loop(&loop, options, error);

	if (r == 0)
		r = take_over(options, loop, error);
	return r < 0 ? r : undo_recover(error);
}

static int run(int argc, char **argv, struct error *error)
{
	struct options options = { SERVE };
	int r = parse_options(&options, argc, argv, error);

	if (r < 0 || options.action == DONE)
		return r;
	if (options.action == SERVE)
		return serve(&options, error);
	if (options.action == RESTORE)
		return restore(&options, error);
	r = load_config(&options, error);
	if (r == 0)
		puts("The configuration is valid.");
	return r;
}

int main(int argc, char **argv)
{
	struct error error;
	int r = run(argc, argv, &error);

	background_close();
	undo_store_close();
	if (r >= 0)
		return EXIT_SUCCESS;
	log_message(LOG_ERR, "%s", error.text);
	return r == -EINVAL ? EXIT_BAD_INPUT : EXIT_FAILURE;
}
