#include "libtls/psks.h"

#include <search.h>
#include <sodium.h>
#include <stdlib.h>

#include "common/clock.h"
#include "libtls/peers.h"

#define MAX_PSKS 65536
#define MAX_PSKS_PER_PEER 1024

_Static_assert(PSK_ID_BYTES == SERVER_NAME_BYTES, "an index holds either");
_Static_assert(sizeof(struct psk_index) == sizeof(void *) + PSK_ID_BYTES, "it has no padding");

/* Ids and names are public. */
static int compare_indexes(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct psk_index));
}

static struct psk *find(const struct psk_table *table, struct psk_index index)
{
    struct psk **found = tfind(&index, &table->by_index, compare_indexes);

    return found ? *found : NULL;
}

struct psk *psks_find(const struct psk_table *table, struct psk_index index)
{
    struct psk *psk = find(table, index);

    return psk && clock_now_ms() < psk->expires_at ? psk : NULL;
}

void psk_erase(struct psk *psk)
{
    struct tls_peer *peer = psk->peer;
    struct psk_table *table = &peer->tls->psks;

    tdelete(psk, &table->by_index, compare_indexes);
    list_remove(&psk->in_table);
    list_remove(&psk->in_peer);
    table->count--;
    peer->psk_count--;
    sodium_memzero(psk, sizeof *psk);
    free(psk);
    tls_peer_release(peer);
}

/* A new key nearly always expires last, so the search starts at the end. */
static void insert_by_expiry(struct psk_table *table, struct psk *psk)
{
    struct list *next = &table->all;

    while (!list_empty(next) && next->previous != &table->all &&
           container_of(next->previous, struct psk, in_table)->expires_at > psk->expires_at)
        next = next->previous;
    list_append(next, &psk->in_table);
}

struct psk *psks_add(struct tls_peer *peer, struct psk_index index, const struct isokex_key *key,
                     uint64_t made_at, uint32_t life_ms)
{
    struct psk_table *table = &peer->tls->psks;
    struct psk *former = find(table, index), *psk = malloc(sizeof *psk);

    if (!psk)
        return NULL;
    if (former)
        psk_erase(former);
    else if (peer->psk_count == MAX_PSKS_PER_PEER)
        psk_erase(container_of(peer->psks.next, struct psk, in_peer));
    else if (table->count == MAX_PSKS)
        psk_erase(container_of(table->all.next, struct psk, in_table));

    *psk = (struct psk){
        .index = index,
        .peer = peer,
        .renew_at = made_at + life_ms - life_ms / 4,
        .expires_at = made_at + life_ms,
        .insecure = key->insecure,
    };
    if (!tsearch(psk, &table->by_index, compare_indexes)) {
        free(psk);
        return NULL;
    }
    memcpy(psk->id, key->session.data, sizeof psk->id);
    memcpy(psk->secret, key->secret.data, sizeof psk->secret);
    memcpy(psk->card, key->peer_fingerprint.data, sizeof psk->card);
    snprintf(psk->suite.text, sizeof psk->suite.text, "%s", key->suite);
    insert_by_expiry(table, psk);
    list_append(&peer->psks, &psk->in_peer);
    table->count++;
    peer->psk_count++;
    return psk;
}

void psks_expire(struct psk_table *table, uint64_t now)
{
    list_for_each_entry(struct psk, psk, &table->all, in_table) {
        if (psk->expires_at > now)
            break;
        psk_erase(psk);
    }
}

uint64_t psks_next_expiry(const struct psk_table *table)
{
    return list_empty(&table->all)
               ? NEVER
               : container_of(table->all.next, struct psk, in_table)->expires_at;
}
