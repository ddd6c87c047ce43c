/* Users of the two meshes, who check all that they are given. */
#ifndef ISOKEX_TESTS_DAEMON_LINK_CORE_SIMULATION_H
#define ISOKEX_TESTS_DAEMON_LINK_CORE_SIMULATION_H

#include "daemon/link/core/calls.h"
#include "daemon/link/core/watchers.h"
#include "tests/daemon/link/core/network.h"

#define MAX_SIGHTINGS 4096
#define KEY_TTL 30000

enum violation {
    TWO_KEYS = 1 << 0,   /* Or two labels, for one id or epoch. */
    SEEN_TWICE = 1 << 1, /* By one end. */
    NOT_SERVED = 1 << 2, /* `new` answered, but the peer cannot give that key. */
    NOT_LED = 1 << 3,    /* The follower has an epoch that the leader never had. */
    OUTLIVED = 1 << 4,   /* A watched key was neither replaced nor expired in time. */
    CALL_FAILED = 1 << 5,
    NOT_RECOVERED = 1 << 6, /* From simulation_settle. */
    SECRET_LEFT = 1 << 7,   /* From simulation_end. */
};

struct simulated_user {
    struct key_watcher watcher;
    bool watching, has_epoch;
    uint8_t epoch[LINK_ID_BYTES];
    uint64_t epoch_time, epoch_life;
    unsigned epochs, expiries, revocations;
    struct list calls;
    struct node *node;
};

struct simulation {
    struct network network;
    struct simulated_user users[2];
    unsigned violations;
    unsigned keys;
    unsigned on_old_cards; /* How often a user saw a key or an epoch from the old cards. */
    uint64_t call_timeout, slowest_call;
    size_t batch_size; /* The keys of each CALL_NEW. It starts as 1. */
    int last_error;

    size_t sighting_count;
    struct sighting {
        uint8_t id[LINK_ID_BYTES], key[KEY_MAX_BYTES];
        bool seen_by[2];
    } sightings[MAX_SIGHTINGS];
};

/* Adjust the network, then call network_start. */
struct simulation *simulation_new(uint64_t seed);

void simulation_call(struct simulation *simulation, int end, enum call_kind kind);

/* A period of 0 ends the watch. The watch starts again after each restart. */
void simulation_watch(struct simulation *simulation, int end, uint64_t period);
void simulation_wait(struct simulation *simulation, uint64_t duration);

/* Stops the mishaps. Within a bounded time the calls must have ended, one link must be left, and
 * both ends must hold the same epoch. Needs a watch at both. */
void simulation_settle(struct simulation *simulation);

/* Frees it, and returns its violations. */
unsigned simulation_end(struct simulation *simulation);

#endif
