#include "daemon/link/core/key_origin.h"

#include <string.h>

void key_origin_init(struct key_origin *origin, const struct ake_result *secret,
                     const char *service, uint32_t maker)
{
    *origin = (struct key_origin){
        .suite = secret->suite,
        .secrecy = secret->secrecy,
        .authentication = secret->authentication,
        .maker = maker,
    };
    memcpy(origin->peer, secret->peer_name, strnlen(secret->peer_name, NAME_MAX_LENGTH));
    memcpy(origin->service, service, strnlen(service, NAME_MAX_LENGTH));
    memcpy(origin->peer_fingerprint, secret->peer_fingerprint, FINGERPRINT_BYTES);
    memcpy(origin->own_fingerprint, secret->own_fingerprint, FINGERPRINT_BYTES);
}

void key_origin_proof(struct ake_result *proof, const struct key_origin *origin)
{
    *proof = (struct ake_result){
        .flow = FLOW_FSXY,
        .suite = origin->suite,
        .insecure = suite_is_insecure(origin->suite),
        .forward_secrecy = true,
        .peer_proven = true,
        .self_proven = true,
        .secrecy = origin->secrecy,
        .authentication = origin->authentication,
    };
    memcpy(proof->peer_name, origin->peer, sizeof origin->peer);
    memcpy(proof->peer_fingerprint, origin->peer_fingerprint, FINGERPRINT_BYTES);
    memcpy(proof->own_fingerprint, origin->own_fingerprint, FINGERPRINT_BYTES);
}
