#include "crypto/ake/link_keys.h"

void link_derive_stream_keys(uint8_t initiator_to_responder[LINK_STREAM_KEY_BYTES],
                             uint8_t responder_to_initiator[LINK_STREAM_KEY_BYTES],
                             const uint8_t master[HASH_BYTES])
{
    struct span key = SPAN(master, HASH_BYTES);

    hash_fields(initiator_to_responder, LINK_STREAM_KEY_BYTES, key, "link-i2r", NULL, 0);
    hash_fields(responder_to_initiator, LINK_STREAM_KEY_BYTES, key, "link-r2i", NULL, 0);
}

void link_derive_id(uint8_t id[LINK_ID_BYTES], const uint8_t master[HASH_BYTES],
                    const uint8_t creator[FINGERPRINT_BYTES], uint64_t counter)
{
    HASH_F(id, LINK_ID_BYTES, SPAN(master, HASH_BYTES), "link-id", SPAN(creator, FINGERPRINT_BYTES),
           SPAN_LE(8, counter));
}

void link_derive_key(uint8_t *key, size_t length, const uint8_t master[HASH_BYTES],
                     enum link_key_use use, const char *service, const uint8_t id[LINK_ID_BYTES])
{
    HASH_F(key, length, SPAN(master, HASH_BYTES), "link-key",
           span_of_text(use == LINK_KEY_NEW ? "new" : "watch"), span_of_text(service),
           SPAN(id, LINK_ID_BYTES), SPAN_LE(4, length));
}

void link_derive_labelled_key(uint8_t *key, size_t length, const uint8_t master[HASH_BYTES],
                              const char *service, const uint8_t id[LINK_ID_BYTES],
                              const char *label)
{
    if (label[0])
        HASH_F(key, length, SPAN(master, HASH_BYTES), "link-key", span_of_text("new"),
               span_of_text(service), SPAN(id, LINK_ID_BYTES), SPAN_LE(4, length),
               span_of_text(label));
    else
        link_derive_key(key, length, master, LINK_KEY_NEW, service, id);
}
