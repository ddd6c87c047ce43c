/* The stateless calls on a caller's own keys. */
#ifndef ISOKEX_DAEMON_PRIMITIVES_H
#define ISOKEX_DAEMON_PRIMITIVES_H

#include "daemon/request.h"

request_handler handle_kem_keygen, handle_kem_encaps, handle_kem_decaps, handle_csidh;

#endif
