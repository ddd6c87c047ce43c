/* Finds who sent a first message, by trying each peer's gate on it. The gates are copied into
 * sets, so that a worker can scan one while the peers change. */
#ifndef ISOKEX_EXCHANGE_GATE_INDEX_H
#define ISOKEX_EXCHANGE_GATE_INDEX_H

#include "crypto/ake/gate.h"
#include "daemon/trust/host.h"
#include "daemon/trust/observers.h"

struct gate_entry {
    uint8_t gate[GATE_BYTES];
    uint8_t identity[FINGERPRINT_BYTES], peer[FINGERPRINT_BYTES];
};

/* In secret memory. Any thread may read its entries. */
struct gate_set {
    struct gate_index *index;
    struct suite suite;
    unsigned references;
    struct list link;
    size_t count;
    struct gate_entry entries[];
};

/* Keeps the set of all peers for each suite, until the host changes. Loop thread only. */
struct gate_index {
    struct host *host;
    struct host_observer observer;
    uint64_t generation;
    struct list cached;
    size_t live_sets;
};

void gate_index_start(struct gate_index *index, struct host *host);
void gate_index_stop(struct gate_index *index);

/* The gates between our identities in the suite and the cards of that name, or of every peer if it
 * is NULL. Release the set afterwards. */
struct gate_set *gate_index_get(struct gate_index *index, struct suite suite, const char *name,
                                struct error *error);

void gate_set_release(struct gate_set *set);

/* The entry that admits the message, or NULL. */
const struct gate_entry *gate_set_scan(const struct gate_set *set, const struct hello *hello);

#endif
