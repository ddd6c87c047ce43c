/* The stateless calls on a caller's own keys. */
#ifndef ISOKEX_API_PRIMITIVES_H
#define ISOKEX_API_PRIMITIVES_H

#include "daemon/api/api.h"

/* For kem_keygen, kem_encaps, kem_decaps and csidh. */
request_handler handle_primitive;

#endif
