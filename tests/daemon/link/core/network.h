/* A seeded world for two meshes: a clock, connections with delays and faults, and a stand-in for
 * the handshake that costs one hash. The streams and the key derivations are the real ones. */
#ifndef ISOKEX_TESTS_DAEMON_LINK_CORE_NETWORK_H
#define ISOKEX_TESTS_DAEMON_LINK_CORE_NETWORK_H

#include "common/endorsement.h"
#include "daemon/link/core/mesh.h"

#define ENDORSES_NEW_CARD 100

/* The byte of a fingerprint that is 1 for a new card, and 0 for an old one. */
#define IS_NEW_CARD 1

enum mishap {
    MISHAP_NONE,
    MISHAP_DROP,
    MISHAP_REPEAT,
    MISHAP_REPLAY_OLD, /* An earlier frame, of any connection, comes first. */
    MISHAP_FLIP,
    MISHAP_RESET,
    MISHAP_SHORT_PARTITION,
    MISHAP_LONG_PARTITION, /* Past every timeout and expiry. */
    MISHAP_KILL_SENDER,
    MISHAP_KILL_RECEIVER,
    MISHAP_POWER_CUT, /* The receiver restarts, and its connections are not reset. */
    MISHAPS,
};

struct node {
    struct network *network;
    const char *name;
    struct mesh *mesh;
    uint64_t due;
    bool has_address; /* Whether it can dial the other. */
    bool must_restart, loses_power;

    /* Each node has an old and a new identity, and its peer's old card. Call node_review after a
     * change to any of these three. */
    bool has_new_card; /* Its peer's. */
    bool by_authority; /* It takes its peer only by an endorsement. */
    /* Unless 0, its own endorsement is network->endorsement_size bytes of this value. From
     * ENDORSES_NEW_CARD on, it brings the new card. */
    uint8_t endorsement;
    uint8_t accepted; /* The last of its peer's that it accepted since it started, or 0. */
    unsigned checks;  /* Of endorsements that came inside a link. */
    bool is_busy;     /* Those checks fail for now. */
    uint8_t endorsement_bytes[ENDORSEMENT_MAX_BYTES];

    unsigned restarts, dials, handshakes;
    uint64_t renew, timeout; /* Unless 0, in place of the network's. */
};

struct network {
    struct node nodes[2];
    struct mesh_limits limits;
    uint64_t now, coins;
    uint64_t max_delay, max_handshake_step, partition_ends;
    uint64_t handshake_cost_us; /* What the meshes are told. It takes no time. */
    size_t endorsement_size;
    struct list events, wires;

    size_t frames, mishap_frame; /* The mishap befalls the frame with that number. */
    enum mishap mishap;
    unsigned mishaps_per_mille; /* Of any kind, on any frame. */
    uint8_t old_frame[256];
    size_t old_frame_size;

    bool refuses_connections, stalls_renewals;
    bool stuck_coins, lopsided_fresh; /* Sabotage, which the invariants must notice. */

    /* Around a restart: end the node's calls and watchers; start them again. */
    void (*stopping)(struct node *node), (*started)(struct node *node);
};

void network_init(struct network *network, uint64_t seed);
void network_start(struct network *network);
void network_run_until(struct network *network, uint64_t time);
void network_free(struct network *network);
void node_review(struct node *node);

/* From 0 to bound - 1. */
uint64_t network_draw(struct network *network, uint64_t bound);

static inline struct node *other_node(const struct node *node)
{
    return &node->network->nodes[node == node->network->nodes];
}

#endif
