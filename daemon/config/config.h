/* Flags and the config file. Every flag is a key of [daemon], and a flag wins over the file. */
#ifndef ISOKEX_CONFIG_CONFIG_H
#define ISOKEX_CONFIG_CONFIG_H

#include "daemon/util/error.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define MAX_WORKERS 256

struct words {
    char **items;
    size_t count;
};

struct ids {
    uint32_t *items;
    size_t count;
};

/* A [service NAME] section. */
struct service {
    char *name;
    unsigned line;
    struct words users, groups, peers; /* As the file has them. Peers are patterns. */
    struct ids uids, gids;             /* The id of each entry of users and of groups. */
    bool anonymous, insecure;
    uint32_t rate; /* Requests a second for each user; 0 means no limit. */
};

/* An [authority NAME] section. `crl` and `address` may be NULL. */
struct authority_section {
    char *name;
    unsigned line;
    char *ca, *crl;
    struct words names;      /* Patterns. */
    char *subject, *address; /* Templates, in which %s stands for a peer's name. */
};

/* A string is NULL where it was not given and has no default. Times are in milliseconds. */
struct config {
    int argc;
    char **argv;
    char *path; /* The config file; NULL if there is none. */
    bool check, help, version;
    const atomic_bool *cancelled; /* Set by another thread to stop the loading. May be NULL. */

    /* Fixed at the start. */
    char *state, *socket, *name, *suite, *sign, *key_space, *one_time_key_space, *backend;
    char *listen;     /* Passes address_parse; its port may be 0. */
    uint32_t workers; /* Never 0. */
    bool allow_insecure, seccomp, debuggable;
    uint32_t max_frame, max_context, max_connections, max_requests, stock;
    uint64_t max_queue_ms;

    /* A reload may change these, so read them at each use and keep no copy. */
    char *roster, *prefer_suite;
    uint32_t log_level, log_rate;
    bool allow_unlisted_services, audit_grants;
    uint32_t max_handshakes, max_peers, max_keys, max_keys_per_peer, max_strangers;
    uint32_t max_connections_per_user, max_keys_per_user, max_watches_per_user;
    uint32_t max_grant_watches_per_user, max_endorsed_peers;
    uint64_t handshake_timeout_ms, key_ttl_ms, max_key_ttl_ms, link_renew_ms, link_timeout_ms;
    struct service *services; /* Sorted by name. */
    size_t service_count;
    struct authority_section *authorities; /* In the order of the file. */
    size_t authority_count;
};

/* Reads the flags, and the config file unless they ask for help or the version. argv must outlive
 * the config. On failure there is nothing to free, and the error's code is the exit status: 2 for a
 * bad flag, else 1. */
bool config_load(struct config *config, int argc, char **argv, struct error *error);

/* Loads the config again, with the flags of the older one. Any thread may call it, one at a time.
 * It fails soon after `cancelled` is set. */
bool config_load_again(struct config *config, const struct config *older,
                       const atomic_bool *cancelled, struct error *error);

void config_free(struct config *config);

/* Takes over the settings that a reload may change, and logs a warning for each other setting that
 * differs. The caller still frees the newer config. */
void config_update(struct config *config, struct config *newer);

void config_write_help(FILE *out);

/* NULL for a service without a section. */
const struct service *config_service(const struct config *config, const char *name);

#endif
