#include "daemon/api/grant.h"

#include "common/escape.h"
#include "daemon/trust/host.h"

static Isokex__Standing standing_on_wire(enum standing standing)
{
    switch (standing) {
    case STANDING_BROKEN:
        return ISOKEX__STANDING__BROKEN;
    case STANDING_CLASSICAL:
        return ISOKEX__STANDING__CLASSICAL;
    case STANDING_DISPUTED:
        return ISOKEX__STANDING__DISPUTED;
    case STANDING_STANDARD:
        return ISOKEX__STANDING__POST_QUANTUM;
    case STANDING_NONE:
        break;
    }
    return ISOKEX__STANDING__UNKNOWN_STANDING;
}

static void describe(Isokex__Key *key, struct suite_name *suite, const struct ake_result *result)
{
    isokex__key__init(key);
    *suite = suite_name(result->suite);
    key->suite = suite->text;
    key->flow = (Isokex__Flow)result->flow; /* Both are the flow's id in the protocol. */
    key->proven = result->peer_proven && result->self_proven ? ISOKEX__PROVEN__BOTH
                                                             : ISOKEX__PROVEN__RESPONDER_ONLY;
    key->forward_secrecy = result->forward_secrecy;
    key->secrecy = standing_on_wire(result->secrecy);
    key->authentication = standing_on_wire(result->authentication);
    key->insecure = result->insecure;
    key->own_fingerprint =
        (ProtobufCBinaryData){FINGERPRINT_BYTES, (uint8_t *)result->own_fingerprint};
    if (result->peer_proven) {
        key->peer = (char *)result->peer_name;
        key->peer_fingerprint =
            (ProtobufCBinaryData){FINGERPRINT_BYTES, (uint8_t *)result->peer_fingerprint};
    }
}

bool handover_allowed(struct host *host, struct access access, const struct ake_result *proof,
                      struct error *error)
{
    access.peer = proof->peer_proven ? proof->peer_name : NULL;
    access.insecure = proof->insecure;
    if (access.peer && !peers_find(host, access.peer))
        return FAIL(error, ERROR_CODE(REVOKED), "the peer %s was removed", QUOTE(access.peer));
    return policy_grant(host, &access, error);
}

bool handover_key(Isokex__Key *key, struct suite_name *suite, struct host *host,
                  struct access access, const struct ake_result *proof, struct error *error)
{
    if (!handover_allowed(host, access, proof, error))
        return false;
    describe(key, suite, proof);
    return true;
}
