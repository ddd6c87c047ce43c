/* The first messages that a responder has admitted. */
#ifndef ISOKEX_AKE_REPLAY_H
#define ISOKEX_AKE_REPLAY_H

#include <stdbool.h>
#include <stdint.h>

#define REPLAY_CAPACITY 65536

/* Remembers the last REPLAY_CAPACITY messages that only a known peer could have made, and apart
 * from them as many that anyone could (see gate_is_open). So a flood from unknown senders cannot
 * push out the peers' messages. Resident memory grows by 8 bytes for each. */
struct replay_cache;

/* NULL if memory is short. */
struct replay_cache *replay_cache_new(void);
void replay_cache_free(struct replay_cache *cache);

/* False if the tag, 64 bits of a transcript hash, is remembered. Otherwise remembers it. */
bool replay_cache_admit(struct replay_cache *cache, bool open_gate, uint64_t tag);

/* Undoes replay_cache_admit, for a message on which no work was spent. */
void replay_cache_forget(struct replay_cache *cache, bool open_gate, uint64_t tag);

#endif
