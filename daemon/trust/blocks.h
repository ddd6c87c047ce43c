/* The names of `peer block`, which the state folder keeps. A blocked name's cards stay listed, and
 * known_peers.h hides them. Loop thread only. */
#ifndef ISOKEX_TRUST_BLOCKS_H
#define ISOKEX_TRUST_BLOCKS_H

#include "daemon/trust/change.h"

#define BLOCKS_FILE "blocks"
#define MAX_BLOCKS 65536

struct blocks *blocks_new(void);
void blocks_free(struct blocks *blocks);

bool blocks_load(struct host *host, struct error *error);
/* Reads the file's body: names in lower case, each ending in a newline. Its context is the host. */
state_parser blocks_parse;

/* Whether the name is blocked, in any case. It is cheap enough for every key. */
bool blocks_contain(const struct host *host, const char *name);

/* False, with an error that says so, if the name is blocked. */
bool blocks_check(const struct host *host, const char *name, struct error *error);

/* Every blocked name, in lower case: pass NULL for the first. NULL past the last. */
const char *blocks_next(const struct host *host, const char *previous);
size_t blocks_count(const struct host *host);

/* Each either returns false and an error, or goes on as a change (change.h). The name has not been
 * checked. A block is in force when peer_block returns, whether or not it can then be stored. It is
 * lifted only once the file no longer has it. */
bool peer_block(struct host *host, const struct change_client *client, const char *name,
                struct error *error);
bool peer_unblock(struct host *host, const struct change_client *client, const char *name,
                  struct error *error);

/* Notes that the file may differ from the blocks in memory. */
void blocks_outdate(struct host *host);

/* Queues a change that writes the file, if it is out of date. */
void blocks_save(struct host *host);

#endif
