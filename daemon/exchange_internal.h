/* What exchange.c, which runs a handshake, shares with opening.c, which decides whether and with
 * whom it begins. */
#ifndef ISOKEX_DAEMON_EXCHANGE_INTERNAL_H
#define ISOKEX_DAEMON_EXCHANGE_INTERNAL_H

#include "crypto/ake/handshake.h"
#include "daemon/daemon.h"
#include "daemon/exchange.h"
#include "daemon/gates.h"
#include "daemon/pool.h"
#include "daemon/seats.h"

struct exchanges {
    struct daemon *daemon;
    struct ake_host ake;
    struct gates gates;
    struct stock *stock;
    struct seats seats;
    size_t open;
    struct list due; /* Exchanges to be opened, fed their message or failed. */
    uv_idle_t idle;
};

struct exchange {
    struct exchanges *all;
    const struct exchange_events *events;
    void *owner;

    bool initiator, renewal;
    enum flow flow;
    uint32_t user, timeout_ms;
    char peer_name[NAME_MAX_LENGTH + 2]; /* "" for any. Cutting a long one gives no valid name. */
    uint8_t context[CONTEXT_BYTES];

    struct handshake *handshake; /* NULL until it has opened. */
    uint8_t identity[FINGERPRINT_BYTES];
    bool open_gate, awaits_message;
    uint8_t *message;
    size_t message_size;
    struct pool_task *task;
    bool condemned;        /* It fails on its next turn. */
    struct error *verdict; /* Why; NULL if memory was short. */

    uint64_t started_ns;
    uv_timer_t deadline;
    struct seat seat;
    struct list due;
};

/* Each of the three may end the exchange. */
void exchange_open(struct exchange *exchange);
void exchange_fail(struct exchange *exchange, const struct error *error);
void exchange_begin(struct exchange *exchange, const struct handshake_setup *setup,
                    enum pool_class class);

#endif
