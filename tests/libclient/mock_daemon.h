/* A daemon that the test plays itself, on a real socket, and a client of it. One thread does both,
 * which also shows that the library's non-blocking calls never block. */
#ifndef ISOKEX_TESTS_LIBCLIENT_MOCK_DAEMON_H
#define ISOKEX_TESTS_LIBCLIENT_MOCK_DAEMON_H

#include <isokex.h>
#include <sys/un.h>

#include "proto/message.h"

extern const char secret[33]; /* The key in answer_key(). */
extern struct sockaddr_un address;
extern isokex *client;
extern int listener, server;

extern long allocations_until_failure; /* Negative if none is to fail. */
extern size_t secrets_freed;           /* Blocks that still held `secret`. Any fails the test. */

int mock_start(void **state);
int mock_stop(void **state);
void start_listening(void);

bool readable(int fd);

/* Runs the client, as an event loop would, until it has written to the descriptor. */
void pump_until(int fd);

/* These accept the client's next connection, and answer its hello. */
void greet(uint32_t max_in_flight);
void greet_with(Isokex__HelloReply hello);

/* The client's next request, which must be of this kind. */
const Isokex__Request *expect(Isokex__Request__BodyCase body);

void answer(uint64_t id, Isokex__Response__BodyCase body, void *message);
void answer_done(uint64_t id);
void answer_key(uint64_t id);
void answer_step(uint64_t id, uint64_t handle);

/* Waits for the call, checks its code, and frees it. */
void expect_end(isokex_call *call, enum isokex_code code);

#endif
