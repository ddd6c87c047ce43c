#include "daemon/server/dispatch.h"

#include "daemon/api/primitives.h"
#include "daemon/api/relay.h"
#include "daemon/api/status.h"
#include "daemon/link/service.h"
#include "daemon/trust/host.h"

#define BODY(name) ISOKEX__REQUEST__BODY_##name

static const struct route routes[] = {
    [BODY(HELLO)] = {handle_hello, true},
    [BODY(NOOP)] = {handle_noop, true},
    [BODY(STATUS)] = {handle_status, true},
    [BODY(HEALTH)] = {handle_health, true},
    [BODY(METRICS)] = {handle_metrics, true},
    [BODY(CARD)] = {handle_card, true},

    [BODY(IDENTITY_CREATE)] = {handle_identity_create, false},
    [BODY(IDENTITY_LIST)] = {handle_identity_list, true},
    [BODY(IDENTITY_ROTATE)] = {handle_identity_rotate, false},
    [BODY(IDENTITY_RETIRE)] = {handle_identity_retire, false},
    [BODY(PEER_ADD)] = {handle_peer_add, false},
    [BODY(PEER_LIST)] = {handle_peer_list, true},
    [BODY(PEER_REMOVE)] = {handle_peer_remove, false},

    [BODY(INITIATE)] = {handle_initiate, false},
    [BODY(RESPOND)] = {handle_respond, false},
    [BODY(ADVANCE)] = {handle_advance, false},
    [BODY(CANCEL)] = {handle_cancel, true},
    [BODY(NIKE)] = {handle_nike, true},

    [BODY(KEM_KEYGEN)] = {handle_kem_keygen, false},
    [BODY(KEM_ENCAPS)] = {handle_kem_encaps, false},
    [BODY(KEM_DECAPS)] = {handle_kem_decaps, false},
    [BODY(CSIDH)] = {handle_csidh, false},

    [BODY(KEY_NEW)] = {links_handle_key_new, false},
    [BODY(KEY_GET)] = {links_handle_key_get, false},
    [BODY(KEY_RELEASE)] = {links_handle_key_release, false},
    [BODY(WATCH)] = {links_handle_watch, false},
    [BODY(UNWATCH)] = {links_handle_unwatch, true},
    [BODY(WATCH_REPORT)] = {links_handle_watch_report, true},
    [BODY(PING)] = {links_handle_ping, false},
};

const struct route *route_of(const Isokex__Request *message)
{
    size_t body = message->body_case;

    return body < COUNT_OF(routes) && routes[body].handler ? &routes[body] : NULL;
}
