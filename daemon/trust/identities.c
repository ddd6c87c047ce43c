#include "daemon/trust/identities.h"

#include <stdlib.h>

#include "daemon/trust/host.h"
#include "daemon/trust/pairings.h"
#include "daemon/util/secret.h"

struct identities {
    struct own_identity *all[MAX_IDENTITIES];
    size_t count;
    struct list retired, waiting;
};

struct identities *identities_new(void)
{
    return calloc(1, sizeof(struct identities));
}

struct list *identities_waiting(const struct host *host)
{
    return &host->identities->waiting;
}

size_t identities_count(const struct host *host)
{
    return host->identities->count;
}

const struct identity *identities_at(const struct host *host, size_t index)
{
    return index < identities_count(host) ? &host->identities->all[index]->keys : NULL;
}

const struct identity *identities_in_suite(const struct host *host, struct suite suite,
                                           size_t index)
{
    const struct identity *identity;

    for (size_t i = 0; (identity = identities_at(host, i)); i++)
        if (identity->card->suite.id == suite.id && index-- == 0)
            break;
    return identity;
}

const struct identity *identities_newest(const struct host *host, struct suite suite)
{
    const struct identity *second = identities_in_suite(host, suite, 1);

    return second ? second : identities_in_suite(host, suite, 0);
}

const struct identity *identities_find(const struct host *host, const uint8_t *fingerprint)
{
    for (size_t i = 0; i < identities_count(host); i++)
        if (memcmp(identities_at(host, i)->card->fingerprint, fingerprint, FINGERPRINT_BYTES) == 0)
            return identities_at(host, i);
    return NULL;
}

const struct identity *identities_find_recent(const struct host *host, const uint8_t *fingerprint)
{
    list_for_each_entry(struct own_identity, retired, &host->identities->retired, link)
        if (memcmp(retired->keys.card->fingerprint, fingerprint, FINGERPRINT_BYTES) == 0)
            return &retired->keys;
    return identities_find(host, fingerprint);
}

bool identities_share_a_key(const struct host *host, const struct card *card)
{
    for (size_t i = 0; i < identities_count(host); i++)
        if (cards_share_a_key(identities_at(host, i)->card, card))
            return true;
    return false;
}

void own_identity_free(struct own_identity *identity)
{
    if (identity)
        identity_clear(&identity->keys);
    secret_free(identity, sizeof *identity);
}

void identities_expire(struct host *host)
{
    list_for_each_entry(struct own_identity, retired, &host->identities->retired, link) {
        if (retired->handshakes == 0) {
            list_remove(&retired->link);
            own_identity_free(retired);
        }
    }
}

void identities_free(struct identities *identities)
{
    if (!identities)
        return;
    list_for_each_entry(struct own_identity, retired, &identities->retired, link)
        own_identity_free(retired);
    while (identities->count)
        own_identity_free(identities->all[--identities->count]);
    free(identities);
}

size_t identities_arrange(struct own_identity *all[MAX_IDENTITIES], const struct host *host,
                          struct own_identity *added, const struct identity *removed)
{
    const struct identity *identity;
    const struct identity *older =
        added ? identities_in_suite(host, added->keys.card->suite, 0) : NULL;
    size_t count = 0;

    for (size_t i = 0; (identity = identities_at(host, i)); i++) {
        if (identity != removed)
            all[count++] = own_identity_of(identity);
        if (identity == older)
            all[count++] = added;
    }
    if (added && !older)
        all[count++] = added;
    return count;
}

void identities_change(struct host *host, struct own_identity *added,
                       const struct identity *removed)
{
    struct own_identity *all[MAX_IDENTITIES] = {0};

    host->identities->count = identities_arrange(all, host, added, removed);
    memcpy(host->identities->all, all, sizeof all);
    if (removed) {
        pairings_forget_identity(host, removed);
        list_append(&host->identities->retired, &own_identity_of(removed)->link);
    }
}

void identities_append(struct host *host, struct own_identity *identity)
{
    host->identities->all[host->identities->count++] = identity;
}
