/* A seeded world for two meshes: a clock, connections with delays and faults, and a stand-in for
 * the handshake that costs one hash. The streams and the key derivations are the real ones. */
#ifndef ISOKEX_TESTS_DAEMON_LINK_CORE_NETWORK_H
#define ISOKEX_TESTS_DAEMON_LINK_CORE_NETWORK_H

#include "daemon/link/core/mesh.h"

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
    enum card_status cards;
    unsigned restarts, dials, handshakes;
    uint64_t renew, timeout; /* Unless 0, in place of the network's. */
};

struct network {
    struct node nodes[2];
    struct mesh_limits limits;
    uint64_t now, coins;
    uint64_t max_delay, max_handshake_step, partition_ends;
    uint64_t handshake_cost_us; /* What the meshes are told. It takes no time. */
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

/* From 0 to bound - 1. */
uint64_t network_draw(struct network *network, uint64_t bound);

static inline struct node *other_node(const struct node *node)
{
    return &node->network->nodes[node == node->network->nodes];
}

#endif
