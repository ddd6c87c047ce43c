#include "libtls/strangers.h"

#include <sodium.h>

#include "common/address.h"

void tls_strangers_start(struct tls_strangers *all, size_t limit)
{
    *all = (struct tls_strangers){.limit = limit};
    crypto_shorthash_keygen(all->hash_key);
}

static struct stranger_group *group_of(struct tls_strangers *all, int socket)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    uint8_t source[ADDRESS_SOURCE_BYTES], hash[crypto_shorthash_BYTES];

    (void)getpeername(socket, (struct sockaddr *)&address, &size);
    address_source(source, (struct sockaddr *)&address);
    crypto_shorthash(hash, source, sizeof source, all->hash_key);
    return &all->groups[hash[0] % STRANGER_GROUPS];
}

struct tls_stranger *tls_strangers_add(struct tls_strangers *all, struct tls_stranger *stranger,
                                       int socket)
{
    struct stranger_group *largest = all->groups;
    struct tls_stranger *displaced = NULL;

    if (all->count >= all->limit && all->count > stranger->places) {
        for (size_t i = 1; i < STRANGER_GROUPS; i++)
            if (all->groups[i].count > largest->count)
                largest = &all->groups[i];
        displaced = container_of(largest->members.next, struct tls_stranger, link);
    }
    if (!stranger->group) {
        stranger->group = group_of(all, socket);
        list_append(&stranger->group->members, &stranger->link);
    }
    stranger->places++;
    stranger->group->count++;
    all->count++;
    return displaced;
}

void tls_strangers_remove(struct tls_strangers *all, struct tls_stranger *stranger)
{
    if (!stranger->group)
        return;
    list_remove(&stranger->link);
    stranger->group->count -= stranger->places;
    all->count -= stranger->places;
    *stranger = (struct tls_stranger){0};
}
