/* What many keys have in common: their peer, their service, and what their handshake proved. */
#ifndef ISOKEX_LINK_CORE_KEY_ORIGIN_H
#define ISOKEX_LINK_CORE_KEY_ORIGIN_H

#include "crypto/ake/result.h"

/* In place of a uid: the peer made the key, and it counts against the peer's quota. */
#define MADE_BY_PEER UINT32_MAX

/* It is hashed and compared as bytes, so it has no padding, and zeros fill up its names. */
struct key_origin {
    char peer[NAME_MAX_LENGTH + 1], service[NAME_MAX_LENGTH + 1];
    uint8_t peer_fingerprint[FINGERPRINT_BYTES], own_fingerprint[FINGERPRINT_BYTES];
    struct suite suite;
    enum standing secrecy, authentication;
    uint32_t maker;    /* A uid, or MADE_BY_PEER. */
    uint32_t unlisted; /* 1 if the peer made the key in a service with no section in the config. */
};

void key_origin_init(struct key_origin *origin, const struct ake_result *secret,
                     const char *service, uint32_t maker);

/* Rebuilds the result of the origin's handshake, with its master and session left as zeros. */
void key_origin_proof(struct ake_result *proof, const struct key_origin *origin);

#endif
