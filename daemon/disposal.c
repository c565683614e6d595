#include "disposal.h"

#include <sys/socket.h>

#include "background.h"
#include "sys/files.h"

struct disposal {
	struct background task;
	TAILQ_ENTRY(disposal) link;
	int socket;
	uid_t uid;
	bool closes, running;
	void (*done)(void *context);
	void *context;
};

static TAILQ_HEAD(, disposal) queue = TAILQ_HEAD_INITIALIZER(queue);

/* With no room for control data, the kernel only says that there was some. */
static ssize_t peek(int socket, void *message, size_t size, bool *has_control)
{
	struct iovec part = { message, size };
	struct msghdr envelope = { .msg_iov = &part, .msg_iovlen = 1 };
	ssize_t n = recvmsg(socket, &envelope, MSG_PEEK | MSG_DONTWAIT | MSG_TRUNC);

	*has_control = n >= 0 && envelope.msg_flags & MSG_CTRUNC;
	return n < 0 ? negative_errno() : n;
}

static void drop_message(int socket)
{
	if (recv(socket, NULL, 0, MSG_DONTWAIT) < 0 && errno == ECONNRESET)
		recv(socket, NULL, 0, MSG_DONTWAIT);
}

ssize_t disposal_receive(int socket, void *message, size_t size, bool *stays)
{
	ssize_t n = peek(socket, message, size, stays);

	if (n >= 0 && !*stays)
		drop_message(socket);
	return n;
}

/* For a socket with SO_PASSCRED, where an empty message has control data and the end has none. */
static bool has_message(int socket)
{
	bool has_control;
	ssize_t n = peek(socket, NULL, 0, &has_control);

	if (n == -ECONNRESET)
		n = peek(socket, NULL, 0, &has_control);
	return n > 0 || has_control;
}

/* Emptied, and not just closed: the last close could fall to a child that was forked meanwhile. */
static void work(struct background *task)
{
	const struct disposal *disposal = (struct disposal *)task;

	do
		drop_message(disposal->socket);
	while (disposal->closes && has_message(disposal->socket));
}

static struct disposal *first_of(uid_t uid)
{
	struct disposal *disposal;

	TAILQ_FOREACH(disposal, &queue, link)
	if (disposal->uid == uid)
		break;
	return disposal;
}

/* One that gets no thread is tried again when the user's next one comes. */
static void advance(uid_t uid)
{
	struct disposal *first = first_of(uid);

	if (first && first->running)
		background_interrupt(&first->task);
	else if (first)
		first->running = background_start(&first->task) == 0;
}

static void on_worked(struct background *task)
{
	CLEANUP(freep) struct disposal *disposal = (struct disposal *)task;

	TAILQ_REMOVE(&queue, disposal, link);
	if (disposal->closes)
		close(disposal->socket);
	advance(disposal->uid);
	if (disposal->done)
		disposal->done(disposal->context);
}

static struct disposal *enqueue(struct disposal wanted)
{
	struct disposal *disposal = malloc(sizeof(*disposal));

	if (!disposal)
		return NULL;
	*disposal = wanted;
	disposal->task = (struct background){ work, on_worked };
	TAILQ_INSERT_TAIL(&queue, disposal, link);
	advance(disposal->uid);
	return disposal;
}

struct disposal *disposal_discard(int socket, uid_t uid, void (*done)(void *context), void *context)
{
	return enqueue((struct disposal){
		.socket = socket, .uid = uid, .done = done, .context = context });
}

void disposal_forget(struct disposal *disposal)
{
	if (disposal)
		disposal->done = NULL;
}

static bool is_in_use(int socket)
{
	const struct disposal *disposal;

	TAILQ_FOREACH(disposal, &queue, link)
	if (disposal->socket == socket)
		return true;
	return false;
}

void disposal_close(int socket, uid_t uid)
{
	shutdown(socket, SHUT_RDWR);
	setsockopt(socket, SOL_SOCKET, SO_PASSCRED, &(int){ true }, sizeof(int));
	if (!(is_in_use(socket) || has_message(socket)) ||
	    !enqueue((struct disposal){ .socket = socket, .uid = uid, .closes = true }))
		close(socket);
}
