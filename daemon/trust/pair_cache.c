/* The pair secrets that took a group action, kept so that a restart takes none. */
#include "daemon/trust/internal.h"

#include <sodium.h>

struct record {
    uint8_t own[FINGERPRINT_BYTES], peer[FINGERPRINT_BYTES], secret[PAIR_SECRET_BYTES];
};

static bool restore(struct host *host, const struct record *record)
{
    const struct identity *identity = identities_find(host, record->own);
    const struct peer *peer = peers_find_fingerprint(host, record->peer);
    struct pairing pairing;

    if (!identity || !peer || identity->card->suite.id != peer->card->suite.id ||
        peer_pairing(peer, identity)) {
        host->cache_stale = true;
        return true;
    }
    pairing_restore(&pairing, identity, peer->card, record->secret);
    bool ok = pairings_keep(known(peer), identity, &pairing);
    sodium_memzero(&pairing, sizeof pairing);
    return ok;
}

bool pair_cache_parse(struct host *host, struct span body, struct error *error)
{
    if (body.size % sizeof(struct record))
        return state_damaged(&host->state, PAIRS_FILE, STATE_PAIRS, "a record is cut short", error);
    for (size_t at = 0; at < body.size; at += sizeof(struct record))
        if (!restore(host, (const struct record *)(body.bytes + at)))
            return error_no_memory(error);
    return true;
}

bool pair_cache_load(struct host *host, struct error *error)
{
    struct state_file file;
    bool ok = state_read(&host->state, PAIRS_FILE, STATE_PAIRS, &file, error) &&
              (!file.bytes || pair_cache_parse(host, state_body(&file), error));

    state_file_free(&file);
    return ok;
}

/* Returns the number of records, and appends them unless the file is NULL. */
static size_t gather(struct state_file *file, const struct host *host)
{
    size_t count = 0;

    for (const struct peer *peer = NULL; (peer = peers_next(host, peer));) {
        for (size_t i = 0; i < IDENTITIES_PER_SUITE && suite_csidh_set(peer->card->suite); i++) {
            const struct pair_slot *slot = &known(peer)->slots[i];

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

/* A power of two, since secret memory is reused by size, and the cache grows a record at a time. */
static size_t room_for(size_t records)
{
    size_t room = 16;

    while (room < records)
        room *= 2;
    return room * sizeof(struct record);
}

static bool end_saving(struct change *change)
{
    struct host *host = change->host;

    state_file_free(&change->file);
    if (!change->worked && !host->cache_failed)
        log_warning("the pair secrets are not cached, so the next start will be slower: %s",
                    change->error.text);
    host->cache_failed = !change->worked;
    host->cache_stale |= host->cache_failed;
    host->cache_failure = change->error;
    return !change->after_saving || change->after_saving(change);
}

bool pair_cache_save_then(struct change *change, change_step *next)
{
    struct host *host = change->host;

    if (!host->cache_stale)
        return !next || next(change);
    host->cache_stale = false;
    change->after_saving = next;
    change->worked = state_reserve(&change->file, room_for(gather(NULL, host)), &change->error);
    if (!change->worked)
        return end_saving(change);
    gather(&change->file, host);
    return folder_write(change, PAIRS_FILE, STATE_PAIRS, end_saving);
}

static bool begin_saving(struct change *change)
{
    change->host->cache_queued = false;
    return pair_cache_save_then(change, NULL);
}

void pair_cache_save(struct host *host)
{
    struct change *change = host->cache_stale && !host->cache_queued
                                ? change_new(host, sizeof *change, NULL, NULL)
                                : NULL;

    if (change) {
        host->cache_queued = true;
        change_queue(change, begin_saving);
    }
}
