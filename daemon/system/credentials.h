/* Who is at the other end of a Unix socket, as the kernel recorded it at connect(). */
#ifndef ISOKEX_SYSTEM_CREDENTIALS_H
#define ISOKEX_SYSTEM_CREDENTIALS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct credentials {
    uid_t uid;
    bool is_owner; /* The daemon's own uid, or root. */
    gid_t *groups; /* The primary group, then the supplementary ones. */
    size_t group_count;
};

/* Returns 0 or a negative errno. */
int credentials_read(struct credentials *credentials, int socket);

void credentials_free(struct credentials *credentials);

#endif
