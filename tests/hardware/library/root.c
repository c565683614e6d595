/* What a trial asks of root, and how the parent answers. */
#include "root.h"

#include <fcntl.h>
#include <grp.h>
#include <pthread.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/text.h"
#include "sys/files.h"
#include "sys/host.h"

#define MEMBER 65534
#define STRANGER 65533
#define TEXT_SIZE 512

/* The child is a fork, so its function pointers hold in the parent. */
struct request {
	int64_t (*serve)(const struct request *request);
	int64_t (*function)(int64_t argument);
	void (*run)(void);
	uint64_t number, value;
	char text[TEXT_SIZE], setting[TEXT_SIZE];
};

static int channel = -1;
static struct request afterwards[16];
static unsigned n_afterwards;

static void become(uid_t user, bool in_group)
{
	const struct group *pmc = getgrnam("pmc");

	CHECK(pmc);
	CHECK_EQUAL(setgroups(in_group, &pmc->gr_gid), 0);
	CHECK_EQUAL(setresgid(user, user, user), 0);
	CHECK_EQUAL(setresuid(user, user, user), 0);
	/* As it would be after exec. */
	CHECK_EQUAL(prctl(PR_SET_DUMPABLE, 1), 0);
	CHECK_EQUAL(chdir("/"), 0);
	unpin();
}

static int64_t serve_shell(const struct request *request)
{
	return system(request->text);
}

static int64_t serve_call(const struct request *request)
{
	return request->function((int64_t)request->value);
}

static int64_t serve_write(const struct request *request)
{
	return file_write(request->text, request->setting);
}

static int64_t serve_afterwards(const struct request *request)
{
	if (n_afterwards == ARRAY_SIZE(afterwards))
		return -ENOSPC;
	afterwards[n_afterwards] = *request;
	afterwards[n_afterwards++].serve = request->setting[0] ? serve_write : serve_shell;
	return 0;
}

static int64_t serve_set(const struct request *request)
{
	struct request undo = *request;
	int64_t r = file_read(request->text, undo.setting, sizeof(undo.setting) - 1);

	text_append(undo.setting, sizeof(undo.setting), "\n");
	if (r == 0)
		r = serve_afterwards(&undo);
	return r < 0 ? r : serve_write(request);
}

static int open_msr(int mode)
{
	char path[32];

	snprintf(path, sizeof(path), "/dev/cpu/%u/msr", here.cpu);
	return open(path, mode | O_CLOEXEC);
}

/* All ones for a register that cannot be read. */
static uint64_t read_msr(uint32_t msr)
{
	CLEANUP(closep) int fd = open_msr(O_RDONLY);
	uint64_t value;

	return pread(fd, &value, sizeof(value), msr) < 0 ? UINT64_MAX : value;
}

static int64_t serve_read_msr(const struct request *request)
{
	return (int64_t)read_msr(request->number);
}

static int64_t serve_write_msr(const struct request *request)
{
	CLEANUP(closep) int fd = open_msr(O_WRONLY);

	return pwrite(fd, &request->value, sizeof(request->value), (off_t)request->number);
}

static void run_request(void *request)
{
	become(STRANGER, ((struct request *)request)->value);
	((struct request *)request)->run();
}

static int64_t serve_stranger(const struct request *request)
{
	return run_forked(run_request, (void *)request);
}

static void send_request(const struct request *request)
{
	CHECK_EQUAL(send(channel, request, sizeof(*request), 0), sizeof(*request));
}

static int64_t ask(const struct request *request)
{
	int64_t answer;

	send_request(request);
	CHECK_EQUAL(recv(channel, &answer, sizeof(answer), 0), sizeof(answer));
	return answer;
}

#define COMMAND_REQUEST(server, format)                                        \
	({                                                                     \
		struct request made_ = { server };                             \
		va_list arguments_;                                            \
		va_start(arguments_, format);                                  \
		vsnprintf(made_.text, sizeof(made_.text), format, arguments_); \
		va_end(arguments_);                                            \
		made_;                                                         \
	})

int root_shell(const char *format, ...)
{
	struct request request = COMMAND_REQUEST(serve_shell, format);

	return (int)ask(&request);
}

void root_shell_start(const char *format, ...)
{
	struct request request = COMMAND_REQUEST(serve_shell, format);

	send_request(&request);
}

bool root_shell_done(int *status)
{
	int64_t answer = 0;
	bool done = recv(channel, &answer, sizeof(answer), MSG_DONTWAIT) == sizeof(answer);

	*status = (int)answer;
	return done;
}

void root_shell_afterwards(const char *format, ...)
{
	struct request request = COMMAND_REQUEST(serve_afterwards, format);

	CHECK_EQUAL(ask(&request), 0);
}

int64_t root_call(int64_t (*function)(int64_t argument), int64_t argument)
{
	return ask(&(struct request){ serve_call, function, .value = argument });
}

void root_set(const char *path, const char *value)
{
	struct request request = { serve_set };
	int64_t r;

	snprintf(request.text, sizeof(request.text), "%s", path);
	snprintf(request.setting, sizeof(request.setting), "%s\n", value);
	r = ask(&request);
	if (r < 0)
		FAIL("cannot set %s to %s: %s", path, value, strerror((int)-r));
}

uint64_t root_read_msr(uint32_t msr)
{
	return ask(&(struct request){ serve_read_msr, .number = msr });
}

void root_write_msr(uint32_t msr, uint64_t value)
{
	CHECK_EQUAL(ask(&(struct request){ serve_write_msr, .number = msr, .value = value }),
		    sizeof(value));
}

bool run_as_stranger(void (*run)(void), bool in_group)
{
	return ask(&(struct request){ serve_stranger, .run = run, .value = in_group });
}

static void close_channel(void)
{
	closep(&channel);
}

int supervise(void (*run)(void))
{
	struct request request;
	int ends[2], status;
	pid_t child;

	CHECK_EQUAL(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), 0);
	child = fork();
	CHECK(child >= 0);
	channel = ends[child == 0];
	close(ends[child != 0]);
	if (child == 0) {
		/* A group of its own, so that nothing that it forks outlives it. */
		setpgid(0, 0);
		pthread_atfork(NULL, NULL, close_channel);
		become(MEMBER, true);
		run();
		_exit(0);
	}
	while (recv(channel, &request, sizeof(request), 0) == sizeof(request)) {
		int64_t answer = request.serve(&request);

		send(channel, &answer, sizeof(answer), MSG_NOSIGNAL);
	}
	close_channel();
	waitid(P_PID, child, &(siginfo_t){ 0 }, WEXITED | WNOWAIT);
	kill(-child, SIGKILL);
	CHECK_EQUAL(waitpid(child, &status, 0), child);
	while (n_afterwards-- > 0)
		if (afterwards[n_afterwards].serve(&afterwards[n_afterwards]) != 0)
			note("could not undo: %s", afterwards[n_afterwards].text);
	n_afterwards = 0;
	return status;
}

const char *rdpmc_path(void)
{
	static char path[128];
	struct host_pmus pmus;

	CHECK_EQUAL(host_find_pmus(&pmus, NULL), 0);
	snprintf(path, sizeof(path), SYSFS_PMUS "/%s/rdpmc", pmus.pmu[0].name);
	return path;
}

static char state_at_first[TEXT_SIZE];

/* The watchdog may come back on another counter, so counters are only counted. */
static void describe_machine(char text[TEXT_SIZE])
{
	static const uint32_t second_registers[] = { 0x1a6, 0x1a7, 0x3f7 };
	unsigned n_counting = 0;

	FOR_EACH_BIT(counter, here.core.counters & (COUNTERS_GP | COUNTERS_FIXED)) {
		uint64_t control = read_msr(pmu_control_msr(&here.core, counter));

		if (counter_is_fixed(counter))
			n_counting +=
				!!FIELD_GET(FIXED_NIBBLE(counter - COUNTER_FIXED(0)), control);
		else
			n_counting += !!(control & EVTSEL_EN);
	}
	text[0] = '\0';
	file_read(SYSCTL_WATCHDOG_CPUMASK, text, TEXT_SIZE / 2);
	text_append(text, TEXT_SIZE, " watched, %u counting", n_counting);
	for (size_t i = 0; here.core.style == PMU_STYLE_INTEL && i < ARRAY_SIZE(second_registers);
	     i++)
		text_append(text, TEXT_SIZE, ", %#jx", (uintmax_t)read_msr(second_registers[i]));
}

void machine_remember(void)
{
	describe_machine(state_at_first);
}

bool machine_is_restored(void)
{
	char now[TEXT_SIZE];

	for (int i = 0; i < 3000; i++) {
		describe_machine(now);
		if (strcmp(now, state_at_first) == 0)
			return true;
		usleep(10000);
	}
	note("the machine had %s, and now has %s", state_at_first, now);
	return false;
}
