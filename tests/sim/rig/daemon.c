#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "rig.h"
#include "sys/files.h"

#define LARGEST_LOG (256u << 20)
#define SHOWN_LOG 4000

pid_t rig_pid;

static char folder[32];
static int notices = -1;

const char *rig_path(const char *name)
{
	static char path[96];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	return path;
}

void rig_write_file(const char *name, const char *text, size_t size)
{
	CLEANUP(closep)
	int fd = open(rig_path(name), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

	assert_int_equal(write(fd, text, size), size);
}

void rig_configure(const char *text)
{
	rig_write_file("pmcd.conf", text, strlen(text));
}

void rig_boot(const char *model, unsigned n_cpus)
{
	struct sockaddr_un address = { AF_UNIX };
	struct error error;

	rig_teardown(NULL);
	snprintf(folder, sizeof(folder), "/tmp/pmcd-sim-XXXXXX");
	assert_non_null(mkdtemp(folder));
	require(sim_attach(rig_path("state"), model, n_cpus, &error) >= 0, "%s", error.text);
	sim->clock_stopped = sim->fakes_uids = true;
	sim->unnamed_uid = ALICE;
	baseline_take();
	rig_configure("");
	setenv("PMC_SOCKET", rig_path("socket"), true);
	setenv("PMC_CATALOG_DIR", rig_path("catalogs"), true);
	unsetenv("PMC_ROUTE");

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", rig_path("notify"));
	notices = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	assert_int_equal(bind(notices, (struct sockaddr *)&address, sizeof(address)), 0);
}

void rig_setup(const char *model, const char *config)
{
	rig_boot(model, SIM_DEFAULT_CPUS);
	rig_configure(config);
	rig_start();
}

static pid_t spawn(const char *first, const char *second)
{
	char notice[64];
	pid_t pid;
	int log;

	while (recv(notices, notice, sizeof(notice), 0) > 0)
		continue;
	pid = fork();
	assert_true(pid >= 0);
	if (pid > 0)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	log = open(rig_path("log"), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	dup2(log, STDOUT_FILENO);
	dup2(log, STDERR_FILENO);
	setenv("PMCD_SIM_STATE", rig_path("state"), true);
	setenv("NOTIFY_SOCKET", rig_path("notify"), true);
	unsetenv("JOURNAL_STREAM");
	execl(PMCD_SIM, "pmcd-sim", "--socket", strdup(rig_path("socket")), "--config",
	      strdup(rig_path("pmcd.conf")), first, second, NULL);
	_exit(127);
}

static char *load_log(size_t *size)
{
	struct error error;
	char *text;

	require(file_load(rig_path("log"), LARGEST_LOG, &text, size, &error) == 0, "%s",
		error.text);
	return text;
}

bool rig_logged(const char *text)
{
	size_t size;
	CLEANUP(freep) char *log = load_log(&size);

	return strstr(log, text);
}

static void fail_with_log(const char *what)
{
	size_t size;
	CLEANUP(freep) char *log = load_log(&size);

	fputs(log + (size > SHOWN_LOG ? size - SHOWN_LOG : 0), stderr);
	fail_msg("pmcd-sim %s; the end of its log is above", what);
}

/* The kernel closes a dead process's guards. */
static int reap(void)
{
	int status;

	WAIT_UNTIL(waitpid(rig_pid, &status, WNOHANG) == rig_pid);
	rig_pid = 0;
	for (unsigned cpu = 0; !WIFEXITED(status) && cpu < sim->n_cpus; cpu++)
		sim_guard_stop(cpu);
	return status;
}

static bool is_ready_or_gone(bool *ready)
{
	struct pollfd readable = { notices, POLLIN, 0 };
	siginfo_t ending = { 0 };
	char notice[64] = "";

	*ready = poll(&readable, 1, 5) == 1 && recv(notices, notice, sizeof(notice) - 1, 0) > 0 &&
		 strstr(notice, "READY=1");
	return *ready || waitid(P_PID, rig_pid, &ending, WEXITED | WNOHANG | WNOWAIT) < 0 ||
	       ending.si_pid;
}

static bool await_ready(void)
{
	bool ready;

	WAIT_UNTIL(is_ready_or_gone(&ready));
	if (!ready)
		reap();
	return ready;
}

bool rig_try_start(void)
{
	rig_pid = spawn(NULL, NULL);
	return await_ready();
}

void rig_start(void)
{
	if (!rig_try_start())
		fail_with_log("did not start");
}

void rig_reload(const char *config)
{
	rig_configure(config);
	kill(rig_pid, SIGHUP);
	if (!await_ready())
		fail_with_log("ended on a reload");
}

void rig_stop(void)
{
	assert_true(rig_pid > 0);
	/* In this order: a SIGCONT would hang the leak check that runs at exit. */
	rig_thaw();
	kill(rig_pid, SIGTERM);
	if (reap() != 0)
		fail_with_log("did not stop cleanly");
}

void rig_kill(void)
{
	int status;

	assert_true(rig_pid > 0);
	kill(rig_pid, SIGKILL);
	status = reap();
	if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
		fail_with_log("had already ended");
}

void rig_freeze(void)
{
	kill(rig_pid, SIGSTOP);
	assert_int_equal(waitpid(rig_pid, NULL, WUNTRACED), rig_pid);
}

void rig_thaw(void)
{
	kill(rig_pid, SIGCONT);
}

void rig_patrol(int socket)
{
	kill(rig_pid, SIGUSR1);
	synchronize(socket);
	synchronize(socket);
}

int rig_run(const char *first, const char *second)
{
	pid_t pid = spawn(first, second);
	int status;

	WAIT_UNTIL(waitpid(pid, &status, WNOHANG) == pid);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

unsigned rig_count_descriptors(void)
{
	char pattern[32];
	glob_t found;
	unsigned n;

	snprintf(pattern, sizeof(pattern), "/proc/%d/fd/*", rig_pid);
	assert_int_equal(glob(pattern, GLOB_NOSORT, NULL, &found), 0);
	n = found.gl_pathc;
	globfree(&found);
	return n;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

int rig_teardown(void **state)
{
	(void)state;
	if (sim) {
		sim->fault = SIM_FAULT_NONE;
		sim->watchdog_stalls = false;
	}
	if (rig_pid)
		rig_stop();
	sim_detach();
	closep(&notices);
	if (folder[0])
		nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	folder[0] = '\0';
	return 0;
}
