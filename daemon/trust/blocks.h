/* The names of `peer block`, which the state folder keeps. A blocked name's cards stay listed, and
 * known_peers.h hides them. Loop thread only. */
#ifndef ISOKEX_TRUST_BLOCKS_H
#define ISOKEX_TRUST_BLOCKS_H

#include "daemon/util/error.h"

struct host;

struct blocks *blocks_new(void);
void blocks_free(struct blocks *blocks);
bool blocks_load(struct host *host, struct error *error);

/* Whether the name is blocked, in any case. It is cheap enough for every key. */
bool blocks_contain(const struct host *host, const char *name);

#endif
