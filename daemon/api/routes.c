#include "common/list.h"
#include "crypto/ake/link_keys.h"
#include "crypto/ake/message.h"
#include "crypto/ake/result.h"
#include "crypto/suite/primitives.h"
#include "daemon/api/handlers.h"
#include "proto/frame.h"

/* The longest answers hold a card, a handshake message or a key pair, and a few short fields. */
#define FITS_AN_ANSWER(size) ((size) + 512 <= OUTPUT_BYTES_PER_REQUEST)
_Static_assert(FITS_AN_ANSWER(CARD_MAX_TEXT_BYTES) && FITS_AN_ANSWER(HANDSHAKE_MAX_MESSAGE_BYTES) &&
                   FITS_AN_ANSWER(sizeof(struct primitive_output)),
               "the largest suite needs a larger OUTPUT_BYTES_PER_REQUEST");

/* The keys of one `keys_new` form one run. Each id and each key follows a tag and a length. */
_Static_assert(FITS_AN_ANSWER(MAX_BATCH_KEYS *(2 + LINK_ID_BYTES + 2 + KEY_MAX_BYTES)),
               "the largest batch needs a larger OUTPUT_BYTES_PER_REQUEST");

#define BODY(name) ISOKEX__REQUEST__BODY_##name

static const struct route routes[] = {
    [BODY(HELLO)] = {handle_hello, .immediate = true},
    [BODY(NOOP)] = {handle_noop, .immediate = true},
    [BODY(STATUS)] = {handle_status, .immediate = true},
    [BODY(HEALTH)] = {handle_health, .immediate = true},
    [BODY(METRICS)] = {handle_metrics, .immediate = true},
    [BODY(CARD)] = {handle_card, .immediate = true},

    [BODY(RELOAD)] = {handle_reload, .owner_action = "reload"},
    [BODY(IDENTITY_CREATE)] = {handle_identity_create, .owner_action = "identity-create"},
    [BODY(IDENTITY_LIST)] = {handle_identity_list, .immediate = true,
                             .owner_action = "identity-list"},
    [BODY(IDENTITY_ROTATE)] = {handle_identity_rotate, .owner_action = "identity-rotate"},
    [BODY(IDENTITY_RETIRE)] = {handle_identity_retire, .owner_action = "identity-retire"},
    [BODY(PEER_ADD)] = {handle_peer_add, .owner_action = "peer-add"},
    [BODY(PEER_LIST)] = {handle_peer_list, .immediate = true, .owner_action = "peer-list"},
    [BODY(PEER_REMOVE)] = {handle_peer_remove, .owner_action = "peer-remove"},
    [BODY(IDENTITY_DEFAULT)] = {handle_identity_default, .owner_action = "identity-default"},
    [BODY(IDENTITY_REMOVE)] = {handle_identity_remove, .owner_action = "identity-remove"},
    [BODY(PEER_BLOCK)] = {handle_peer_block, .owner_action = "peer-block"},
    [BODY(PEER_UNBLOCK)] = {handle_peer_unblock, .owner_action = "peer-unblock"},

    [BODY(ENDORSE)] = {handle_endorse, .owner_action = "endorse"},
    [BODY(ENDORSEMENT)] = {handle_endorsement, .immediate = true},
    [BODY(PEER_INTRODUCE)] = {.handler = handle_peer_introduce},

    [BODY(SEAL)] = {.handler = handle_seal},
    [BODY(OPEN)] = {.handler = handle_open},

    [BODY(INITIATE)] = {.handler = handle_initiate},
    [BODY(RESPOND)] = {.handler = handle_respond},
    [BODY(ADVANCE)] = {.handler = handle_advance},
    [BODY(CANCEL)] = {handle_cancel, .immediate = true},
    [BODY(NIKE)] = {handle_nike, .immediate = true},
    [BODY(WATCH_GRANT)] = {handle_watch_grant, .immediate = true},

    [BODY(KEM_KEYGEN)] = {.handler = handle_kem_keygen},
    [BODY(KEM_ENCAPS)] = {.handler = handle_kem_encaps},
    [BODY(KEM_DECAPS)] = {.handler = handle_kem_decaps},
    [BODY(CSIDH)] = {.handler = handle_csidh},

    [BODY(KEY_NEW)] = {.handler = handle_key_new},
    [BODY(KEY_GET)] = {.handler = handle_key_get},
    [BODY(KEY_RELEASE)] = {.handler = handle_key_release},
    [BODY(KEYS_NEW)] = {.handler = handle_keys_new},
    [BODY(KEYS_GET)] = {.handler = handle_keys_get},
    [BODY(KEYS_RELEASE)] = {.handler = handle_keys_release},
    [BODY(KEY_TAKE)] = {.handler = handle_key_take},
    [BODY(KEYS_TAKE)] = {.handler = handle_keys_take},
    [BODY(WATCH)] = {.handler = handle_watch},
    [BODY(UNWATCH)] = {handle_unwatch, .immediate = true},
    [BODY(WATCH_REPORT)] = {handle_watch_report, .immediate = true},
    [BODY(PING)] = {.handler = handle_ping},
};

const struct routes api_routes = {routes, COUNT_OF(routes), relays_free};
