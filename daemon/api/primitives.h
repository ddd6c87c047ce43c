/* The stateless calls on a caller's own keys. */
#ifndef ISOKEX_API_PRIMITIVES_H
#define ISOKEX_API_PRIMITIVES_H

#include "daemon/api/api.h"

request_handler handle_kem_keygen, handle_kem_encaps, handle_kem_decaps, handle_csidh;

#endif
