#include "child.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>

#include "sys/files.h"
#include "sys/host.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

static sigset_t awaited, mask_at_start;

static int explain(const char *name, int code, struct error *error)
{
	if (code == ENOENT || code == ENOTDIR)
		return error_set(error, PMC_CAUSE_COMMAND_NOT_FOUND,
				 "cannot run '%.200s': it, or its interpreter, is not found; "
				 "check the name and PATH",
				 name);
	return error_set(error, PMC_CAUSE_CANNOT_RUN,
			 "cannot run '%.200s': %s; check the file and its mode", name,
			 strerror(code));
}

static int why_not_runnable(const char *path)
{
	struct stat file;

	if (stat(path, &file) < 0 || access(path, X_OK) < 0)
		return errno;
	return S_ISREG(file.st_mode) ? 0 : EISDIR;
}

int child_find(struct child *child, char **argv, struct error *error)
{
	const char *name = argv[0], *folders = getenv("PATH");
	int code = ENOENT;

	*child = (struct child){ .argv = argv, .failure = -1 };
	if (!name)
		return error_set(error, PMC_CAUSE_BAD_ARGUMENT,
				 "no command is given; put one after --");
	if (strchr(name, '/')) {
		snprintf(child->path, sizeof(child->path), "%s", name);
		code = why_not_runnable(name);
		return code ? explain(name, code, error) : 0;
	}
	for (const char *at = folders ? folders : DEFAULT_PATH;; at++) {
		int length = (int)strcspn(at, ":"), found;

		snprintf(child->path, sizeof(child->path), "%.*s/%s", MAX(length, 1),
			 length ? at : ".", name);
		found = why_not_runnable(child->path);
		if (found == 0)
			return 0;
		if (found == EACCES && access(child->path, F_OK) == 0)
			code = found;
		at += length;
		if (!*at)
			return explain(name, code, error);
	}
}

/* Signals wait for child_wait(), so that the counts of an interrupted command are still shown. */
static void hold_signals(void)
{
	static const int signals[] = { SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM };

	if (sigismember(&awaited, SIGCHLD))
		return;
	signal(SIGCHLD, SIG_DFL);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		struct sigaction action;

		if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&awaited, signals[i]);
	}
	sigprocmask(SIG_BLOCK, &awaited, &mask_at_start);
}

static _Noreturn void become_command(const struct child *child, pid_t parent, int failure)
{
	pid_t self = getpid();
	int code;

	/* Its counters go when pmcctl does, and it must not read on as if they had not. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
		_exit(EXIT_FAILURE);
	sigprocmask(SIG_SETMASK, &mask_at_start, NULL);
	kill(self, SIGSTOP);
	execvp(child->path, child->argv);
	code = errno;
	_exit(write(failure, &code, sizeof(code)) < 0);
}

int child_prepare(struct child *child, int cpu, struct error *error)
{
	pid_t parent = getpid();
	siginfo_t state = { 0 };
	int ends[2];

	hold_signals();
	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return error_set(error, PMC_CAUSE_NO_DESCRIPTORS,
				 "cannot make a pipe: %m; raise `ulimit -n`");
	child->pid = fork();
	if (child->pid == 0)
		become_command(child, parent, ends[1]);
	close(ends[1]);
	child->failure = ends[0];
	if (child->pid < 0 || waitid(P_PID, child->pid, &state, WSTOPPED | WEXITED | WNOWAIT) < 0) {
		error_set(error, PMC_CAUSE_UNEXPECTED,
			  "cannot start a process: %m; check `ulimit -u`");
		child_abandon(child);
		return -EIO;
	}
	if (state.si_code == CLD_STOPPED && cpu >= 0 && affinity_pin(child->pid, cpu) < 0) {
		child_abandon(child);
		return cpu_move_to(cpu, error) == -ENXIO ? -ENXIO : -EACCES;
	}
	return 0;
}

void child_start(struct child *child)
{
	struct timespec used = { 0 };
	clockid_t clock;

	if (clock_getcpuclockid(child->pid, &clock) == 0)
		clock_gettime(clock, &used);
	child->held_cpu_ns = used.tv_sec * SECOND_NS + used.tv_nsec;
	child->started_ns = host_now_ns();
	kill(child->pid, SIGCONT);
}

static uint64_t to_ns(struct timeval time)
{
	return time.tv_sec * SECOND_NS + time.tv_usec * 1000;
}

static int record_end(struct child *child, int status, const struct rusage *usage,
		      struct error *error)
{
	uint64_t cpu_ns = to_ns(usage->ru_utime) + to_ns(usage->ru_stime);
	CLEANUP(closep) int failure = TAKE_FD(child->failure);
	int code;

	child->elapsed_ns = host_now_ns() - child->started_ns;
	child->pid = 0;
	child->cpu_ns = cpu_ns - MIN(cpu_ns, child->held_cpu_ns);
	child->n_switches = usage->ru_nvcsw + usage->ru_nivcsw;
	child->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	child->interrupted |= WIFSIGNALED(status) && sigismember(&awaited, WTERMSIG(status));
	if (read(failure, &code, sizeof(code)) == sizeof(code))
		return explain(child->argv[0], code, error);
	return 1;
}

int child_wait(struct child *child, int timeout_ms, struct error *error)
{
	const struct timespec timeout = { timeout_ms / 1000, timeout_ms % 1000 * 1000000L };

	for (;;) {
		siginfo_t info;
		struct rusage usage;
		int status, found = sigtimedwait(&awaited, &info, timeout_ms < 0 ? NULL : &timeout);

		if (found < 0 && errno == EAGAIN)
			return 0;
		if (found > 0 && found != SIGCHLD) {
			child->interrupted = true;
			/* The terminal has sent its signal to the command already. */
			if (info.si_code != SI_KERNEL)
				kill(child->pid, found);
		}
		if (wait4(child->pid, &status, WNOHANG, &usage) == child->pid)
			return record_end(child, status, &usage, error);
	}
}

void child_abandon(struct child *child)
{
	if (child->pid > 0) {
		kill(child->pid, SIGKILL);
		waitpid(child->pid, NULL, 0);
	}
	child->pid = 0;
	if (child->argv)
		closep(&child->failure);
}
