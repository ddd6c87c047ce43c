/* What anyone may ask about the daemon. */
#ifndef ISOKEX_API_STATUS_H
#define ISOKEX_API_STATUS_H

#include "daemon/api/api.h"

request_handler handle_hello, handle_noop, handle_status, handle_health, handle_metrics;

#endif
