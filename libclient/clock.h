/* Deadlines, in milliseconds. */
#ifndef ISOKEX_LIBCLIENT_CLOCK_H
#define ISOKEX_LIBCLIENT_CLOCK_H

#include <stdint.h>

#define NEVER UINT64_MAX

/* This clock keeps running while the machine is suspended, since a key expires then too. */
uint64_t now_ms(void);

/* The time left until the deadline, as a timeout for poll(): 0 if it has passed, -1 for NEVER. */
int poll_timeout(uint64_t deadline);

#endif
