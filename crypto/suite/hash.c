#include "crypto/suite/hash.h"

#include <sodium.h>

#include "crypto/base/ct.h"

static void absorb_field(crypto_generichash_blake2b_state *state, struct span field)
{
    crypto_generichash_blake2b_update(state, SPAN_LE(4, field.size).bytes, 4);
    if (field.size > 0)
        crypto_generichash_blake2b_update(state, field.bytes, field.size);
}

void hash_fields(uint8_t *out, size_t size, struct span key, const char *label,
                 const struct span *fields, size_t count)
{
    crypto_generichash_blake2b_state state;
    uint8_t digest[HASH_BYTES];

    crypto_generichash_blake2b_init(&state, key.bytes, key.size, sizeof digest);
    absorb_field(&state, span_of_text("isokex1"));
    absorb_field(&state, span_of_text(label));
    for (size_t i = 0; i < count; i++)
        absorb_field(&state, fields[i]);
    crypto_generichash_blake2b_final(&state, digest, sizeof digest);
    memcpy(out, digest, size);
    wipe(&state, sizeof state);
    wipe(digest, sizeof digest);
}

uint8_t *fields_append(uint8_t *end, const struct span *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        end = span_append(span_append(end, SPAN_LE(4, fields[i].size)), fields[i]);
    return end;
}

bool tags_match(const uint8_t *a, const uint8_t *b, size_t size)
{
    /* Public: a tag that fails ends the operation, which anyone can see. */
    return ct_declassify(ct_bytes_equal(a, b, size));
}
