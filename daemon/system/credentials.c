#include "daemon/system/credentials.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

int credentials_read(struct credentials *credentials, int socket)
{
    struct ucred peer;
    socklen_t size = sizeof peer;

    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0)
        return -errno;
    /* The call succeeds on a TCP socket too, and names nobody. */
    if (peer.uid == (uid_t)-1)
        return -ENOTSUP;

    /* Asking for no groups gives their size. A kernel before 4.13 gives only the primary one. */
    size = 0;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &size) != 0 && errno != ERANGE)
        size = 0;
    gid_t *groups = malloc(sizeof *groups + size);
    if (!groups)
        return -ENOMEM;
    groups[0] = peer.gid;
    if (size > 0 && getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups + 1, &size) != 0)
        size = 0;

    *credentials = (struct credentials){
        .uid = peer.uid,
        .is_owner = peer.uid == 0 || peer.uid == geteuid(),
        .groups = groups,
        .group_count = 1 + size / sizeof *groups,
    };
    return 0;
}

void credentials_free(struct credentials *credentials)
{
    free(credentials->groups);
    *credentials = (struct credentials){.uid = (uid_t)-1};
}
