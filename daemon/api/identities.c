#include "daemon/api/identities.h"

#include "daemon/api/changes.h"
#include "daemon/api/handlers.h"
#include "daemon/config/insecure.h"
#include "daemon/trust/identity_changes.h"
#include "daemon/trust/own_endorsements.h"
#include "daemon/trust/peers.h"

static void describe(Isokex__Identity *message, struct suite_name *suite, const struct host *host,
                     const struct identity *identity)
{
    struct card *card = identity->card;

    *suite = suite_name(card->suite);
    isokex__identity__init(message);
    message->name = card->name;
    message->suite = suite->text;
    message->fingerprint = BYTES(card->fingerprint, FINGERPRINT_BYTES);
    message->sign = card->has_mldsa ? "ed25519+mldsa65" : "ed25519";
    if (identity->space)
        message->key_space = (char *)identity->space->name;
    message->insecure = suite_is_insecure(card->suite);
    message->pending = identities_in_suite(host, card->suite, 0) != identity;
    message->endorsed_until = own_endorsement_expiry(host, identity);
}

void identities_describe(struct identity_messages *messages, const struct host *host)
{
    const struct identity *identity;

    messages->count = 0;
    for (size_t i = 0; (identity = identities_at(host, i)); i++) {
        size_t at = messages->count;

        if (!own_identity_of(identity)->shown)
            continue;
        messages->pointers[messages->count++] = &messages->messages[at];
        describe(&messages->messages[at], &messages->suites[at], host, identity);
    }
}

static void reply_with_card(void *request, const struct change_result *result)
{
    Isokex__Identity message;
    struct suite_name suite;
    char card[CARD_MAX_TEXT_BYTES];

    describe(&message, &suite, result->host, result->identity);
    card_format(card, result->identity->card, result->address);
    message.card = card;
    request_reply(request, RESPONSE(IDENTITY, identity, &message));
}

/* The empty text leaves the suite as it is. */
static bool read_suite(struct suite *suite, const struct incoming *in, const char *text)
{
    struct fault fault;

    if (*text && !suite_parse(suite, text, strlen(text), &fault))
        return error_from_fault(in->error, &fault);
    return suite_admit(*suite, in->api->host->config->allow_insecure, CURE_DAEMON_FLAG, in->error);
}

/* A suite in which the host has an identity; the empty text means its default. Also checks the
 * address that is to be printed on the card. */
static bool pick_suite(struct suite *suite, const struct incoming *in, const char *text,
                       const char *address)
{
    *suite = identities_at(in->api->host, 0)->card->suite;
    return read_suite(suite, in, text) &&
           identities_require_suite(in->api->host, *suite, in->error) &&
           card_address_admit(address, in->error);
}

static bool has_fingerprint(const struct identity *identity, ProtobufCBinaryData fingerprint)
{
    return fingerprint.len == FINGERPRINT_BYTES &&
           memcmp(fingerprint.data, identity->card->fingerprint, FINGERPRINT_BYTES) == 0;
}

/* The card of the newest identity that peers can use, unless a fingerprint asks for another. */
bool handle_card(const struct incoming *in)
{
    struct change_result result = {.host = in->api->host, .address = in->message->card->address};
    ProtobufCBinaryData wanted = in->message->card->fingerprint;
    struct suite suite;

    if (!pick_suite(&suite, in, in->message->card->suite, result.address))
        return false;
    for (size_t i = IDENTITIES_PER_SUITE; i-- > 0;) {
        result.identity = identities_in_suite(result.host, suite, i);
        if (result.identity && own_identity_of(result.identity)->shown &&
            (!wanted.len || has_fingerprint(result.identity, wanted))) {
            reply_with_card(in->request, &result);
            return true;
        }
    }
    if (wanted.len)
        return FAIL(in->error, ERROR_CODE(NOT_FOUND),
                    "this host has no identity with that fingerprint in the suite %s; see: isokex "
                    "identity list",
                    suite_name(suite).text);
    return identity_refuse_unready(in->error);
}

bool handle_identity_list(const struct incoming *in)
{
    struct identity_messages messages;

    identities_describe(&messages, in->api->host);
    Isokex__IdentityList *list =
        MESSAGE(IdentityList, identity_list, .n_identities = messages.count,
                .identities = messages.pointers);
    return request_reply(in->request, RESPONSE(IDENTITIES, identities, list));
}

bool handle_identity_create(const struct incoming *in)
{
    const Isokex__CreateIdentity *asked = in->message->identity_create;
    struct change_client client = change_client_of(in, reply_with_card);
    struct suite suite = SUITE_DEFAULT;
    struct fault fault;

    if (!read_suite(&suite, in, asked->suite))
        return false;

    struct identity_plan plan = identity_plan_for(in->api->host, suite, NULL);
    if (*asked->key_space)
        plan.key_space = asked->key_space;
    if (*asked->sign && !identity_parse_signing(&plan.with_mldsa, asked->sign, &fault))
        return error_from_fault(in->error, &fault);
    return identity_create(in->api->host, &client, &plan, false, "", in->error);
}

bool handle_identity_rotate(const struct incoming *in)
{
    const Isokex__PickIdentity *asked = in->message->identity_rotate;
    struct change_client client = change_client_of(in, reply_with_card);
    struct host *host = in->api->host;
    struct suite suite;

    if (!pick_suite(&suite, in, asked->suite, asked->address))
        return false;

    struct identity_plan plan = identity_plan_for(host, suite, identities_newest(host, suite));
    return identity_create(host, &client, &plan, true, asked->address, in->error);
}

bool handle_identity_retire(const struct incoming *in)
{
    const Isokex__PickIdentity *asked = in->message->identity_retire;
    struct change_client client = change_client_of(in, reply_with_card);
    struct suite suite;

    return pick_suite(&suite, in, asked->suite, asked->address) &&
           identity_retire(in->api->host, &client, suite, asked->address, in->error);
}

bool handle_identity_default(const struct incoming *in)
{
    const Isokex__PickIdentity *asked = in->message->identity_default;
    struct change_client client = change_client_of(in, reply_with_card);
    struct suite suite;

    return pick_suite(&suite, in, asked->suite, asked->address) &&
           identity_make_default(in->api->host, &client, suite, asked->address, in->error);
}

/* An insecure suite can be removed without --allow-insecure. */
bool handle_identity_remove(const struct incoming *in)
{
    const char *text = in->message->identity_remove->suite;
    struct change_client client = change_client_of(in, change_reply_done);
    struct suite suite;
    struct fault fault;

    if (!*text)
        return FAIL(in->error, ERROR_CODE(INVALID),
                    "name the suite to remove; see: isokex identity list");
    if (!suite_parse(&suite, text, strlen(text), &fault))
        return error_from_fault(in->error, &fault);
    return identity_remove(in->api->host, &client, suite, in->error);
}
