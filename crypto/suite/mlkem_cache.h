/* The expanded forms of the ML-KEM keys that handshakes use again and again: our identities' and
 * busy peers'. There is one cache in the process, and any thread may call these.
 *
 * A key is found by all of its bytes, and what is kept follows from those public bytes alone. So
 * the cache holds no secret, grants nothing, and need not hear of a removed peer or identity. */
#ifndef ISOKEX_SUITE_MLKEM_CACHE_H
#define ISOKEX_SUITE_MLKEM_CACHE_H

#include "crypto/mlkem/mlkem.h"

/* The most keys that are kept. Each takes 12 KB, in pages that are untouched until it comes. */
#define MLKEM_CACHE_KEYS 128

/* In a full cache, a peer's key replaces only one that was not used during this many misses.
 * Thousands of peers that take turns then cannot push out a busy one, and most of their misses
 * replace nothing. An identity's key replaces the least recently used at once. */
#define MLKEM_CACHE_PATIENCE 1024

/* The key's expanded form, which is made now if the key is new and gets a place. NULL if it gets
 * none, or if another thread is still making it. It stays valid until it is given back. */
const struct mlkem_expanded *mlkem_cache_borrow(const struct backend *backend,
                                                const struct mlkem_set *set,
                                                const uint8_t *public_key, bool is_identity);

/* Takes NULL. */
void mlkem_cache_give_back(const struct mlkem_expanded *expanded);

struct mlkem_cache_figures {
    uint64_t keys;         /* Kept now. */
    uint64_t hits, misses; /* Borrowings that found the key ready, and all others. */
};

struct mlkem_cache_figures mlkem_cache_figures(void);

#endif
