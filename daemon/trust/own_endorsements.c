#include "daemon/trust/own_endorsements.h"

#include <stdlib.h>

#include "common/clock.h"
#include "common/endorsement.h"
#include "daemon/trust/audit.h"
#include "daemon/trust/folder.h"
#include "daemon/trust/host.h"
#include "daemon/trust/observers.h"

/* In the file, each endorsement follows le32(its size). */
#define SIZE_BYTES 4

/* `health` warns in the last fifth of an endorsement's life, but for a week at most. Certificates
 * are commonly renewed when a third or half of theirs is left. */
#define WARNING_SHARE 5
#define LONGEST_WARNING_SECONDS (UINT64_C(7) * 86400)

struct own_endorsement {
    uint8_t fingerprint[FINGERPRINT_BYTES];
    uint64_t issued, expires;
    size_t size;
    uint8_t bytes[];
};

/* One whose identity has gone is never found, and is dropped when the file is next read or written.
 */
struct own_endorsements {
    size_t count;
    struct own_endorsement *items[MAX_IDENTITIES];
};

struct endorsement_change {
    struct change change;
    struct own_endorsement *fresh; /* NULL if the file is only written again. */
};

struct own_endorsements *own_endorsements_new(void)
{
    return calloc(1, sizeof(struct own_endorsements));
}

void own_endorsements_free(struct own_endorsements *all)
{
    for (size_t i = 0; all && i < all->count; i++)
        free(all->items[i]);
    free(all);
}

static const struct own_endorsement *find(const struct host *host, const uint8_t *fingerprint)
{
    const struct own_endorsements *all = host->own_endorsements;

    for (size_t i = 0; i < all->count && identities_find(host, fingerprint); i++)
        if (memcmp(all->items[i]->fingerprint, fingerprint, FINGERPRINT_BYTES) == 0)
            return all->items[i];
    return NULL;
}

static bool can_be_endorsed(const struct card *card, struct error *error)
{
    if (!suite_component(card->suite, FAMILY_CLASSICAL))
        return FAIL(error, ERROR_CODE(UNSUPPORTED),
                    "the suite %s cannot be endorsed, since it has no classical component; make an "
                    "identity in one that has, such as " SUITE_DEFAULT_NAME,
                    suite_name(card->suite).text);
    return endorsement_allows_name(card->name) ||
           FAIL(error, ERROR_CODE(INVALID),
                "the name \"%s\" cannot be endorsed, since it is not in lower case", card->name);
}

/* A copy of the bytes, if they are an endorsement of a card that can have one. */
static struct own_endorsement *decode(struct span bytes, struct error *error)
{
    struct endorsement fields;
    struct own_endorsement *item = NULL;
    struct fault fault;
    const char *flaw = endorsement_parse(&fields, bytes.bytes, bytes.size);

    if (flaw)
        return FAIL_WITH(NULL, error, ERROR_CODE(INVALID), "the endorsement %s", flaw);
    struct card *card = card_parse(NULL, fields.card, fields.card_size, &fault);
    if (!card) {
        error_from_fault(error, &fault);
        return NULL;
    }
    if (can_be_endorsed(card, error) && !(item = malloc(sizeof *item + bytes.size)))
        error_no_memory(error);
    if (item) {
        *item = (struct own_endorsement){.issued = fields.issued, fields.expires, bytes.size};
        memcpy(item->fingerprint, card->fingerprint, FINGERPRINT_BYTES);
        memcpy(item->bytes, bytes.bytes, bytes.size);
    }
    card_free(card);
    return item;
}

/* Whether an item stays once `fresh`, which may be NULL, has been stored. */
static bool stays(const struct host *host, const struct own_endorsement *item,
                  const struct own_endorsement *fresh)
{
    return identities_find(host, item->fingerprint) &&
           (!fresh || memcmp(item->fingerprint, fresh->fingerprint, FINGERPRINT_BYTES) != 0);
}

/* `fresh` must be of one of the host's identities. As each has at most one, there is then room. */
static void adopt(struct host *host, struct own_endorsement *fresh)
{
    struct own_endorsements *all = host->own_endorsements;
    size_t kept = 0;

    for (size_t i = 0; i < all->count; i++) {
        if (stays(host, all->items[i], fresh))
            all->items[kept++] = all->items[i];
        else
            free(all->items[i]);
    }
    all->items[kept] = fresh;
    all->count = kept + 1;
}

static bool parse(void *context, const char *name, struct span body, struct error *error)
{
    struct host *host = context;
    struct error cause;

    for (size_t count = 0; body.size; count++) {
        size_t size = body.size < SIZE_BYTES ? 0 : load_le32(span_take(&body, SIZE_BYTES).bytes);

        if (!size || size > body.size || count == MAX_IDENTITIES)
            return state_damaged(&host->state, name, STATE_ENDORSEMENTS,
                                 count == MAX_IDENTITIES ? "it holds too many endorsements"
                                                         : "an endorsement is cut short",
                                 error);
        struct own_endorsement *item = decode(span_take(&body, size), &cause);
        if (!item && cause.code == ERROR_CODE(INTERNAL))
            return error_no_memory(error);
        if (!item)
            return state_damaged(&host->state, name, STATE_ENDORSEMENTS, cause.text, error);
        if (identities_find(host, item->fingerprint))
            adopt(host, item);
        else
            free(item);
    }
    return true;
}

bool own_endorsements_load(struct host *host, struct error *error)
{
    return state_load(&host->state, ENDORSEMENTS_FILE, STATE_ENDORSEMENTS, parse, host, error);
}

static void append(struct state_file *file, const struct own_endorsement *item)
{
    state_append(file, SPAN_LE(SIZE_BYTES, item->size).bytes, SIZE_BYTES);
    state_append(file, item->bytes, item->size);
}

static bool write_all(struct change *change, change_step *next)
{
    const struct own_endorsement *fresh = ((struct endorsement_change *)change)->fresh;
    const struct own_endorsements *all = change->host->own_endorsements;
    size_t room = fresh ? SIZE_BYTES + fresh->size : 0;

    for (size_t i = 0; i < all->count; i++)
        room += SIZE_BYTES + all->items[i]->size;
    if (!state_reserve(&change->file, room, &change->error))
        return false;
    for (size_t i = 0; i < all->count; i++)
        if (stays(change->host, all->items[i], fresh))
            append(&change->file, all->items[i]);
    if (fresh)
        append(&change->file, fresh);
    return folder_write(change, ENDORSEMENTS_FILE, STATE_ENDORSEMENTS, next);
}

static bool take_effect(struct change *change)
{
    struct endorsement_change *self = (struct endorsement_change *)change;
    const struct identity *identity = identities_find(change->host, self->fresh->fingerprint);

    if (!folder_written(change))
        return false;
    adopt(change->host, self->fresh);
    self->fresh = NULL;
    audit_change(&change->client.uid, "endorse", identity->card);
    observers_tell_change(change->host);
    return change_reply(change, (struct change_result){.identity = identity});
}

static bool store(struct change *change)
{
    const struct own_endorsement *fresh = ((struct endorsement_change *)change)->fresh;

    if (!identities_find(change->host, fresh->fingerprint))
        return FAIL(&change->error, ERROR_CODE(NOT_FOUND),
                    "the endorsed card is none of this host's identities; run `isokex endorse` "
                    "here, or give another host's endorsement to: isokex peer introduce");
    if (fresh->expires <= clock_unix_seconds())
        return FAIL(&change->error, ERROR_CODE(INVALID),
                    "the endorsement expired at %s; make one with a longer --ttl",
                    utc_time(fresh->expires).text);
    return write_all(change, take_effect);
}

static void clear(struct change *change)
{
    free(((struct endorsement_change *)change)->fresh);
}

bool own_endorsements_store(struct host *host, const struct change_client *client,
                            struct span bytes, struct error *error)
{
    struct own_endorsement *fresh = decode(bytes, error);

    if (!fresh)
        return false;
    struct endorsement_change *self = change_new(host, sizeof *self, client, clear);
    if (!self) {
        free(fresh);
        return error_no_memory(error);
    }
    self->fresh = fresh;
    change_queue(&self->change, store);
    return true;
}

static bool store_again(struct change *change)
{
    return write_all(change, folder_written);
}

void own_endorsements_store_again(struct host *host)
{
    struct endorsement_change *self =
        host->own_endorsements->count ? change_new(host, sizeof *self, NULL, clear) : NULL;

    if (self)
        change_queue(&self->change, store_again);
}

struct span own_endorsement(const struct host *host, const struct identity *identity)
{
    const struct own_endorsement *item = find(host, identity->card->fingerprint);

    return item && clock_unix_seconds() < item->expires ? SPAN(item->bytes, item->size) : NO_SPAN;
}

uint64_t own_endorsement_expiry(const struct host *host, const struct identity *identity)
{
    const struct own_endorsement *item = find(host, identity->card->fingerprint);

    return item ? item->expires : 0;
}

static bool is_listed(struct suite suite, const struct suite *suites, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (suites[i].id == suite.id)
            return true;
    return false;
}

const struct identity *own_endorsements_choose(const struct host *host, const struct suite *suites,
                                               size_t count)
{
    const struct identity *identity, *chosen = NULL;

    for (size_t i = 0; (identity = identities_at(host, i)); i++) {
        struct suite suite = identity->card->suite;

        if (identity != identities_in_suite(host, suite, 0) ||
            !own_endorsement(host, identity).size || (count && !is_listed(suite, suites, count)))
            continue;
        if (!count && i == 0) /* The default suite's. */
            return identity;
        if (!chosen || own_identity_of(identity)->created >= own_identity_of(chosen)->created)
            chosen = identity;
    }
    return chosen;
}

/* Only warnings: pinned peers are still served, and a renewal hook that is broken on every host
 * must not take a whole fleet out of service. */
void own_endorsements_report(const struct host *host, struct findings *findings)
{
    uint64_t now = clock_unix_seconds(), ending = NEVER;
    const struct identity *identity, *bare = NULL;
    bool any = false;

    for (size_t i = 0; (identity = identities_at(host, i)); i++) {
        const struct own_endorsement *item = find(host, identity->card->fingerprint);
        struct error ignored;

        if (!item && can_be_endorsed(identity->card, &ignored))
            bare = identity;
        if (!item)
            continue;
        any = true;
        uint64_t margin = (item->expires - item->issued) / WARNING_SHARE;
        if (now + earlier(margin, LONGEST_WARNING_SECONDS) >= item->expires)
            ending = earlier(ending, item->expires);
    }
    if (ending != NEVER)
        findings_add(&findings->warnings,
                     "an endorsement of this host %s at %s; renew the certificate, and run: isokex "
                     "endorse",
                     ending <= now ? "expired" : "expires", utc_time(ending).text);
    if (any && bare)
        findings_add(&findings->warnings,
                     "an identity in the suite %s has no endorsement, though another has; run: "
                     "isokex endorse",
                     suite_name(bare->card->suite).text);
}
