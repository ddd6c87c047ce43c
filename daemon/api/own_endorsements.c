#include "daemon/trust/own_endorsements.h"

#include "common/endorsement.h"
#include "daemon/api/changes.h"
#include "daemon/api/handlers.h"

static bool reply(struct request *request, const struct host *host, const struct identity *identity,
                  struct span data)
{
    struct card *card = identity->card;
    struct suite_name suite = suite_name(card->suite);
    Isokex__Endorsement *message =
        MESSAGE(Endorsement, endorsement, .data = BYTES(data.bytes, data.size), .name = card->name,
                .suite = suite.text, .fingerprint = BYTES(card->fingerprint, FINGERPRINT_BYTES),
                .expires = own_endorsement_expiry(host, identity));

    return request_reply(request, RESPONSE(ENDORSEMENT, endorsement, message));
}

static void reply_stored(void *request, const struct change_result *result)
{
    reply(request, result->host, result->identity, NO_SPAN);
}

bool handle_endorse(const struct incoming *in)
{
    const ProtobufCBinaryData *data = &in->message->endorse->data;
    struct change_client client = change_client_of(in, reply_stored);

    return own_endorsements_store(in->api->host, &client, SPAN(data->data, data->len), in->error);
}

/* Those of the named suites in which the host has an identity, each once. Returns their count. */
static size_t read_suites(struct suite suites[MAX_IDENTITIES], const struct host *host,
                          const Isokex__GetEndorsement *asked)
{
    size_t count = 0;

    for (size_t i = 0; i < asked->n_suites && count < MAX_IDENTITIES; i++) {
        struct fault ignored;
        size_t first = 0;

        if (!suite_parse(&suites[count], asked->suites[i], strlen(asked->suites[i]), &ignored) ||
            !identities_in_suite(host, suites[count], 0))
            continue;
        while (suites[first].id != suites[count].id)
            first++;
        count += first == count;
    }
    return count;
}

bool handle_endorsement(const struct incoming *in)
{
    const Isokex__GetEndorsement *asked = in->message->endorsement;
    const struct host *host = in->api->host;
    struct suite suites[MAX_IDENTITIES];
    size_t count = read_suites(suites, host, asked);
    const struct identity *identity =
        count || !asked->n_suites ? own_endorsements_choose(host, suites, count) : NULL;
    struct span data = identity ? own_endorsement(host, identity) : NO_SPAN;

    if (!data.size)
        return FAIL(in->error, ERROR_CODE(NOT_FOUND),
                    "this host has no endorsement%s, or it has expired; make one with: isokex "
                    "endorse --cert CHAIN.pem --key KEY.pem",
                    asked->n_suites ? " in a suite that was asked for" : "");
    return reply(in->request, host, identity, data);
}
