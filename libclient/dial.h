/* Finding the daemon's socket, and connecting to it. */
#ifndef ISOKEX_LIBCLIENT_DIAL_H
#define ISOKEX_LIBCLIENT_DIAL_H

#define TROUBLE_SIZE 512

/* Returns a non-blocking socket, or -1 with errno set and an error message in `trouble`. If
 * socket_path is NULL, it searches as isokex_open() describes. */
int dial_daemon(char trouble[TROUBLE_SIZE], const char *socket_path);

#endif
