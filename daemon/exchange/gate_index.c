#include "daemon/exchange/gate_index.h"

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
        set->gates->live_sets--;
        secret_free(set, set_size(set->count));
    }
}

static void drop_cache(void *owner)
{
    struct gates *gates = owner;
    struct list *node;

    while ((node = list_pop(&gates->cached)))
        gate_set_release(container_of(node, struct gate_set, link));
    gates->generation = host_generation(gates->host);
}

static void ignore_name(void *owner, const char *name)
{
    (void)owner;
    (void)name;
}

void gates_start(struct gates *gates, struct host *host)
{
    *gates = (struct gates){
        .host = host,
        .observer = {.peer_revoked = ignore_name, .changed = drop_cache, .owner = gates},
    };
    list_init(&gates->cached);
    host_observe(host, &gates->observer);
}

void gates_stop(struct gates *gates)
{
    list_remove(&gates->observer.link);
    drop_cache(gates);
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

static struct gate_set *set_new(struct gates *gates, struct suite suite, const char *name,
                                struct error *error)
{
    size_t count = collect(NULL, gates->host, suite, name);
    struct gate_set *set = secret_alloc(set_size(count));

    if (!set) {
        error_no_memory(error);
        return NULL;
    }
    *set = (struct gate_set){.gates = gates, .suite = suite, .references = 1, .count = count};
    collect(set->entries, gates->host, suite, name);
    gates->live_sets++;
    return set;
}

struct gate_set *gates_get(struct gates *gates, struct suite suite, const char *name,
                           struct error *error)
{
    struct gate_set *set;

    if (name)
        return set_new(gates, suite, name, error);
    if (gates->generation != host_generation(gates->host))
        drop_cache(gates);
    list_for_each(node, &gates->cached) {
        set = container_of(node, struct gate_set, link);
        if (set->suite.id == suite.id) {
            set->references++;
            return set;
        }
    }
    if (gates->live_sets >= MAX_LIVE_SETS) {
        error_set(error, ERROR_CODE(BUSY), "the daemon is busy loading peers; try again later");
        return NULL;
    }
    set = set_new(gates, suite, NULL, error);
    if (set) {
        set->references++;
        list_append(&gates->cached, &set->link);
    }
    return set;
}

const struct gate_entry *gate_set_scan(const struct gate_set *set, const struct hello *hello)
{
    size_t index =
        gate_scan(hello, (const uint8_t *)set->entries, sizeof set->entries[0], set->count);

    return index < set->count ? &set->entries[index] : NULL;
}
