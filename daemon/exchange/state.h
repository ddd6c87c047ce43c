/* What exchange.c, which runs a handshake, shares with opening.c, which decides whether and with
 * whom it begins. */
#ifndef ISOKEX_EXCHANGE_STATE_H
#define ISOKEX_EXCHANGE_STATE_H

#include <sodium.h>

#include "crypto/ake/handshake.h"
#include "daemon/daemon.h"
#include "daemon/exchange/exchange.h"
#include "daemon/exchange/fair_shares.h"
#include "daemon/exchange/gate_index.h"
#include "daemon/pool/pool.h"

struct exchanges {
    struct daemon *daemon;
    struct ake_host ake;
    struct gates gates;
    struct stock *stock;
    struct seats seats;      /* Local users' handshakes. */
    struct seats peer_seats; /* Links that known peers are opening. */
    uint8_t peer_hash_key[crypto_shorthash_KEYBYTES];
    struct list open;
    size_t open_count;
    struct list due; /* Exchanges to be opened, fed their message or failed. */
    uv_idle_t idle;
};

struct exchange {
    struct exchanges *all;
    const struct exchange_events *events;
    void *owner;

    bool initiator, on_link;
    enum flow flow;
    uint64_t user;
    uint32_t key_length, timeout_ms;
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

    uint64_t started_ns;          /* For the histogram. */
    uint64_t started_ms, life_ms; /* By the clock that counts time asleep. */
    bool may_be_turned_away;      /* As busy: it has not been seen to get a worker yet. */
    uv_timer_t timer;
    struct seat seat;
    struct list due, in_open;
};

/* Charges a link's handshake to this peer from now on. */
void exchange_charge_peer(struct exchange *exchange, const char *name);

/* May take the place of the user's oldest handshake, or of another user's. */
bool exchange_take_seat(struct exchange *exchange, struct error *error);

enum pool_class exchange_class(const struct exchange *exchange, bool first_step);

/* Each of the three may end the exchange. */
void exchange_open(struct exchange *exchange);
void exchange_fail(struct exchange *exchange, const struct error *error);
void exchange_begin(struct exchange *exchange, const struct handshake_setup *setup);

#endif
