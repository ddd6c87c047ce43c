/* Keys by id, and `ping`. */
#ifndef ISOKEX_API_KEYS_H
#define ISOKEX_API_KEYS_H

#include "daemon/api/api.h"

request_handler handle_key_new, handle_key_get, handle_key_release, handle_ping;

#endif
