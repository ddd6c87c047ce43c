#include "daemon/link/core/key_label.h"

#include <string.h>

void key_label_init(struct key_label *label, const struct ake_result *secret, const char *service,
                    uint32_t maker)
{
    *label = (struct key_label){
        .suite = secret->suite,
        .secrecy = secret->secrecy,
        .authentication = secret->authentication,
        .maker = maker,
    };
    memcpy(label->peer, secret->peer_name, strnlen(secret->peer_name, NAME_MAX_LENGTH));
    memcpy(label->service, service, strnlen(service, NAME_MAX_LENGTH));
    memcpy(label->peer_fingerprint, secret->peer_fingerprint, FINGERPRINT_BYTES);
    memcpy(label->own_fingerprint, secret->own_fingerprint, FINGERPRINT_BYTES);
}

void key_label_proof(struct ake_result *proof, const struct key_label *label)
{
    *proof = (struct ake_result){
        .flow = FLOW_FSXY,
        .suite = label->suite,
        .insecure = suite_is_insecure(label->suite),
        .forward_secrecy = true,
        .peer_proven = true,
        .self_proven = true,
        .secrecy = label->secrecy,
        .authentication = label->authentication,
    };
    memcpy(proof->peer_name, label->peer, sizeof label->peer);
    memcpy(proof->peer_fingerprint, label->peer_fingerprint, FINGERPRINT_BYTES);
    memcpy(proof->own_fingerprint, label->own_fingerprint, FINGERPRINT_BYTES);
}
