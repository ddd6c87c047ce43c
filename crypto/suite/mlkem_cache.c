#include "crypto/suite/mlkem_cache.h"

#include <pthread.h>
#include <string.h>

#define NO_PLACE MLKEM_CACHE_KEYS

/* Apart from the keys themselves, so that a search reads little memory. */
struct cache_place {
    const struct mlkem_set *set;
    uint64_t tag;      /* The key's last bytes, which are random in an honest key. */
    uint64_t last_use; /* The count of misses at that time. */
    unsigned borrowers;
    bool ready; /* Until then, its one borrower is writing the expanded form. */
};

/* The lock guards all but `expanded_keys`, of which a place's borrowers use their own without it.
 */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct mlkem_cache_figures figures;
static struct cache_place places[MLKEM_CACHE_KEYS]; /* The first figures.keys are in use. */
static uint8_t public_keys[MLKEM_CACHE_KEYS][MLKEM_PUBLIC_BYTES(MLKEM_MAX_RANK)];
static struct mlkem_expanded expanded_keys[MLKEM_CACHE_KEYS];

static uint64_t tag_of(const struct mlkem_set *set, const uint8_t *public_key)
{
    uint64_t tag;

    memcpy(&tag, public_key + set->public_bytes - sizeof tag, sizeof tag);
    return tag;
}

static size_t find(const struct mlkem_set *set, const uint8_t *public_key)
{
    uint64_t tag = tag_of(set, public_key);

    for (size_t i = 0; i < figures.keys; i++) {
        if (places[i].tag == tag && places[i].set == set &&
            memcmp(public_keys[i], public_key, set->public_bytes) == 0)
            return i;
    }
    return NO_PLACE;
}

/* An empty place, or the one that was idle longest if that was for at least `patience` misses. */
static size_t make_room(uint64_t patience)
{
    size_t oldest = NO_PLACE;

    if (figures.keys < MLKEM_CACHE_KEYS)
        return figures.keys++;
    for (size_t i = 0; i < MLKEM_CACHE_KEYS; i++) {
        uint64_t idle = figures.misses - places[i].last_use;

        if (places[i].borrowers == 0 && idle >= patience) {
            oldest = i;
            patience = idle + 1;
        }
    }
    return oldest;
}

const struct mlkem_expanded *mlkem_cache_borrow(const struct backend *backend,
                                                const struct mlkem_set *set,
                                                const uint8_t *public_key, bool is_identity)
{
    pthread_mutex_lock(&lock);
    size_t i = find(set, public_key);
    if (i != NO_PLACE && places[i].ready) {
        figures.hits++;
        places[i].borrowers++;
        places[i].last_use = figures.misses;
        pthread_mutex_unlock(&lock);
        return &expanded_keys[i];
    }
    figures.misses++;
    i = i == NO_PLACE ? make_room(is_identity ? 0 : MLKEM_CACHE_PATIENCE) : NO_PLACE;
    if (i != NO_PLACE) {
        places[i] =
            (struct cache_place){set, tag_of(set, public_key), figures.misses, .borrowers = 1};
        memcpy(public_keys[i], public_key, set->public_bytes);
    }
    pthread_mutex_unlock(&lock);
    if (i == NO_PLACE)
        return NULL;
    mlkem_expand(backend, set, &expanded_keys[i], public_key);
    return &expanded_keys[i];
}

void mlkem_cache_give_back(const struct mlkem_expanded *expanded)
{
    if (expanded == NULL)
        return;
    struct cache_place *place = &places[expanded - expanded_keys];

    pthread_mutex_lock(&lock);
    place->borrowers--;
    place->ready = true;
    pthread_mutex_unlock(&lock);
}

struct mlkem_cache_figures mlkem_cache_figures(void)
{
    pthread_mutex_lock(&lock);
    struct mlkem_cache_figures copy = figures;
    pthread_mutex_unlock(&lock);
    return copy;
}
