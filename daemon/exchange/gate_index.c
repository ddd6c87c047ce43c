#include "daemon/exchange/gate_index.h"

#include "daemon/trust/peers.h"
#include "daemon/util/secret.h"

/* Queued scans keep outdated sets alive, and each may take a megabyte. */
#define MAX_LIVE_SETS (MAX_IDENTITIES + 8)

static size_t set_size(size_t count)
{
    return sizeof(struct gate_set) + count * sizeof(struct gate_entry);
}

void gate_set_release(struct gate_set *set)
{
    if (--set->references == 0) {
        set->index->live_sets--;
        secret_free(set, set_size(set->count));
    }
}

static void drop_cache(void *owner)
{
    struct gate_index *index = owner;
    struct list *node;

    while ((node = list_pop(&index->cached)))
        gate_set_release(container_of(node, struct gate_set, link));
    index->generation = host_generation(index->host);
}

void gate_index_start(struct gate_index *index, struct host *host)
{
    *index = (struct gate_index){
        .host = host,
        .observer = {.changed = drop_cache, .owner = index},
    };
    observers_add(host, &index->observer);
}

void gate_index_stop(struct gate_index *index)
{
    list_remove(&index->observer.link);
    drop_cache(index);
}

/* Counts the entries, and fills them in unless `entries` is NULL. */
static size_t collect(struct gate_entry *entries, const struct host *host, struct suite suite,
                      const char *name)
{
    const struct identity *identity;
    size_t count = 0;

    for (size_t i = 0; (identity = identities_in_suite(host, suite, i)); i++) {
        const struct peer *peer = NULL;

        for (size_t j = 0; (peer = name ? peers_find_nth(host, name, j) : peers_next(host, peer));
             j++) {
            const struct pairing *pairing = peer_pairing(peer, identity);

            if (pairing && entries) {
                memcpy(entries[count].gate, pairing->gate, GATE_BYTES);
                memcpy(entries[count].identity, identity->card->fingerprint, FINGERPRINT_BYTES);
                memcpy(entries[count].peer, peer->card->fingerprint, FINGERPRINT_BYTES);
            }
            count += pairing != NULL;
        }
    }
    return count;
}

static struct gate_set *set_new(struct gate_index *index, struct suite suite, const char *name,
                                struct error *error)
{
    size_t count = collect(NULL, index->host, suite, name);
    struct gate_set *set = secret_alloc(set_size(count));

    if (!set) {
        error_no_memory(error);
        return NULL;
    }
    *set = (struct gate_set){.index = index, .suite = suite, .references = 1, .count = count};
    collect(set->entries, index->host, suite, name);
    index->live_sets++;
    return set;
}

struct gate_set *gate_index_get(struct gate_index *index, struct suite suite, const char *name,
                                struct error *error)
{
    if (name)
        return set_new(index, suite, name, error);
    if (index->generation != host_generation(index->host))
        drop_cache(index);
    list_for_each_entry(struct gate_set, set, &index->cached, link) {
        if (set->suite.id == suite.id) {
            set->references++;
            return set;
        }
    }
    if (index->live_sets >= MAX_LIVE_SETS)
        return FAIL_WITH(NULL, error, ERROR_CODE(BUSY),
                         "the daemon is busy loading peers; try again later");
    struct gate_set *set = set_new(index, suite, NULL, error);
    if (set) {
        set->references++;
        list_append(&index->cached, &set->link);
    }
    return set;
}

const struct gate_entry *gate_set_scan(const struct gate_set *set, const struct hello *hello)
{
    size_t found =
        gate_scan(hello, (const uint8_t *)set->entries, sizeof set->entries[0], set->count);

    return found < set->count ? &set->entries[found] : NULL;
}
