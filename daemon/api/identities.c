/* `id`, and `identity create`, `list`, `rotate` and `retire`. */
#include "daemon/trust/internal.h"

#include <stdlib.h>

/* A creation, a rotation or a retirement. */
struct identity_change {
    struct change change;
    struct suite suite;
    char address[CARD_MAX_ADDRESS_LENGTH + 1]; /* For the card in the answer. */
    bool rotates;
    struct pool_task *task;
    struct own_identity *fresh; /* Until it is the host's. */
    struct list link;           /* In host.creations. */
};

static void reply_with_card(struct request *request, const struct host *host,
                            const struct identity *identity, const char *address)
{
    Isokex__Response response = ISOKEX__RESPONSE__INIT;
    Isokex__Identity message;
    struct suite_name suite;
    char card[CARD_MAX_TEXT_BYTES];

    identity_describe(&message, &suite, host, identity);
    card_format(card, identity->card, address);
    message.card = card;
    response.body_case = ISOKEX__RESPONSE__BODY_IDENTITY;
    response.identity = &message;
    request_reply(request, &response);
}

static const struct identity *newest(const struct host *host, struct suite suite)
{
    const struct identity *second = identities_in_suite(host, suite, 1);

    return second ? second : identities_in_suite(host, suite, 0);
}

static bool parse_suite(struct suite *suite, const char *text, struct error *error)
{
    struct fault fault;

    return suite_parse(suite, text, strlen(text), &fault) || error_from_fault(error, &fault);
}

static bool admit_suite(const struct host *host, struct suite suite, struct error *error)
{
    return suite_admit(suite, host->config->allow_insecure, CURE_DAEMON_FLAG, error);
}

/* A suite in which the host has an identity. The empty text means its first. */
static bool pick_suite(struct suite *suite, const struct host *host, const char *text,
                       struct error *error)
{
    *suite = identities_at(host, 0)->card->suite;
    if ((*text && !parse_suite(suite, text, error)) || !admit_suite(host, *suite, error))
        return false;
    return identities_in_suite(host, *suite, 0) ||
           FAIL(error, ERROR_CODE(NOT_FOUND),
                "this host has no identity in the suite %s; make one with: isokex identity create "
                "--suite %s",
                suite_name(*suite).text, suite_name(*suite).text);
}

/* The newest identity that peers can use. */
static const struct identity *pick_card(const struct host *host, const Isokex__GetCard *wish,
                                        struct error *error)
{
    struct suite suite;

    if (!pick_suite(&suite, host, wish->suite, error) || !card_address_admit(wish->address, error))
        return NULL;
    for (size_t i = IDENTITIES_PER_SUITE; i-- > 0;) {
        const struct identity *identity = identities_in_suite(host, suite, i);

        if (identity && own(identity)->shown)
            return identity;
    }
    error_set(error, ERROR_CODE(BUSY),
              "the new identity's secrets with its peers are still being computed; try again "
              "shortly");
    return NULL;
}

void handle_card(struct daemon *daemon, struct request *request, const Isokex__Request *message)
{
    struct error error;
    const struct identity *identity = pick_card(daemon->host, message->card, &error);

    if (identity)
        reply_with_card(request, daemon->host, identity, message->card->address);
    else
        request_refuse(request, &error);
}

void handle_identity_list(struct daemon *daemon, struct request *request,
                          const Isokex__Request *message)
{
    Isokex__Response response = ISOKEX__RESPONSE__INIT;
    Isokex__IdentityList list = ISOKEX__IDENTITY_LIST__INIT;
    struct identity_messages messages;
    struct error error;

    (void)message;
    if (!policy_admit_owner(daemon->host, request_caller(request), "identity-list", &error)) {
        request_refuse(request, &error);
        return;
    }
    identities_describe(&messages, daemon->host);
    list.n_identities = messages.count;
    list.identities = messages.pointers;
    response.body_case = ISOKEX__RESPONSE__BODY_IDENTITIES;
    response.identities = &list;
    request_reply(request, &response);
}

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
                    own(newest(host, suite))->shown
                        ? ""
                        : "wait until `isokex identity list` shows the new identity, ");

    /* One place stays free, so that a host with all the suites it may have can still rotate. */
    return host->identity_count + !rotates < MAX_IDENTITIES ||
           FAIL(error, ERROR_CODE(LIMIT), "this host has %zu identities, and no room for another",
                host->identity_count);
}

static void clear(struct change *change)
{
    struct identity_change *self = (struct identity_change *)change;

    pool_cancel(self->task);
    list_remove(&self->link);
    own_identity_free(self->fresh);
}

static struct identity_change *new_change(struct host *host, struct request *request,
                                          struct suite suite, const char *address)
{
    struct identity_change *self = change_new(host, sizeof *self, request, clear);

    if (self) {
        self->suite = suite;
        snprintf(self->address, sizeof self->address, "%s", address);
        list_init(&self->link);
    }
    return self;
}

/* A later rotation may have begun, and its card may not work yet. */
static bool answer(struct change *change)
{
    struct identity_change *self = (struct identity_change *)change;
    const struct identity *identity = newest(change->host, self->suite);

    if (!own(identity)->shown)
        identity = identities_in_suite(change->host, self->suite, 0);
    if (change->request)
        reply_with_card(change->request, change->host, identity, self->address);
    return true;
}

static bool save_and_answer(struct change *change)
{
    return pair_cache_save_then(change, answer);
}

static bool can_answer_every_peer(const struct host *host, const struct identity *identity)
{
    for (const struct peer *peer = NULL; (peer = peers_next(host, peer));)
        if (peer->card->suite.id == identity->card->suite.id && !known(peer)->invalid &&
            !peer_pairing(peer, identity))
            return false;
    return true;
}

static struct identity_change *find_answerable(const struct host *host)
{
    list_for_each(link, &host->creations) {
        struct identity_change *self = container_of(link, struct identity_change, link);

        if (own(newest(host, self->suite))->shown)
            return self;
    }
    return NULL;
}

/* A peer uses a card as soon as it has it, so nobody may get one that does not work yet. */
void identities_show_ready(struct host *host)
{
    for (size_t i = 0; i < host->identity_count; i++)
        if (!host->identities[i]->shown)
            host->identities[i]->shown = can_answer_every_peer(host, &host->identities[i]->keys);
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
    identities_add(host, self->fresh);
    audit_change(&change->uid, self->rotates ? "identity-rotate" : "identity-create",
                 self->fresh->keys.card);
    self->fresh = NULL;
    if (change->request) {
        change_pause(change);
        list_append(&host->creations, &self->link);
    }
    pairings_catch_up(host, PAIRINGS_AT_ONCE);
    identities_show_ready(host);
    host_changed(host);
    return true;
}

static bool store_identity(struct change *change)
{
    struct identity_change *self = (struct identity_change *)change;

    return has_room(change->host, self->suite, self->rotates, &change->error) &&
           identities_encode(&change->file, change->host, self->fresh, NULL, &change->error) &&
           folder_write(change, IDENTITIES_FILE, STATE_IDENTITIES, add_identity);
}

static void on_generated(void *owner, struct job_list *jobs)
{
    struct identity_change *self = owner;

    self->task = NULL;
    self->fresh = identities_finish(self->change.host, jobs, &self->change.error);
    if (self->fresh)
        change_queue(&self->change, store_identity);
    else
        change_fail(&self->change);
}

static bool begin_creation(struct host *host, struct request *request,
                           const struct identity_plan *plan, bool rotates, const char *address,
                           struct error *error)
{
    /* This check only saves work, and a change that is under way may yet make room. */
    if (!host->changes.current && !has_room(host, plan->suite, rotates, error))
        return false;
    struct identity_change *self = new_change(host, request, plan->suite, address);
    if (!self)
        return error_no_memory(error);
    self->rotates = rotates;
    self->task = identities_generate(host, plan, on_generated, self, &self->change.error);
    if (!self->task)
        change_fail(&self->change);
    return true;
}

static bool create(struct host *host, struct request *request, const Isokex__CreateIdentity *wish,
                   struct error *error)
{
    struct suite suite = SUITE_DEFAULT;
    struct fault fault;

    if (!policy_admit_owner(host, request_caller(request), "identity-create", error) ||
        (*wish->suite && !parse_suite(&suite, wish->suite, error)) ||
        !admit_suite(host, suite, error))
        return false;

    struct identity_plan plan = identities_plan(host, suite, NULL);
    if (*wish->key_space)
        plan.key_space = wish->key_space;
    if (*wish->sign && !identity_parse_signing(&plan.with_mldsa, wish->sign, &fault))
        return error_from_fault(error, &fault);
    return begin_creation(host, request, &plan, false, "", error);
}

void handle_identity_create(struct daemon *daemon, struct request *request,
                            const Isokex__Request *message)
{
    struct error error;

    if (!create(daemon->host, request, message->identity_create, &error))
        request_refuse(request, &error);
}

static bool rotate(struct host *host, struct request *request, const Isokex__PickIdentity *wish,
                   struct error *error)
{
    struct suite suite;

    if (!policy_admit_owner(host, request_caller(request), "identity-rotate", error) ||
        !pick_suite(&suite, host, wish->suite, error) || !card_address_admit(wish->address, error))
        return false;
    struct identity_plan plan = identities_plan(host, suite, newest(host, suite));
    return begin_creation(host, request, &plan, true, wish->address, error);
}

void handle_identity_rotate(struct daemon *daemon, struct request *request,
                            const Isokex__Request *message)
{
    struct error error;

    if (!rotate(daemon->host, request, message->identity_rotate, &error))
        request_refuse(request, &error);
}

/* The peers that the older identity can serve, and the newer not yet. */
static size_t count_stranded(const struct host *host, const struct identity *older,
                             const struct identity *newer)
{
    size_t count = 0;

    for (const struct peer *peer = NULL; (peer = peers_next(host, peer));)
        count += peer_pairing(peer, older) && !peer_pairing(peer, newer) && !known(peer)->invalid;
    return count;
}

static bool remove_older(struct change *change)
{
    struct host *host = change->host;
    struct suite suite = ((struct identity_change *)change)->suite;
    const struct identity *older = identities_in_suite(host, suite, 0);

    if (!folder_written(change))
        return false;
    identities_remove(host, older);
    own(newest(host, suite))->shown = true;
    audit_change(&change->uid, "identity-retire", older->card);
    host_changed(host);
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
    return identities_encode(&change->file, host, NULL, older, &change->error) &&
           folder_write(change, IDENTITIES_FILE, STATE_IDENTITIES, remove_older);
}

static bool retire(struct host *host, struct request *request, const Isokex__PickIdentity *wish,
                   struct error *error)
{
    struct suite suite;

    if (!policy_admit_owner(host, request_caller(request), "identity-retire", error) ||
        !pick_suite(&suite, host, wish->suite, error) || !card_address_admit(wish->address, error))
        return false;
    struct identity_change *retirement = new_change(host, request, suite, wish->address);
    if (!retirement)
        return error_no_memory(error);
    change_queue(&retirement->change, store_without_older);
    return true;
}

void handle_identity_retire(struct daemon *daemon, struct request *request,
                            const Isokex__Request *message)
{
    struct error error;

    if (!retire(daemon->host, request, message->identity_retire, &error))
        request_refuse(request, &error);
}
