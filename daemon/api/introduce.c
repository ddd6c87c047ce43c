/* `peer introduce`: an endorsement that came by the application's own transport. */
#include <stdlib.h>

#include "daemon/api/handlers.h"
#include "daemon/api/peers.h"
#include "daemon/trust/audit.h"
#include "daemon/trust/introduction.h"

struct introduce_request {
    const struct api *api;
    struct request *request;
    struct introduction *introduction;
};

static void cancel(void *owner)
{
    struct introduce_request *asked = owner;

    introduction_cancel(asked->introduction);
    free(asked);
}

static void on_done(void *owner, const struct peer *peer, const struct error *error)
{
    struct introduce_request *asked = owner;

    if (peer) {
        if (asked->api->host->config->audit_grants)
            audit_change(&request_caller(asked->request)->uid, "peer-introduce", peer->card);
        peer_reply(asked->request, asked->api, peer);
    } else {
        request_refuse(asked->request, error);
    }
    free(asked);
}

bool handle_peer_introduce(const struct incoming *in)
{
    const ProtobufCBinaryData *data = &in->message->peer_introduce->data;

    if (!policy_admit_any(in->api->host, in->caller, "peer-introduce", in->error))
        return false;

    struct introduce_request *asked = malloc(sizeof *asked);
    if (!asked)
        return error_no_memory(in->error);
    *asked = (struct introduce_request){in->api, in->request, NULL};
    asked->introduction = introduction_start(in->api->host, SPAN(data->data, data->len), NULL,
                                             in->caller->uid, on_done, asked, in->error);
    if (!asked->introduction) {
        free(asked);
        return false;
    }
    request_defer(in->request, cancel, asked);
    return true;
}
