#include "daemon/trust/identity_changes.h"

#include <stdlib.h>

#include "daemon/trust/audit.h"
#include "daemon/trust/folder.h"
#include "daemon/trust/identity_file.h"
#include "daemon/trust/observers.h"
#include "daemon/trust/pair_cache.h"
#include "daemon/trust/peers.h"

/* A creation, a rotation or a retirement. */
struct identity_change {
    struct change change;
    struct suite suite;
    char address[CARD_MAX_ADDRESS_LENGTH + 1]; /* For the card in the answer. */
    bool rotates;
    struct pool_task *task;
    struct own_identity *fresh; /* NULL again once it is the host's. */
    struct list link;           /* In identities_waiting. */
};

static bool has_room(const struct host *host, struct suite suite, bool rotates, struct error *error)
{
    if (!rotates && identities_in_suite(host, suite, 0))
        return FAIL(error, ERROR_CODE(EXISTS),
                    "this host already has an identity in the suite %s; replace its key with: "
                    "isokex identity rotate",
                    suite_name(suite).text);
    if (identities_in_suite(host, suite, 1))
        return FAIL(error, ERROR_CODE(EXISTS),
                    "the suite %s is already in a rotation; %shand out the card that `isokex id` "
                    "prints, and then run: isokex identity retire",
                    suite_name(suite).text,
                    own_identity_of(identities_newest(host, suite))->shown
                        ? ""
                        : "wait until `isokex identity list` shows the new identity, ");

    /* One place stays free, so that a host with all the suites it may have can still rotate. */
    return identities_count(host) + !rotates < MAX_IDENTITIES ||
           FAIL(error, ERROR_CODE(LIMIT), "this host has %zu identities, and no room for another",
                identities_count(host));
}

static void clear(struct change *change)
{
    struct identity_change *self = (struct identity_change *)change;

    pool_cancel(self->task);
    list_remove(&self->link);
    own_identity_free(self->fresh);
}

static struct identity_change *new_change(struct host *host, const struct change_client *client,
                                          struct suite suite, const char *address)
{
    struct identity_change *self = change_new(host, sizeof *self, client, clear);

    if (self) {
        self->suite = suite;
        snprintf(self->address, sizeof self->address, "%s", address);
    }
    return self;
}

/* Another rotation may have begun meanwhile. Its card may not work yet, so it is passed over. */
static bool answer(struct change *change)
{
    struct identity_change *self = (struct identity_change *)change;
    const struct identity *identity = identities_newest(change->host, self->suite);

    if (!own_identity_of(identity)->shown)
        identity = identities_in_suite(change->host, self->suite, 0);
    return change_reply(change,
                        (struct change_result){.identity = identity, .address = self->address});
}

static bool save_and_answer(struct change *change)
{
    return pair_cache_save_then(change, answer);
}

static bool can_answer_every_peer(const struct host *host, const struct identity *identity)
{
    for (const struct peer *peer = NULL; (peer = peers_next(host, peer));)
        if (peer->card->suite.id == identity->card->suite.id && !peer->pairings.invalid &&
            !peer_pairing(peer, identity))
            return false;
    return true;
}

static struct identity_change *find_answerable(const struct host *host)
{
    list_for_each_entry(struct identity_change, self, identities_waiting(host), link)
        if (own_identity_of(identities_newest(host, self->suite))->shown)
            return self;
    return NULL;
}

void identities_show_ready(struct host *host)
{
    const struct identity *identity;

    for (size_t i = 0; (identity = identities_at(host, i)); i++)
        if (!own_identity_of(identity)->shown)
            own_identity_of(identity)->shown = can_answer_every_peer(host, identity);
    for (struct identity_change *self; (self = find_answerable(host));) {
        list_remove(&self->link);
        change_queue(&self->change, save_and_answer);
    }
}

static bool add_identity(struct change *change)
{
    struct identity_change *self = (struct identity_change *)change;
    struct host *host = change->host;

    if (!folder_written(change))
        return false;
    identities_change(host, self->fresh, NULL);
    audit_change(&change->client.uid, self->rotates ? "identity-rotate" : "identity-create",
                 self->fresh->keys.card);
    self->fresh = NULL;
    if (change->client.request) {
        change_pause(change);
        list_append(identities_waiting(host), &self->link);
    }
    pairings_catch_up(host, PAIRINGS_AT_ONCE);
    identities_show_ready(host);
    observers_tell_change(host);
    return true;
}

static bool store_identity(struct change *change)
{
    struct identity_change *self = (struct identity_change *)change;

    return has_room(change->host, self->suite, self->rotates, &change->error) &&
           identity_file_encode(&change->file, change->host, self->fresh, NULL, &change->error) &&
           folder_write(change, IDENTITIES_FILE, STATE_IDENTITIES, add_identity);
}

static void on_generated(void *owner, struct job_list *jobs)
{
    struct identity_change *self = owner;

    self->task = NULL;
    self->fresh = identity_from_jobs(self->change.host, jobs, &self->change.error);
    if (self->fresh)
        change_queue(&self->change, store_identity);
    else
        change_fail(&self->change);
}

bool identity_create(struct host *host, const struct change_client *client,
                     const struct identity_plan *plan, bool rotates, const char *address,
                     struct error *error)
{
    /* The check is made again before the file is written; here it only saves work. So it is skipped
     * while another change is under way, which may yet make room. */
    if (!changes_are_busy(host) && !has_room(host, plan->suite, rotates, error))
        return false;
    struct identity_change *self = new_change(host, client, plan->suite, address);
    if (!self)
        return error_no_memory(error);
    self->rotates = rotates;
    self->task = identity_generate(host, plan, on_generated, self, &self->change.error);
    if (!self->task)
        change_fail(&self->change);
    return true;
}

/* The peers that the older identity can serve, and the newer not yet. */
static size_t count_stranded(const struct host *host, const struct identity *older,
                             const struct identity *newer)
{
    size_t count = 0;

    for (const struct peer *peer = NULL; (peer = peers_next(host, peer));)
        count += peer_pairing(peer, older) && !peer_pairing(peer, newer) && !peer->pairings.invalid;
    return count;
}

static bool remove_older(struct change *change)
{
    struct host *host = change->host;
    struct suite suite = ((struct identity_change *)change)->suite;
    const struct identity *older = identities_in_suite(host, suite, 0);

    if (!folder_written(change))
        return false;
    identities_change(host, NULL, older);
    own_identity_of(identities_newest(host, suite))->shown = true;
    audit_change(&change->client.uid, "identity-retire", older->card);
    observers_tell_change(host);
    return save_and_answer(change);
}

static bool store_without_older(struct change *change)
{
    const struct host *host = change->host;
    struct suite suite = ((struct identity_change *)change)->suite;
    const struct identity *older = identities_in_suite(host, suite, 0);
    const struct identity *newer = identities_in_suite(host, suite, 1);

    if (!newer)
        return FAIL(&change->error, ERROR_CODE(NOT_FOUND),
                    "the suite %s has only one identity, so there is none to retire; first run: "
                    "isokex identity rotate",
                    suite_name(suite).text);
    size_t stranded = count_stranded(host, older, newer);
    if (stranded)
        return FAIL(&change->error, ERROR_CODE(BUSY),
                    "the new identity's secrets with %zu peers are still being computed; try again "
                    "shortly",
                    stranded);
    return identity_file_encode(&change->file, host, NULL, older, &change->error) &&
           folder_write(change, IDENTITIES_FILE, STATE_IDENTITIES, remove_older);
}

bool identity_retire(struct host *host, const struct change_client *client, struct suite suite,
                     const char *address, struct error *error)
{
    struct identity_change *retirement = new_change(host, client, suite, address);

    if (!retirement)
        return error_no_memory(error);
    change_queue(&retirement->change, store_without_older);
    return true;
}
