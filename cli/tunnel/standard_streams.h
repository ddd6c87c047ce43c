/* Makes stdin and stdout look like one socket. Two threads copy them with blocking calls, because
 * an event loop cannot watch a file, and must not make a descriptor that it shares non-blocking. */
#ifndef ISOKEX_CLI_TUNNEL_STANDARD_STREAMS_H
#define ISOKEX_CLI_TUNNEL_STANDARD_STREAMS_H

/* Call it once. The non-blocking socket is the caller's. If stdin fails, this raises SIGINT.
 * NULL, with errno, on failure. */
struct standard_streams *standard_streams_start(int *socket);

/* Needs the socket to be closed. Waits until stdout has taken all that was written to the socket.
 * Returns NULL, or how a stream failed. */
const char *standard_streams_finish(struct standard_streams *streams);

#endif
