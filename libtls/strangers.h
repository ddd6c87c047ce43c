/* A server's connections that are not yet authenticated. They are grouped by a secret hash of their
 * address, and the largest group loses its oldest when there are too many. So a flood from one
 * address displaces only its own connections, and those of one address in STRANGER_GROUPS.
 * A stranger that holds more memory than usual takes more than one place. */
#ifndef ISOKEX_LIBTLS_STRANGERS_H
#define ISOKEX_LIBTLS_STRANGERS_H

#include <stdint.h>

#include "common/list.h"

#define STRANGER_GROUPS 256

struct stranger_group {
    struct list members; /* Oldest first. */
    size_t count;        /* Of places, as below. */
};

struct tls_strangers {
    struct stranger_group groups[STRANGER_GROUPS];
    size_t count, limit;
    uint8_t hash_key[16];
};

struct tls_stranger {
    struct stranger_group *group; /* NULL unless it is counted. */
    struct list link;
    size_t places;
};

void tls_strangers_start(struct tls_strangers *all, size_t limit);

/* Gives the stranger a place, or one more. Returns NULL, or a stranger that must now go. That can
 * be this one, if it already had a place and is not alone. */
struct tls_stranger *tls_strangers_add(struct tls_strangers *all, struct tls_stranger *stranger,
                                       int socket);

/* Harmless on one that is not counted. */
void tls_strangers_remove(struct tls_strangers *all, struct tls_stranger *stranger);

#endif
