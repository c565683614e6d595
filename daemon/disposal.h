/*
 * Getting rid of descriptors that a client has sent. The kernel closes them when their message is
 * read or its socket is closed, and a last close can take as long as the sender likes: a socket
 * with SO_LINGER waits for its data to leave. So the loop only peeks at such a message, and a
 * background thread takes it off the socket. Each user gets one thread at a time.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct disposal;

/* As wire_receive(), but a message that has descriptors stays on the socket, and sets @stays. */
ssize_t disposal_receive(int socket, void *message, size_t size, bool *stays);

/* Removes that message, then calls @done from the loop. Returns NULL if memory is short. */
struct disposal *disposal_discard(int socket, uid_t uid, void (*done)(void *context),
				  void *context);

/* For a caller that goes away first. Its disposal_close() may follow at once. */
void disposal_forget(struct disposal *disposal);

/* Ends a client's connection now, and closes the socket once its messages are gone. */
void disposal_close(int socket, uid_t uid);
