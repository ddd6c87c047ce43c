#include "crypto/ake/replay.h"

#include <stdlib.h>

/* A ring of tags, searched from end to end. When it is full that takes some 20 microseconds, far
 * less than the cheapest handshake. In return there is no hash table to attack or to resize, and
 * unused pages stay untouched. A new message is mistaken for a replay with a chance of 2^-48. */
struct tag_ring {
    size_t used, next;
    uint64_t tags[REPLAY_CAPACITY];
};

struct replay_cache {
    struct tag_ring rings[2]; /* By `open_gate`. */
};

struct replay_cache *replay_cache_new(void)
{
    return calloc(1, sizeof(struct replay_cache));
}

void replay_cache_free(struct replay_cache *cache)
{
    free(cache);
}

static uint64_t *find(struct tag_ring *ring, uint64_t tag)
{
    for (size_t i = 0; i < ring->used; i++) {
        if (ring->tags[i] == tag)
            return &ring->tags[i];
    }
    return NULL;
}

bool replay_cache_admit(struct replay_cache *cache, bool open_gate, uint64_t tag)
{
    struct tag_ring *ring = &cache->rings[open_gate];

    if (find(ring, tag) != NULL)
        return false;
    ring->tags[ring->next] = tag;
    ring->next = (ring->next + 1) % REPLAY_CAPACITY;
    ring->used += ring->used < REPLAY_CAPACITY;
    return true;
}

void replay_cache_forget(struct replay_cache *cache, bool open_gate, uint64_t tag)
{
    uint64_t *place = find(&cache->rings[open_gate], tag);

    if (place != NULL)
        *place = 0; /* No message is more likely to have this tag than any other. */
}
