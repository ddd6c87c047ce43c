/* What `--metrics` serves. The loop writes them, and the HTTP server's thread reads them. */
#ifndef ISOKEX_CLI_TUNNEL_COUNTERS_H
#define ISOKEX_CLI_TUNNEL_COUNTERS_H

#include <stdint.h>

/* How a connection ended. */
enum ending {
    ENDING_CLEAN,
    ENDING_LIMIT,       /* There was no room for it. */
    ENDING_OPENING,     /* It was not authenticated. */
    ENDING_UNREACHABLE, /* Its destination could not be dialled. */
    ENDING_CUT,         /* It was reset or tampered with, or was half-closed for too long. */
    ENDING_REVOKED,
    ENDING_STOPPED,
    ENDING_COUNT,
};

struct tunnel_counters {
    _Atomic uint64_t opening, open, destination_up;
    _Atomic uint64_t opened, handshakes, key_updates, sent_bytes, received_bytes;
    _Atomic uint64_t renewals, failed_renewals;
    _Atomic uint64_t ended[ENDING_COUNT];
};

/* Takes a struct tunnel_counters. Returns text for Prometheus, from malloc, or NULL. */
char *tunnel_counters_print(void *source);

#endif
