/* The system call filter. In a build without libseccomp these do nothing. */
#ifndef ISOKEX_SYSTEM_SECCOMP_H
#define ISOKEX_SYSTEM_SECCOMP_H

#include "daemon/util/error.h"

/* Call it before the event loop exists. libuv 1.45 and later make an io_uring if they can, and
 * abort if a filter refuses it afterwards. It cannot be allowed: its operations pass no filter. */
bool forbid_io_uring(struct error *error);

/* Call it once the sockets are bound. It applies to every thread. */
bool filter_system_calls(struct error *error);

#endif
