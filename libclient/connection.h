/* The socket: connecting, the hello, frames in and out, and what a lost connection does to calls.
 *
 * No request leaves before the hello is answered, and input is read before output is written. So
 * a request made while the daemon restarts stays queued, and the new daemon gets it. */
#ifndef ISOKEX_LIBCLIENT_CONNECTION_H
#define ISOKEX_LIBCLIENT_CONNECTION_H

#include <isokex.h>

/* Reads what has arrived, connects if a call needs it, and sends what it can. Never blocks. */
void connection_run(isokex *client);

/* Closes the socket and wipes the buffers. It does not touch the calls. */
void connection_close(isokex *client);

/* Whether connection_run() has something to send now. */
bool connection_can_send(const isokex *client);

#endif
