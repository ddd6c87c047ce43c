/* Moves an open connection's bytes both ways, encrypting and decrypting them.
 *
 * Each direction reads only while all that it has read is written, so a slow reader holds back its
 * writer. Connections share the buffers, and one holds memory of its own only while it is held
 * back. The end of a direction passes through by itself: a FIN on the plain side is close_notify on
 * the wire. Anything else that ends a side is a cut. */
#ifndef ISOKEX_CLI_TUNNEL_PUMP_H
#define ISOKEX_CLI_TUNNEL_PUMP_H

#include <isokex-tls.h>
#include <uv.h>

#include "cli/tunnel/counters.h"

struct pump_setup {
    uv_loop_t *loop;
    int plain, wire; /* Non-blocking sockets. They stay the caller's, as does the SSL. */
    SSL *ssl;
    struct isokex_bytes preface; /* Goes to the plain side first. */
    uint64_t half_close_ms;
    struct tunnel_counters *counters;

    /* Both directions have ended cleanly if `cut` is NULL. It must call pump_stop. */
    void (*ended)(void *owner, const char *cut);
    void *owner;
};

/* Never calls back before it returns. NULL if memory is short. */
struct pump *pump_start(const struct pump_setup *setup);

/* The sockets may be closed after this. NULL is fine. */
void pump_stop(struct pump *pump);

#endif
