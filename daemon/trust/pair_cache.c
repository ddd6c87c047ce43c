#include "daemon/trust/pair_cache.h"

#include <sodium.h>
#include <stdlib.h>

#include "daemon/trust/folder.h"
#include "daemon/trust/host.h"
#include "daemon/trust/peers.h"
#include "daemon/util/log.h"

struct pair_cache {
    bool stale, queued, failed;
    struct error failure;
    change_step *after_saving; /* Of the change that is writing the file. */
};

/* A record of the file. */
struct cached_pairing {
    uint8_t own[FINGERPRINT_BYTES], peer[FINGERPRINT_BYTES], secret[PAIR_SECRET_BYTES];
};

struct pair_cache *pair_cache_new(void)
{
    return calloc(1, sizeof(struct pair_cache));
}

void pair_cache_outdate(struct host *host)
{
    host->pair_cache->stale = true;
}

const struct error *pair_cache_failure(const struct host *host)
{
    return host->pair_cache->failed ? &host->pair_cache->failure : NULL;
}

static bool restore(struct host *host, const struct cached_pairing *record)
{
    const struct identity *identity = identities_find(host, record->own);
    struct peer *peer = peers_find_fingerprint(host, record->peer);
    struct pairing pairing;

    if (!identity || !peer || identity->card->suite.id != peer->card->suite.id ||
        peer_pairing(peer, identity)) {
        host->pair_cache->stale = true;
        return true;
    }
    pairing_restore(&pairing, identity, peer->card, record->secret);
    bool ok = pairings_keep(peer, identity, &pairing);
    sodium_memzero(&pairing, sizeof pairing);
    return ok;
}

static bool parse(void *context, const char *name, struct span body, struct error *error)
{
    struct host *host = context;
    if (body.size % sizeof(struct cached_pairing))
        return state_damaged(&host->state, name, STATE_PAIRS, "a record is cut short", error);
    for (size_t at = 0; at < body.size; at += sizeof(struct cached_pairing))
        if (!restore(host, (const struct cached_pairing *)(body.bytes + at)))
            return error_no_memory(error);
    return true;
}

bool pair_cache_load(struct host *host, struct error *error)
{
    return state_load(&host->state, PAIRS_FILE, STATE_PAIRS, parse, host, error);
}

/* Returns the number of records, and appends them unless the file is NULL. */
static size_t gather(struct state_file *file, const struct host *host)
{
    size_t count = 0;

    for (const struct peer *peer = NULL; (peer = peers_next(host, peer));) {
        for (size_t i = 0; i < IDENTITIES_PER_SUITE && suite_pairs_slowly(peer->card->suite); i++) {
            const struct pairing_slot *slot = &peer->pairings.slots[i];

            count += slot->identity != NULL;
            if (slot->identity && file) {
                state_append(file, slot->identity->card->fingerprint, FINGERPRINT_BYTES);
                state_append(file, peer->card->fingerprint, FINGERPRINT_BYTES);
                state_append(file, slot->pairing->secret, PAIR_SECRET_BYTES);
            }
        }
    }
    return count;
}

static bool end_saving(struct change *change)
{
    struct pair_cache *cache = change->host->pair_cache;

    state_file_free(&change->file);
    if (!change->worked && !cache->failed)
        log_warning(
            "the secrets shared with peers are not cached, so the next start will be slower: %s",
            change->error.text);
    cache->failed = !change->worked;
    cache->stale |= cache->failed;
    cache->failure = change->error;
    return !cache->after_saving || cache->after_saving(change);
}

bool pair_cache_save_then(struct change *change, change_step *next)
{
    struct host *host = change->host;

    if (!host->pair_cache->stale)
        return !next || next(change);
    host->pair_cache->stale = false;
    host->pair_cache->after_saving = next;
    change->worked = state_reserve(
        &change->file, state_room_for(gather(NULL, host), sizeof(struct cached_pairing)),
        &change->error);
    if (!change->worked)
        return end_saving(change);
    gather(&change->file, host);
    return folder_write(change, PAIRS_FILE, STATE_PAIRS, end_saving);
}

static bool begin_saving(struct change *change)
{
    change->host->pair_cache->queued = false;
    return pair_cache_save_then(change, NULL);
}

void pair_cache_save(struct host *host)
{
    struct change *change = host->pair_cache->stale && !host->pair_cache->queued
                                ? change_new(host, sizeof *change, NULL, NULL)
                                : NULL;

    if (change) {
        host->pair_cache->queued = true;
        change_queue(change, begin_saving);
    }
}
