/* What the files of daemon/host share. Nothing else includes it. */
#ifndef ISOKEX_TRUST_INTERNAL_H
#define ISOKEX_TRUST_INTERNAL_H

#include "daemon/config/insecure.h"
#include "daemon/config/line_reader.h"
#include "daemon/daemon.h"
#include "daemon/pool/pool.h"
#include "daemon/trust/change.h"
#include "daemon/trust/host.h"
#include "daemon/trust/roster.h"
#include "daemon/trust/state.h"
#include "daemon/util/log.h"
#include "daemon/util/tally.h"

/* In secret memory. */
struct own_identity {
    struct identity keys;
    uint64_t created; /* Seconds since 1970. */
    bool shown;       /* False for a new one until it can answer every peer. */
    struct list link; /* In host.retired, once it is. */
};

/* Lets a reload recognise a roster line that has not changed. */
struct line_digest {
    uint8_t hash[32];
    bool has_address; /* Of its own, and not from the name's other line. */
};

struct known_peer {
    struct peer peer;
    uint64_t serial;      /* Of a name's cards, the newer has the higher. */
    unsigned roster_line; /* 0 for a card from `peer add`. A name never has both kinds. */
    struct line_digest digest;
    bool leaves_roster; /* Marked while a roster is read, for when it is applied. */
    bool invalid;       /* Its keys failed validation. */
    struct list link;
    struct table_node by_name, by_fingerprint;

    /* pairings.c's. */
    struct pair_slot {
        const struct identity *identity; /* NULL in an empty slot. */
        struct pairing *pairing;         /* In secret memory. */
    } slots[IDENTITIES_PER_SUITE];
    struct host *host;
    struct list work_link; /* In host.waiting, host.running or host.settled, or in none. */
    bool is_waiting;
    struct pool_task *task;
    uint8_t task_identity[FINGERPRINT_BYTES];

    /* Set while `peer add` has yet to list it. The error is NULL once it has every pairing. */
    void (*settled)(void *owner, const struct error *error);
    void *owner;
};

/* Cards with one kind of trouble. */
struct card_count {
    size_t cards;
    const struct peer *example;
};

struct census {
    bool is_current;
    size_t added, from_roster, usable_from_roster;
    struct card_count invalid, foreign, misaddressed;
};

enum folder_condition {
    FOLDER_SOUND,
    FOLDER_GONE,
    FOLDER_REPLACED,
    FOLDER_EMPTIED,
    FOLDER_READ_ONLY,
};

/* The loop thread's, except as change.h allows. */
struct host {
    struct daemon *daemon; /* NULL for --check. */
    struct config *config;
    struct state state;
    char name[NAME_MAX_LENGTH + 1];
    uid_t owner;
    uint64_t generation, announced_generation;
    struct list observers;
    uv_timer_t tick, watchdog;
    bool handles_open;
    uint64_t ticks;
    bool warned_of_swap;
    atomic_bool stopping; /* Tells work off the loop to give up. */
    struct changes changes;

    struct errand config_reader;
    uint64_t reloads;
    bool reloading, reload_again, reload_failed;
    struct error reload_failure;
    size_t ignored_lines; /* Of the roster. */

    struct {
        enum folder_condition logged;
        bool write_failed; /* A change could not be stored, and no write has worked since. */
        struct error failure;
        size_t failed_size;
        uint64_t next_trial; /* In ticks. */
    } folder;

    struct own_identity *identities[MAX_IDENTITIES];
    size_t identity_count;
    struct list retired;
    struct list creations; /* The requests that wait for a new identity's pairings. */

    struct list peers;
    struct table by_name, by_fingerprint;
    size_t name_count;
    uint64_t last_serial;
    struct census census;

    struct list waiting, running;
    size_t waiting_count, running_count;
    struct list settled; /* Cards of `peer add` that have their pairings, and wait to be stored. */
    bool starting;       /* The pairings that were missing at the start are not all made yet. */
    bool cache_stale, cache_queued, cache_failed;
    struct error cache_failure;

    struct tally quotas, rates, audited;
};

/* host.c */

/* Raises the generation, and tells the observers. */
void host_changed(struct host *host);

/* Tells them of pairings that were finished since: a link may now renew on a newer card. */
void host_announce_pairings(struct host *host);
void host_announce_revoked(struct host *host, const char *name);

/* With no state, identity or peer. NULL if memory is short. */
struct host *host_new(struct config *config);

/* audit.c */

/* `cause` is one word for a denial, and NULL for a grant. */
void audit_access(struct host *host, const struct access *access, const char *cause);

/* `uid` is NULL for the roster. Any thread may call this one. */
void audit_change(const uid_t *uid, const char *action, const struct card *card);

/* Logs the repeats that were only counted. */
void audit_flush(struct host *host);

/* folder.c */

/* Takes a few system calls, and writes nothing. */
enum folder_condition folder_inspect(const struct host *host);

/* What follows "the state folder" in a sentence. Needs a condition other than FOLDER_SOUND. */
const char *folder_describe(enum folder_condition condition);

/* For a step: stores change->file under this name, and goes on to `next`. Returns true. */
bool folder_write(struct change *change, const char *name, enum state_kind kind, change_step *next);

/* For that next step: whether it worked. If not, `health` fails until a write of that size does. */
bool folder_written(struct change *change);
void folder_note_failure(struct host *host, const struct error *error, size_t size);

/* Logs a new condition, and now and then tries whether a folder in trouble has recovered. */
void folder_tick(struct host *host);

/* health.c */

#define SWAP_WARNING                                                                               \
    "some secrets cannot be locked in memory, and may reach swap; raise the memlock limit "        \
    "(ulimit -l, or LimitMEMLOCK=)"

/* Of a config and cards that are valid, but are unlikely to be what was meant. */
void health_log_warnings(struct host *host);

/* identities.c */

#define IDENTITIES_FILE "identities"

struct identity_plan {
    struct suite suite;
    const char *key_space; /* NULL for the default. */
    bool with_mldsa;
};

/* The config's choices for a new identity in this suite; else those of `older`, if there is one. */
struct identity_plan identities_plan(const struct host *host, struct suite suite,
                                     const struct identity *older);

/* `done` gets the jobs for identities_finish. NULL, with an error, on failure. */
struct pool_task *identities_generate(struct host *host, const struct identity_plan *plan,
                                      pool_jobs_done *done, void *owner, struct error *error);

/* Not yet the host's. NULL, with an error, on failure. */
struct own_identity *identities_finish(const struct host *host, const struct job_list *jobs,
                                       struct error *error);
void own_identity_free(struct own_identity *identity);

/* The file of identities as it will be with one added or one removed. The other is NULL. */
bool identities_encode(struct state_file *file, const struct host *host, struct own_identity *added,
                       const struct identity *removed, struct error *error);

/* For when that file is written. A removed identity stays in memory until identities_expire. */
void identities_add(struct host *host, struct own_identity *identity);
void identities_remove(struct host *host, const struct identity *identity);

static inline struct own_identity *own(const struct identity *identity)
{
    return (struct own_identity *)identity;
}

/* Leaves the host without an identity if there is no file. */
bool identities_load(struct host *host, struct error *error);

/* Wipes the retired identities that no open handshake uses. */
void identities_expire(struct host *host);
void identities_free(struct host *host);

bool identities_share_a_key(const struct host *host, const struct card *card);
void identity_describe(Isokex__Identity *message, struct suite_name *suite, const struct host *host,
                       const struct identity *identity);

/* first_start.c */

/* Loads them and holds them to the config. Creates the first one, except for --check. */
bool identities_open(struct host *host, struct error *error);

/* identity_requests.c */

/* Shows each new identity that can now answer every peer, and answers the request that made it. */
void identities_show_ready(struct host *host);

/* peers.c */

static inline struct known_peer *known(const struct peer *peer)
{
    return (struct known_peer *)peer;
}

/* Whether the address can be dialled. NULL and "" pass. peer_parse checks only its shape, so that a
 * stored card opens whatever an earlier version let in. */
bool card_address_admit(const char *text, struct error *error);

/* From a card's text; not yet listed. `address`, unless it is empty, replaces the card's. */
struct known_peer *peer_parse(struct host *host, const char *text, size_t size, const char *address,
                              struct error *error);

/* Needs a peer that is not listed. Off the loop, it must have no pairing, nor wait for one. NULL is
 * fine. */
void peer_free(struct known_peer *peer);

/* As its name's newest card. */
void peers_list(struct host *host, struct known_peer *peer);
void peers_make_newest(struct host *host, struct known_peer *peer);
void peers_unlist(struct host *host, struct known_peer *peer);

/* peer_files.c */

#define PEER_FILE_ENDING ".peer"

struct peer_file_name {
    char text[NAME_MAX_LENGTH + sizeof PEER_FILE_ENDING];
};

struct peer_file_name peer_file_name(const char *name);

bool peer_files_load(struct host *host, struct error *error);
bool peer_file_parse(struct host *host, const char *file_name, struct span body,
                     struct error *error);

/* folder_write, of the name's cards, oldest first. With none, deletes its file. */
bool peer_file_write(struct change *change, const char *name, const struct peer *cards,
                     size_t count, change_step *next);

/* pairings.c */

bool peer_is_ready(const struct host *host, const struct known_peer *peer);

/* False if memory is short. Needs a pairing that the peer lacks. */
bool pairings_keep(struct known_peer *peer, const struct identity *identity,
                   const struct pairing *pairing);

/* Marks the cache stale, if this peer's pairings belong in it. */
void pairings_changed(const struct known_peer *peer);

/* Queues every pairing that is missing. Up to `at_once` that need no CSIDH are made right here. */
void pairings_catch_up(struct host *host, size_t at_once);

/* Few enough to hold up no client for long. */
#define PAIRINGS_AT_ONCE 128

/* Starts on a peer now, ahead of the queue. It may settle before this returns. */
void pairings_start(struct known_peer *peer);

/* Lists a card of `peer add`, and queues its pairing with any identity that came meanwhile. */
void pairings_adopt(struct known_peer *peer);

/* Moves a peer to the front of the queue. */
void pairings_hurry(struct known_peer *peer);

/* Hands waiting peers to the pool, as far as there is room. */
void pairings_advance(struct host *host);

void pairings_forget_peer(struct known_peer *peer);
void pairings_forget_identity(struct host *host, const struct identity *identity);
void pairings_stop(struct host *host);

/* pair_cache.c */

#define PAIRS_FILE "pairs"

bool pair_cache_load(struct host *host, struct error *error);
bool pair_cache_parse(struct host *host, struct span body, struct error *error);

/* Only if it is stale, in a turn of its own. A failure is a warning, and costs no more than time at
 * the next start. */
void pair_cache_save(struct host *host);

/* For a step: the same within the change's turn, followed by `next` unless that is NULL. */
bool pair_cache_save_then(struct change *change, change_step *next);

#endif
