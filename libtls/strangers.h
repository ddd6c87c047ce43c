/* A server's connections that are not yet authenticated. They are grouped by a secret hash of their
 * address, and the largest group loses its oldest when there are too many. So a flood from one
 * address displaces only its own connections, and those of one address in STRANGER_GROUPS. */
#ifndef ISOKEX_LIBTLS_STRANGERS_H
#define ISOKEX_LIBTLS_STRANGERS_H

#include <stdint.h>

#include "common/list.h"

#define STRANGER_GROUPS 256

struct stranger_group {
    struct list members; /* Oldest first. */
    size_t count;
};

struct tls_strangers {
    struct stranger_group groups[STRANGER_GROUPS];
    size_t count, limit;
    uint8_t hash_key[16];
};

struct tls_stranger {
    struct stranger_group *group; /* NULL unless it is counted. */
    struct list link;
};

void tls_strangers_start(struct tls_strangers *all, size_t limit);

/* Returns NULL, or another stranger, which must now go. */
struct tls_stranger *tls_strangers_add(struct tls_strangers *all, struct tls_stranger *stranger,
                                       int socket);

/* Harmless on one that is not counted. */
void tls_strangers_remove(struct tls_strangers *all, struct tls_stranger *stranger);

#endif
