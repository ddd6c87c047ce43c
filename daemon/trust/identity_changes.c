#include "daemon/trust/identity_changes.h"

#include <stdlib.h>

#include "daemon/trust/audit.h"
#include "daemon/trust/folder.h"
#include "daemon/trust/host.h"
#include "daemon/trust/identity_file.h"
#include "daemon/trust/observers.h"
#include "daemon/trust/pair_cache.h"
#include "daemon/trust/peers.h"

struct identity_change {
    struct change change;
    struct suite suite;
    char address[CARD_MAX_ADDRESS_LENGTH + 1]; /* For the card in the answer. */
    bool rotates;
    struct pool_task *task;
    struct own_identity *fresh; /* NULL again once it is the host's. */
    struct identity_edit edit;  /* What is being written. */
    struct list link;           /* In identities_waiting. */
};

bool identities_require_suite(const struct host *host, struct suite suite, struct error *error)
{
    return identities_in_suite(host, suite, 0) ||
           FAIL(error, ERROR_CODE(NOT_FOUND),
                "this host has no identity in the suite %s; make one with: isokex identity create "
                "--suite %s",
                suite_name(suite).text, suite_name(suite).text);
}

static bool has_room(const struct host *host, struct suite suite, bool rotates, struct error *error)
{
    if (rotates && !identities_require_suite(host, suite, error))
        return false;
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

    if (!identity)
        return FAIL(&change->error, ERROR_CODE(NOT_FOUND), "the suite %s was removed meanwhile",
                    suite_name(self->suite).text);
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
    list_for_each_entry(struct identity_change, self, identities_waiting(host), link) {
        const struct identity *identity = identities_newest(host, self->suite);

        if (!identity || own_identity_of(identity)->shown)
            return self;
    }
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
    identities_change(host, &self->edit);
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

/* For a step: writes the file as it will be after the edit. */
static bool store(struct change *change, struct identity_edit edit, change_step *next)
{
    ((struct identity_change *)change)->edit = edit;
    return identity_file_encode(&change->file, change->host, &edit, &change->error) &&
           folder_write(change, IDENTITIES_FILE, STATE_IDENTITIES, next);
}

static bool store_identity(struct change *change)
{
    struct identity_change *self = (struct identity_change *)change;
    const struct identity *other;

    /* Only these times tell which suite came last, so they must rise even within one second. */
    for (size_t i = 0; (other = identities_at(change->host, i)); i++)
        if (self->fresh->created <= own_identity_of(other)->created)
            self->fresh->created = own_identity_of(other)->created + 1;
    return has_room(change->host, self->suite, self->rotates, &change->error) &&
           store(change, (struct identity_edit){.added = self->fresh}, add_identity);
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
    identities_change(host, &((struct identity_change *)change)->edit);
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
    return store(change, (struct identity_edit){.retired = older}, remove_older);
}

static bool queue(struct identity_change *self, change_step *first, struct error *error)
{
    if (!self)
        return error_no_memory(error);
    change_queue(&self->change, first);
    return true;
}

bool identity_retire(struct host *host, const struct change_client *client, struct suite suite,
                     const char *address, struct error *error)
{
    return queue(new_change(host, client, suite, address), store_without_older, error);
}

static bool move_to_front(struct change *change)
{
    if (!folder_written(change))
        return false;
    identities_change(change->host, &((struct identity_change *)change)->edit);
    audit_change(&change->client.uid, "identity-default", identities_at(change->host, 0)->card);
    observers_tell_change(change->host);
    return answer(change);
}

static bool store_default(struct change *change)
{
    struct suite suite = ((struct identity_change *)change)->suite;
    const struct identity *identity = identities_in_suite(change->host, suite, 0);

    if (!identities_require_suite(change->host, suite, &change->error))
        return false;
    if (!own_identity_of(identity)->shown)
        return identity_refuse_unready(&change->error);
    if (identity == identities_at(change->host, 0))
        return answer(change);
    return store(change, (struct identity_edit){.made_default = suite}, move_to_front);
}

bool identity_refuse_unready(struct error *error)
{
    return FAIL(error, ERROR_CODE(BUSY),
                "the new identity's secrets with its peers are still being computed; try again "
                "shortly");
}

bool identity_make_default(struct host *host, const struct change_client *client,
                           struct suite suite, const char *address, struct error *error)
{
    return queue(new_change(host, client, suite, address), store_default, error);
}

static bool answer_removal(struct change *change)
{
    return change_reply(change, (struct change_result){0});
}

static bool drop_suite(struct change *change)
{
    struct identity_change *self = (struct identity_change *)change;
    const struct identity *identity;

    if (!folder_written(change))
        return false;
    for (size_t i = 0; (identity = identities_in_suite(change->host, self->suite, i)); i++)
        audit_change(&change->client.uid, "identity-remove", identity->card);
    identities_change(change->host, &self->edit);
    identities_show_ready(change->host);
    observers_tell_change(change->host);
    return pair_cache_save_then(change, answer_removal);
}

/* The first identity of another suite that the daemon may use, or NULL. A daemon whose default
 * suite is one that it may not use does not start. */
static const struct identity *find_successor(const struct host *host, struct suite suite)
{
    const struct identity *identity;

    for (size_t i = 0; (identity = identities_at(host, i)); i++)
        if (identity->card->suite.id != suite.id &&
            (host->config->allow_insecure || !suite_is_insecure(identity->card->suite)))
            break;
    return identity;
}

static bool store_without_suite(struct change *change)
{
    struct suite suite = ((struct identity_change *)change)->suite;
    struct identity_edit edit = {
        .removed = suite,
        .made_default = find_successor(change->host, suite)->card->suite,
    };

    return store(change, edit, drop_suite);
}

static bool store_after_marking(struct change *change)
{
    return folder_written(change) && store_without_suite(change);
}

static bool begin_removal(struct change *change)
{
    const struct host *host = change->host;
    struct suite suite = ((struct identity_change *)change)->suite;

    if (!identities_in_suite(host, suite, 0))
        return FAIL(&change->error, ERROR_CODE(NOT_FOUND),
                    "this host has no identity in the suite %s; see: isokex identity list",
                    suite_name(suite).text);
    if (!find_successor(host, suite))
        return FAIL(&change->error, ERROR_CODE(INVALID),
                    "%s is the only suite that this host can use; first add another with: isokex "
                    "identity create SUITE",
                    suite_name(suite).text);
    if (suite_of_setting(host->config->suite, (struct suite){0}).id != suite.id)
        return store_without_suite(change);
    return state_reserve(&change->file, 0, &change->error) &&
           folder_write(change, removed_suite_file(suite).name, STATE_REMOVED_SUITE,
                        store_after_marking);
}

bool identity_remove(struct host *host, const struct change_client *client, struct suite suite,
                     struct error *error)
{
    return queue(new_change(host, client, suite, ""), begin_removal, error);
}
